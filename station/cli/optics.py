"""`station optics`."""

import re
from typing import Annotated

import typer

from imaging.errors import InputError
from station.cli.numbers import numbers_within, whole_pair
from station.cli.output import Column, Format, FormatOption, print_rows, tell

EXAMPLE = "--sensor 4024x3036 --pixel-um 1.85 --mm-per-px 0.017 --scale 0.25"
STOPS = "2.8,4,5.6,8,11,16,22"


def _positive(value: float | None) -> float | None:
    if value is not None and not 1e-6 <= value <= 1e6:
        raise typer.BadParameter("It must be above 0, and at most a million.")
    return value


def _option(text: str) -> object:
    return typer.Option(help=text, callback=_positive)


def optics(
    pixel_um: Annotated[float | None, _option("The sensor's pixel pitch.")] = None,
    sensor: Annotated[str | None, typer.Option(metavar="WIDTHxHEIGHT", help="Its size in pixels.")] = None,
    mm_per_px: Annotated[float | None, _option("What one pixel covers on the part.")] = None,
    field_mm: Annotated[float | None, _option("Or the width to be seen; it needs --sensor.")] = None,
    focal_mm: Annotated[float | None, _option("Or the lens's focal length, with --distance-mm.")] = None,
    distance_mm: Annotated[float | None, _option("From the part to the lens.")] = None,
    f_number: Annotated[list[str] | None, typer.Option(help=f"The apertures to compare; by default {STOPS}.")] = None,
    blur_px: Annotated[float, _option("The blur that still counts as sharp, in the pixels that a model sees.")] = 3,
    scale: Annotated[float | None, _option("What frames are resized by for the model; by default 1.")] = None,
    depth_mm: Annotated[float | None, _option("The depth that must be sharp, to have an aperture chosen.")] = None,
    wavelength_nm: Annotated[float, _option("The light's.")] = 550,
    form: FormatOption = Format.TABLE,
) -> None:
    """Work out field of view, depth of field and diffraction. With no camera given, show an example."""
    from calibration.optics import Optics

    if not any((pixel_um, sensor, mm_per_px, field_mm, focal_mm, distance_mm)):
        tell(f"No camera was given, so this is an example: station optics {EXAMPLE}")
        pixel_um, sensor, mm_per_px, scale = 1.85, "4024x3036", 0.017, scale or 0.25
    size = whole_pair(sensor, "--sensor", 1, 1_000_000) if sensor else None
    if pixel_um is None:
        raise InputError("Give --pixel-um, the sensor's pixel pitch from the camera's data sheet.")
    if [bool(mm_per_px), bool(field_mm), bool(focal_mm and distance_mm)].count(True) != 1 or (field_mm and not size):
        raise InputError("Give one of: --mm-per-px; --field-mm with --sensor; --focal-mm with --distance-mm.")
    if focal_mm and distance_mm:
        lens = Optics.of_lens(pixel_um, focal_mm, distance_mm, wavelength_nm)
    else:
        lens = Optics(pixel_um, field_mm / size[0] if field_mm and size else mm_per_px or 0, wavelength_nm)
    allowed_px = blur_px / (scale or 1)
    stops = sorted(numbers_within(re.sub(r"(?i)f/?", "", ",".join(f_number or [STOPS])), "--f-number", 0.5, 256))
    needed = depth_mm and lens.f_number_for(depth_mm, allowed_px)
    chosen = next((stop for stop in stops if needed and stop >= needed), None)
    setup = {
        "magnification": lens.magnification,
        "mm_per_px": lens.mm_per_px,
        "field_width_mm": size and size[0] * lens.mm_per_px,
        "field_height_mm": size and size[1] * lens.mm_per_px,
        "focal_mm": focal_mm or (distance_mm and lens.focal_mm(distance_mm)),
        "distance_mm": distance_mm or (focal_mm and lens.distance_mm(focal_mm)),
        "allowed_blur_px": allowed_px,
    }
    if form is Format.TABLE:
        print("".join(f"{key:16} {value:.4g}\n" for key, value in setup.items() if value))
    rows = (
        {
            "f_number": stop,
            "depth_of_field_mm": lens.depth_of_field_mm(stop, allowed_px),
            "airy_px": lens.airy_px(stop),
            "working_airy_px": lens.working_airy_px(stop),
            "relative_snr": (chosen or stops[0]) / stop,  # shot noise, at one exposure time
            "recommended": stop == chosen,
            "note": "recommended" if stop == chosen else "diffraction" if lens.airy_px(stop) > allowed_px else "",
            **setup,
        }
        for stop in stops
    )
    figures = [Column(key, 0, 2) for key in ("airy_px", "working_airy_px", "relative_snr")]
    print_rows(rows, [Column("f_number", 0, 1), Column("depth_of_field_mm", 0, 1), *figures, Column("note")], form)
    if needed:
        tell(f"A depth of {depth_mm:g} mm needs f/{needed:.1f} or narrower.")
        if (airy_px := lens.airy_px(chosen or needed)) > allowed_px:
            tell(
                f"Diffraction then blurs by {airy_px:.1f} px, and {allowed_px:g} are allowed. "
                "Widen the field, use bluer light, or take the depth in several views."
            )

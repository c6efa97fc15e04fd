"""`station calibrate`: the lens, the robot, fiducials and the pick."""

import math
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from imaging.errors import InputError
from station.cli import calibrate_pick
from station.cli.image_options import list_images
from station.cli.numbers import numbers, positive, whole_pair
from station.cli.output import Column, Format, FormatOption, print_rows, tell

if TYPE_CHECKING:
    from calibration import Calibration

app = typer.Typer()
calibrate = typer.Typer(help="Calibrate the lens and the robot, and teach the pick.", no_args_is_help=True)
app.add_typer(calibrate, name="calibrate")
calibrate.add_typer(calibrate_pick.app)

Out = Annotated[Path, typer.Option(help="The file to write. One that is there is kept as NAME.previous.json.")]
Picture = Annotated[Path | None, typer.Option(help="Where to draw the errors. [default: OUT's name with .png added]")]
Camera = Annotated[str | None, typer.Option(metavar="SERIAL", help="The camera that this holds for.")]

LENS_COLUMNS = [Column(key, 9, 2) for key in ("fx", "fy", "cx", "cy")]
LENS_COLUMNS += [Column("rms_px", 0, 3), Column("views_used", 0, 0), Column("coverage", 0, 2), Column("pinned")]
ROBOT_COLUMNS = [Column("points", 0, 0), Column("model", 11)]
ROBOT_COLUMNS += [*(Column(key, 0, 4) for key in ("rms_mm", "worst_mm", "loo_rms_mm", "loo_worst_mm"))]
ROBOT_COLUMNS += [Column("mm_per_px", 0, 5), Column("mirrored")]


@calibrate.command()
def lens(
    images: Annotated[list[Path], typer.Argument(help="Photographs of the board, or folders of them.")],
    out: Out,
    chessboard: Annotated[str | None, typer.Option(metavar="9x6", help="Inner corners, across and down.")] = None,
    circles: Annotated[str | None, typer.Option(metavar="4x11", help="Circles in a row, and rows.")] = None,
    charuco: Annotated[str | None, typer.Option(metavar="5x7", help="Squares, across and down.")] = None,
    square_mm: Annotated[float, typer.Option(help="A square's side, or the distance between rows of circles.")] = 25.0,
    marker_mm: Annotated[float | None, typer.Option(help="A ChArUco marker's side. [default: measured]")] = None,
    dictionary: Annotated[str | None, typer.Option(help="Its markers, such as 6X6_250. [default: found]")] = None,
    camera: Camera = None,
    picture: Picture = None,
    form: FormatOption = Format.TABLE,
) -> None:
    """Measure the lens from views of a board. One view is enough for a fixed camera."""
    from calibration.history import supersede
    from calibration.lens_fit import fit_lens
    from calibration.pictures import draw_lens
    from calibration.targets import Target
    from imaging.files import read_image, write_image

    patterns = [pattern for pattern in (chessboard, circles, charuco) if pattern]
    if len(patterns) != 1:
        raise InputError("Name the board with one of --chessboard, --circles and --charuco, such as --chessboard 9x6.")
    columns, rows = whole_pair(patterns[0], "The board's size", 3, 200)
    board = Target(
        kind="chessboard" if chessboard else "circles" if circles else "charuco",
        columns=columns,
        rows=rows,
        square_mm=positive(square_mm, "--square-mm"),
        marker_mm=None if marker_mm is None else positive(marker_mm, "--marker-mm"),
        dictionary=dictionary,
    ).board()
    picture = picture or _picture_path(out)
    paths = [path for path in list_images(images) if path.resolve() != _picture_path(out).resolve()]
    _spare(paths, out, picture)
    fit = fit_lens(((path.name, read_image(path)) for path in paths), board, camera)
    write_image(picture, draw_lens(fit))
    supersede(out, fit.lens)
    for view in fit.views:
        error = "-" if view.rms_px is None else f"{view.rms_px:.3f} px"
        tell(f"{view.name}: {error}" + (f", dropped: {view.dropped}" if view.dropped else ""))
    for warning in fit.warnings:
        tell(f"Warning: {warning}")
    tell(f"Wrote {out}, and {picture} to look at.")
    row = fit.lens.model_dump(exclude={"format"}) | {
        "views_used": sum(not view.dropped for view in fit.views),
        "coverage": fit.coverage,
        "views": [{"name": view.name, "rms_px": view.rms_px, "dropped": view.dropped} for view in fit.views],
        "warnings": fit.warnings,
    }
    print_rows([row], LENS_COLUMNS, form)


@calibrate.command()
def robot(
    points: Annotated[Path, typer.Argument(help="A CSV of x_px, y_px, x_mm, y_mm; also rz_deg and height_mm.")],
    out: Out,
    on_arm: Annotated[bool, typer.Option("--on-arm", help="The camera rides on the robot.")] = False,
    lens: Annotated[Path | None, typer.Option(help="A lens calibration to correct the pixels with.")] = None,
    camera: Camera = None,
    size: Annotated[str | None, typer.Option(metavar="5472x3648", help="The resolution that this holds for.")] = None,
    plane_mm: Annotated[float | None, typer.Option(help="The height of the points, as recipes count height.")] = None,
    working_distance_mm: Annotated[float | None, typer.Option(help="From the lens to the points.")] = None,
    mark_mm: Annotated[
        str | None, typer.Option(metavar="X,Y", help="If no point turns: the mark on the tool, or on the table.")
    ] = None,
    rz_clockwise: Annotated[bool, typer.Option("--rz-clockwise", help="A positive rz turns +y towards +x.")] = False,
    picture: Picture = None,
    form: FormatOption = Format.TABLE,
) -> None:
    """Fit pixels to robot coordinates from a table of points."""
    from calibration import Lens, Mount, Setup
    from calibration.fit import fit_robot
    from calibration.history import supersede
    from calibration.table import read_points

    if plane_mm is not None and not math.isfinite(plane_mm):
        raise InputError("--plane-mm must be a number.")
    picture = picture or _picture_path(out)
    _spare([points, lens] if lens else [points], out, picture)
    mark = numbers(mark_mm, "--mark-mm", "X,Y") if mark_mm else None
    setup = Setup(
        mount=Mount.ARM if on_arm else Mount.FIXED,
        size=whole_pair(size, "--size", 16, 100_000) if size else None,
        camera_serial=camera,
        plane_mm=plane_mm,
        working_distance_mm=None
        if working_distance_mm is None
        else positive(working_distance_mm, "--working-distance-mm"),
        lens=Lens.load(lens) if lens else None,
        mark_mm=(mark[0], mark[1]) if mark else None,
        rz_clockwise=rz_clockwise,
    )
    table = read_points(points)
    if table.ignored_columns:
        tell(f"These columns are not used: {', '.join(map(ascii, table.ignored_columns))}.")
    calibration = fit_robot(table.observations, setup)
    report = _robot_row(calibration, picture)
    supersede(out, calibration)
    tell(f"Wrote {out}, and {picture} to look at.")
    print_rows([report], ROBOT_COLUMNS, form)


def _robot_row(calibration: "Calibration", picture: Path) -> dict[str, Any]:
    """Also draws the picture, and tells what the engineer should know."""
    from calibration.advice import advise
    from calibration.pictures import draw_robot
    from imaging.files import write_image

    write_image(picture, draw_robot(calibration))
    notes = advise(calibration)
    for note in notes:
        tell(note)
    return calibration.model_dump(
        mode="json", exclude={"format", "plane", "area", "lens", "fiducials", "residuals"}
    ) | {
        "points": len(calibration.residuals),
        "model": calibration.plane.model,
        "mm_per_px": calibration.mm_per_px(complex(*calibration.plane.centre_px)),
        "mirrored": calibration.mirrored,
        "notes": notes,
    }


def _picture_path(out: Path) -> Path:
    return out.parent / f"{out.name}.png"


def _spare(inputs: list[Path], out: Path, picture: Path) -> None:
    for path in (out, picture):
        if path.resolve() in map(Path.resolve, inputs):
            raise InputError(f"{path} is one of the inputs, and would be lost. Write to another file.")
    if out.resolve() == picture.resolve():
        raise InputError("--out and --picture name the same file. Give two.")

"""`station detect` and `station heatmap`."""

import time
from collections import Counter
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Annotated, Any

import typer

from imaging.errors import InputError, StationError
from station.cli.image_options import Images, list_images
from station.cli.model_options import (
    Mode,
    ModelFile,
    Overlap,
    Provider,
    Threads,
    TilePx,
    spare,
)
from station.cli.numbers import BOX, parse_box
from station.cli.output import Column, Format, FormatOption, print_rows, tell

app = typer.Typer()

Row = dict[str, Any]


@app.command()
def detect(
    model: ModelFile,
    images: Images,
    min_score: Annotated[float | None, typer.Option(min=0, max=1, help="By default the model's, or 0.25.")] = None,
    region: Annotated[list[str] | None, typer.Option(metavar=BOX, help="Look only here. May be repeated.")] = None,
    overlay: Annotated[Path | None, typer.Option(metavar="DIR", help="Save each image with its boxes.")] = None,
    tiling: Mode = "auto",
    tile_px: TilePx = None,
    overlap: Overlap = 0.25,
    scale: Annotated[float | None, typer.Option(min=0.01, max=16, help="Resize images by this first.")] = None,
    provider: Provider = "auto",
    threads: Threads = None,
    form: FormatOption = Format.TABLE,
) -> None:
    """Find defects in images."""
    from imaging.cores import local_cores
    from imaging.files import read_image, write_image
    from models.detection import Tiling
    from models.detection.overlay import draw_defects
    from models.finders import load_finder

    paths, regions = list_images(images), [parse_box(text, "--region") for text in region or []]
    pictures = _overlay_names(paths, overlay) if overlay else {}
    threads = threads or local_cores()
    at_once = threads if len(paths) >= 2 * threads else 1  # else the threads share each image's tiles
    finder = load_finder(model, provider, threads // at_once, Tiling(tiling, tile_px, overlap), scale)

    def examine(path: Path) -> Row:
        try:
            image = read_image(path, colour=True)
            began_s = time.perf_counter()
            found = finder.find(image, regions, min_score)
        except InputError as error:
            return {"source": str(path), "defects": None, "error": str(error)}
        ms = round(1000 * (time.perf_counter() - began_s), 1)
        if overlay:
            write_image(pictures[path], draw_defects(image, found, finder.labels))
        defects = [{"label": d.label, "score": round(d.score, 5), "box": [round(v, 2) for v in d.box]} for d in found]
        return {"source": str(path), "defects": defects, "ms": ms}

    counts: Counter[str] = Counter()
    columns = [Column("source", max(len(str(path)) for path in paths)), Column("label", max(map(len, finder.labels)))]
    columns += [Column("score", 5, 3), *(Column(key, 7, 1) for key in ("x", "y", "width", "height"))]
    pool = ThreadPoolExecutor(at_once)
    try:
        print_rows(_shown(pool.map(examine, paths), form, counts), columns, form)
    finally:
        pool.shutdown(cancel_futures=True)
    least = finder.min_score if min_score is None else min_score
    tell(
        f"{counts['defects']} defect{'s' * (counts['defects'] != 1)} "
        f"in {counts['marked']} of {len(paths) - counts['errors']} images, "
        f"at a score of {least:g} or more, on {finder.provider}."
    )
    if counts["errors"]:
        raise StationError(f"{counts['errors']} of {len(paths)} images could not be inspected.")


@app.command()
def heatmap(
    image: Annotated[Path, typer.Argument(help="The image to grade.")],
    out: Annotated[Path, typer.Option(help="The picture to write: the image, tinted where defects are likely.")],
    model: Annotated[Path | None, typer.Option(help="A patch classifier. By default the shipped one.")] = None,
    region: Annotated[list[str] | None, typer.Option(help="Grade only this box, x,y,width,height. Repeatable.")] = None,
    scale: Annotated[
        float | None, typer.Option(help="Resize the image by this, in place of the card's figure.")
    ] = None,
    min_score: Annotated[float | None, typer.Option(min=0.001, max=1, help="List defects from this score.")] = None,
    provider: Provider = "auto",
    form: FormatOption = Format.TABLE,
) -> None:
    """Draw the patch classifier's heat map over an image, and list its defects."""
    from imaging.files import read_image, write_image
    from models.classifier import PatchClassifier

    spare([image], out)
    regions = [parse_box(text, "--region") for text in region or ()]
    finder, pixels = PatchClassifier.load(model, provider, scale=scale), read_image(image, colour=True)
    heat_map = finder.heat_map(pixels, regions)
    write_image(out, heat_map.over(pixels))
    defects = heat_map.defects(min_score or finder.min_score)
    rows = ({"label": each.label, "score": round(each.score, 4), "box": list(each.box)} for each in defects)
    print_rows(rows, [Column("label", max(map(len, finder.labels))), Column("score", 5, 3), Column("box")], form)
    tell(f"Wrote {out}. Its hottest cell is {heat_map.heat.max():.3f}; the model's threshold is {finder.min_score:g}.")


def _shown(rows: Iterable[Row], form: Format, counts: Counter[str]) -> Iterator[Row]:
    """A table has a line for each defect, and one for an image that has none."""
    for row in rows:
        defects = row["defects"] or []
        counts.update(defects=len(defects), marked=int(bool(defects)), errors=int("error" in row))
        if "error" in row:
            tell(row["error"])
        if form is Format.JSONL:
            yield row
        elif not defects:
            yield row | {"label": "(error)" if "error" in row else None}
        else:
            yield from (
                row | each | dict(zip(("x", "y", "width", "height"), each["box"], strict=True)) for each in defects
            )


def _overlay_names(paths: list[Path], folder: Path) -> dict[Path, Path]:
    if folder.resolve() in {path.parent.resolve() for path in paths}:
        raise InputError(f"{folder} holds the images, which could be overwritten. Give --overlay another folder.")
    pictures: dict[Path, Path] = {}
    names: set[str] = set()  # images of several folders or types may share one
    for path in dict.fromkeys(paths):
        name, number = path.stem, 1
        while name.casefold() in names:
            name = f"{path.stem}-{(number := number + 1)}"
        names.add(name.casefold())
        pictures[path] = folder / f"{name}.jpg"
    return pictures

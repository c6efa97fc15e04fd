"""`station detect` and `station quantize`."""

import time
from collections import Counter
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from imaging.errors import InputError, StationError
from station.cli.dataset import Folders, PartOption, UnlabelledOption, tell_notes
from station.cli.image_options import BOX, Images, list_images, parse_box
from station.cli.models import Out, Provider, Threads
from station.cli.output import Column, Format, FormatOption, print_rows, tell

app = typer.Typer()

Row = dict[str, Any]
ModelFile = Annotated[Path, typer.Argument(help="An ONNX file from `station train`, or exported from Ultralytics.")]
Mode = Annotated[Literal["auto", "tiles", "whole"], typer.Option(help="auto tiles a frame that is over 1280 px long.")]
TilePx = Annotated[int | None, typer.Option(help="A tile's side. By default the model's size, or 640.")]
Overlap = Annotated[float, typer.Option(help="The share of a tile that its neighbour sees too.")]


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
    from imaging.files import read_image, write_image
    from models.detection import Tiling
    from models.detection.overlay import draw_defects
    from models.finders import load_finder
    from station.matching.cores import local_cores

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
def quantize(
    model: ModelFile,
    folders: Folders,
    out: Out,
    part: PartOption = None,
    unlabelled: UnlabelledOption = "auto",
    tiling: Mode = "auto",
    tile_px: TilePx = None,
    overlap: Overlap = 0.25,
    threads: Threads = None,
    form: FormatOption = Format.TABLE,
) -> None:
    """Make a detector faster on a CPU with 8-bit integers, if that costs under one point of AP. Needs `onnx`."""
    try:
        from models.detection.int8 import try_int8
    except ModuleNotFoundError as error:
        raise StationError(f"Quantizing needs {error.name}. Run: pip install -c constraints.txt onnx") from None
    import random

    from imaging.files import read_image, replacing
    from models.datasets import load_dataset
    from models.detection import Detector, Tiling
    from models.evaluation import Precision, average_precision
    from models.finders import load_finder
    from models.runtime import read_model
    from station.cli.record_options import with_progress
    from station.matching.cores import local_cores

    if out.suffix.lower() != ".onnx" or (out.exists() and model.exists() and out.samefile(model)):
        raise InputError(f"{out} would be lost. Give --out a name that ends in .onnx, and is not the model's own.")
    card = getattr(finder := load_finder(model, "cpu"), "card", None)
    data = load_dataset(folders, seed=card.seed if card else 0, part=part, unlabelled=unlabelled)
    tell_notes(data.notes)
    if not set(data.labels) & set(finder.labels):
        raise InputError(f"{model} finds {', '.join(finder.labels)}, but the data set has {', '.join(data.labels)}.")
    judged, others = data.split("val"), data.split("train")
    if not any(sample.marks for sample in judged) or not others:
        raise InputError(
            "This needs training images to calibrate on, and held-out defects to judge by. Add more parts."
        )
    random.Random(0).shuffle(others)
    others.sort(key=lambda sample: not sample.marks)

    def judge(detector: Detector) -> Precision:
        shown = with_progress(judged, len(judged))
        found = [detector.find(read_image(sample.path, colour=True), min_score=0.001) for sample in shown]
        return average_precision(data.labels, judged, found)

    trial = try_int8(
        read_model(model),
        model,
        (read_image(sample.path, colour=True) for sample in others),
        judge,
        threads=threads or local_cores(),
        tiling=Tiling(tiling, tile_px, overlap),
    )
    if trial.content is None or trial.after is None:
        raise StationError(f"{trial.verdict} Nothing was written.")
    with replacing(out) as draft:
        draft.write_bytes(trial.content)
    rows = [
        {"model": str(path), "ap50": 100 * ap.map50, "ap50_95": 100 * ap.map50_95, "images": len(judged)}
        for path, ap in ((model, trial.before), (out, trial.after))
    ]
    name = Column("model", max(len(str(model)), len(str(out))))
    print_rows(rows, [name, Column("ap50", 5, 1), Column("ap50_95", 5, 1), Column("images", 0, 0)], form)
    tell(trial.verdict)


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

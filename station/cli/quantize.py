"""`station quantize`."""

import typer

from imaging.errors import InputError, StationError
from imaging.extras import require
from station.cli.dataset import Folders, PartOption, UnlabelledOption
from station.cli.model_options import (
    Mode,
    ModelFile,
    Out,
    Overlap,
    Threads,
    TilePx,
    check_model_name,
    load_samples,
    spare,
)
from station.cli.output import Column, Format, FormatOption, print_rows, tell

app = typer.Typer()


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
    require("train", "Quantizing", "onnx")
    import random

    from imaging.cores import local_cores
    from imaging.files import read_image, replacing
    from models.detection import Detector, Tiling
    from models.detection.int8 import try_int8
    from models.evaluation import Precision, average_precision, find_all
    from models.finders import load_finder
    from models.runtime import read_model
    from station.cli.record_options import with_progress

    check_model_name(out)
    spare([model], out)
    finder = load_finder(model, "cpu")
    data = load_samples(folders, finder.card.seed if finder.card else 0, part, unlabelled)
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
        return average_precision(data.labels, judged, list(with_progress(find_all(detector, judged), len(judged))))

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

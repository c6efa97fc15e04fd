"""`station train`, `station model` and `station fuse`."""

import importlib.util
import shlex
import sys
import time
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from imaging.clock import SYSTEM_CLOCK
from imaging.errors import InputError, StationError
from station.cli.dataset import PartOption, UnlabelledOption, tell_notes
from station.cli.output import Column, Format, FormatOption, print_rows, tell

if TYPE_CHECKING:
    from models.card import Card
    from models.training.plan import Plan

app = typer.Typer()
train = typer.Typer(help="Train a model, and write it as ONNX. Needs the train extra.", no_args_is_help=True)
app.add_typer(train, name="train")

TRAIN_EXTRA = ("torch", "torchvision", "timm", "ultralytics", "onnx", "onnxscript")

Out = Annotated[Path, typer.Option(help="The model file to write, such as model.onnx.")]
Minutes = Annotated[float, typer.Option(min=0.01, max=100_000, help="How long the command may take, export included.")]
Steps = Annotated[int | None, typer.Option(min=1, help="Train for this many steps instead, to repeat a run.")]
Preset = Annotated[Literal["small", "paper"], typer.Option(help="Light enough for a CPU, or built as published.")]
Seed = Annotated[int, typer.Option(min=0, max=2**32, help="Decides the first weights and every batch.")]
Threads = Annotated[int | None, typer.Option(min=1, max=1024, help="CPU threads; by default one for each core.")]
Resume = Annotated[bool, typer.Option("--resume", help="Go on with the interrupted run for this --out.")]
Provider = Annotated[Literal["auto", "cpu", "cuda", "tensorrt"], typer.Option(help="What runs the model.")]


@train.command()
def detector(
    datasets: Annotated[list[Path], typer.Argument(help="Folders of labelled images, in any of the usual formats.")],
    out: Out,
    minutes: Minutes = 15,
    steps: Steps = None,
    architecture: Annotated[Literal["yolov8", "rtdetr"], typer.Option(help="RT-DETR needs a GPU's time.")] = "yolov8",
    preset: Preset = "small",
    backbone: Annotated[
        str | None, typer.Option(help='For the small preset: a ResNet\'s name in timm, its file, or "untrained".')
    ] = None,
    weights: Annotated[Path | None, typer.Option(help="For the paper preset: a .pt file of Ultralytics.")] = None,
    scale: Annotated[
        float | None, typer.Option(min=0.02, max=8, help="Resize images by this; by default, to suit the defects.")
    ] = None,
    augment: Annotated[bool, typer.Option(help="Flip, zoom, relight and splice the training crops.")] = True,
    part: PartOption = None,
    unlabelled: UnlabelledOption = "auto",
    seed: Seed = 0,
    threads: Threads = None,
    resume: Resume = False,
    form: FormatOption = Format.TABLE,
) -> None:
    """Train a defect detector, and judge it on parts that are held out."""
    plan = make_plan(out, preset, minutes, steps, seed, threads, resume)
    if backbone if preset == "paper" else weights:
        raise InputError("--backbone goes with the small preset, and --weights with --preset paper.")
    from models.datasets import load_dataset

    dataset = load_dataset(datasets, seed, part=part, unlabelled=unlabelled)
    tell_notes(dataset.notes)
    from models.detection.training.backbone import DEFAULT_BACKBONE
    from models.detection.training.trainer import Choices, train_detector

    choices = Choices(architecture, backbone or DEFAULT_BACKBONE, weights, scale, augment)
    print_card(train_detector(dataset, choices, plan, tell), form, model=str(out))
    tell(f"Next: station evaluate {shlex.quote(str(out))} DATASET, or station recipe new DIR good.png --model MODEL")


@train.command()
def restorer(
    out: Out,
    recipe: Annotated[Path | None, typer.Argument(help="A recipe folder. Without one: made-up products.")] = None,
    frames: Annotated[list[Path] | None, typer.Argument(help="Well-lit frames of good parts, or folders.")] = None,
    minutes: Minutes = 15,
    steps: Steps = None,
    preset: Preset = "small",
    seed: Seed = 0,
    threads: Threads = None,
    resume: Resume = False,
    form: FormatOption = Format.TABLE,
) -> None:
    """Adapt the restorer to a product. It makes its own damaged and clean pairs."""
    plan = make_plan(out, preset, minutes, steps, seed, threads, resume)
    from station.training.restorer import train_restorer

    print_card(train_restorer(recipe, frames or [], plan, tell), form, model=str(out))
    tell("To use it, put it in the recipe's folder and name it as `restorer` under [locate.recovery].")


@train.command()
def fusion(
    out: Out,
    folders: Annotated[
        list[Path] | None,
        typer.Argument(help="Exposures: a folder for each scene, or p7.png beside p7@-2ev.png. Or none, to simulate."),
    ] = None,
    minutes: Minutes = 5,
    steps: Steps = None,
    preset: Preset = "small",
    vgg16: Annotated[Path | None, typer.Option(help="torchvision's VGG-16 weights, for the paper's measure.")] = None,
    seed: Seed = 0,
    threads: Threads = None,
    resume: Resume = False,
    form: FormatOption = Format.TABLE,
) -> None:
    """Train ELANet on exposures of the same scenes. It needs no labels."""
    plan = make_plan(out, preset, minutes, steps, seed, threads, resume)
    from station.training.fusion import train_fusion

    print_card(train_fusion(folders or [], vgg16, plan, tell), form, model=str(out))


@app.command()
def model(
    paths: Annotated[list[Path] | None, typer.Argument(help="Model files; by default the shipped ones.")] = None,
    provider: Provider = "auto",
    form: FormatOption = Format.TABLE,
) -> None:
    """Check models as a recipe would, and show each one's card and the provider that runs it."""
    from models.finders import describe_export
    from models.runtime import SHIPPED, Model

    for path in paths or sorted(SHIPPED.glob("*.onnx")):
        if export := describe_export(path, provider):
            _print_keys(export, form)
            continue
        loaded = Model.load(path, None, provider)
        print_card(loaded.card, form, model=str(path), provider=loaded.provider, sha256=loaded.sha256)


@app.command()
def fuse(
    images: Annotated[list[Path], typer.Argument(help="Two or more exposures of one scene, grey or colour.")],
    out: Annotated[Path, typer.Option(help="The fused image. It has the first image's size and frame.")],
    model: Annotated[Path | None, typer.Option(help="An ELANet file, in place of the default method.")] = None,
    provider: Provider = "auto",
    form: FormatOption = Format.TABLE,
) -> None:
    """Align exposures and fuse them into one image."""
    from imaging.files import write_image
    from models.fusion import Fuser
    from models.fusion.alignment import read_aligned

    began_s = time.perf_counter()
    if model is None and provider not in ("auto", "cpu"):
        raise InputError(f'The default method runs on the CPU, not on "{provider}". Give --model, or drop --provider.')
    fuser = Fuser.load(model, provider)
    if out.exists() and any(image.exists() and out.samefile(image) for image in images):
        raise InputError(f"{out} is one of the exposures, and would be lost. Give --out another name.")
    aligned = read_aligned(images)
    write_image(out, fuser.fuse([each.image for each in aligned]))
    rows = (
        {"source": str(path), **asdict(each.shift), "moved": each.moved}
        for path, each in zip(images, aligned, strict=True)
    )
    source = Column("source", max(len(str(path)) for path in images))
    print_rows(
        rows, [source, Column("x_px", 7, 2), Column("y_px", 7, 2), Column("angle_deg", 0, 3), Column("moved")], form
    )
    tell(f"Wrote {out} in {time.perf_counter() - began_s:.2f} s: {fuser.method} on {fuser.provider}.")


def make_plan(
    out: Path, preset: Preset, minutes: float, steps: int | None, seed: int, threads: int | None, resume: bool
) -> "Plan":
    began_s = SYSTEM_CLOCK.now_s()
    if missing := [name for name in TRAIN_EXTRA if not importlib.util.find_spec(name)]:
        raise StationError(
            f"Training needs the train extra, and {missing[0]} is not installed. "
            'In the project\'s folder, run: pip install -c constraints.txt -e ".[train]"'
        )
    if out.suffix.lower() != ".onnx":
        raise InputError(f"{out} would be replaced by an ONNX model. Give --out a name that ends in .onnx.")
    from imaging.heap import keep_freed_memory
    from models.training.plan import Plan

    keep_freed_memory()
    return Plan(out, preset, minutes, steps, seed, threads, resume, shlex.join(["station", *sys.argv[1:]]), began_s)


def print_card(card: "Card", form: Format, **about: str) -> None:
    sight = card.sight.model_dump(mode="json", exclude={"seen"}) if card.sight else {}
    _print_keys({**about, **card.model_dump(exclude={"inputs", "figures", "sight"}), **sight, **card.figures}, form)


def _print_keys(row: dict[str, object], form: Format) -> None:
    rows = [row] if form is Format.JSONL else [{"key": key, "value": value} for key, value in row.items()]
    print_rows(rows, [Column("key", max(map(len, row))), Column("value")], form)

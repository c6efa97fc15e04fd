"""`station train`."""

import shlex
from pathlib import Path
from typing import Annotated, Literal

import typer

from imaging.errors import InputError
from imaging.extras import require
from station.cli.dataset import PartOption, UnlabelledOption
from station.cli.model_options import (
    Minutes,
    Out,
    Preset,
    Resume,
    Seed,
    Steps,
    Threads,
    load_samples,
    make_plan,
    print_card,
)
from station.cli.output import Format, FormatOption, tell

app = typer.Typer()
train = typer.Typer(help="Train a model, and write it as ONNX. Needs the train extra.", no_args_is_help=True)
app.add_typer(train, name="train")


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
    require("train", "Training a detector")
    plan = make_plan(out, preset, minutes, steps, seed, threads, resume)
    if backbone if preset == "paper" else weights:
        raise InputError("--backbone goes with the small preset, and --weights with --preset paper.")
    dataset = load_samples(datasets, seed, part, unlabelled)
    from models.detection.training.trainer import Choices, train_detector
    from models.training.pretrained import RESNET

    choices = Choices(architecture, backbone or RESNET, weights, scale, augment)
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
    vgg16: Annotated[str | None, typer.Option(help="For the paper's measure: vgg16.tv_in1k, or a file of it.")] = None,
    seed: Seed = 0,
    threads: Threads = None,
    resume: Resume = False,
    form: FormatOption = Format.TABLE,
) -> None:
    """Train ELANet on exposures of the same scenes. It needs no labels."""
    plan = make_plan(out, preset, minutes, steps, seed, threads, resume)
    from station.training.fusion import train_fusion

    print_card(train_fusion(folders or [], vgg16, plan, tell), form, model=str(out))


@train.command()
def classifier(
    out: Out,
    datasets: Annotated[list[Path] | None, typer.Argument(help="Labelled folders. Or none, for renders.")] = None,
    minutes: Minutes = 5,
    steps: Steps = None,
    preset: Preset = "small",
    scale: Annotated[float | None, typer.Option(help="Resize images by this. By default it suits the defects.")] = None,
    part: PartOption = None,
    unlabelled: UnlabelledOption = "auto",
    seed: Seed = 0,
    threads: Threads = None,
    resume: Resume = False,
    form: FormatOption = Format.TABLE,
) -> None:
    """Train the patch classifier, which grades a surface as a heat map."""
    plan = make_plan(out, preset, minutes, steps, seed, threads, resume)
    dataset = load_samples(datasets, seed, part, unlabelled) if datasets else None
    from station.training.classifier import train_classifier

    print_card(train_classifier(dataset, scale, plan, tell), form, model=str(out))
    tell(f"See it at work with `station heatmap IMAGE --model {out} --out heat.png`.")

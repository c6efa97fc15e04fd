"""What the commands that train or run models share."""

import shlex
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from imaging.clock import SYSTEM_CLOCK
from imaging.errors import InputError
from imaging.extras import require
from station.cli.dataset import tell_notes
from station.cli.output import Column, Format, print_rows

if TYPE_CHECKING:
    from models.card import Card
    from models.datasets import Dataset
    from models.training.plan import Plan

Out = Annotated[Path, typer.Option(help="The model file to write, such as model.onnx.")]
Minutes = Annotated[float, typer.Option(min=0.01, max=100_000, help="How long the command may take, export included.")]
Steps = Annotated[int | None, typer.Option(min=1, help="Train for this many steps instead, to repeat a run.")]
Preset = Annotated[Literal["small", "paper"], typer.Option(help="Light enough for a CPU, or built as published.")]
Seed = Annotated[int, typer.Option(min=0, max=2**32, help="Decides the first weights and every batch.")]
Threads = Annotated[int | None, typer.Option(min=1, max=1024, help="CPU threads; by default one for each core.")]
Resume = Annotated[bool, typer.Option("--resume", help="Go on with the interrupted run for this --out.")]
Provider = Annotated[Literal["auto", "cpu", "cuda", "tensorrt"], typer.Option(help="What runs the model.")]
ModelFile = Annotated[Path, typer.Argument(help="An ONNX file from `station train`, or exported from Ultralytics.")]
Mode = Annotated[Literal["auto", "tiles", "whole"], typer.Option(help="auto tiles a frame that is over 1280 px long.")]
TilePx = Annotated[int | None, typer.Option(help="A tile's side. By default the model's size, or 640.")]
Overlap = Annotated[float, typer.Option(help="The share of a tile that its neighbour sees too.")]


def load_samples(
    folders: Sequence[Path], seed: int, part: str | None, unlabelled: Literal["auto", "good", "skip"]
) -> "Dataset":
    """Every command splits a set alike, for the same seed."""
    from models.datasets import load_dataset

    dataset = load_dataset(folders, seed, part=part, unlabelled=unlabelled)
    tell_notes(dataset.notes)
    return dataset


def spare(inputs: Iterable[Path], out: Path) -> None:
    if out.exists() and any(path.exists() and out.samefile(path) for path in inputs):
        raise InputError(f"{out} is also an input, and would be lost. Give --out another name.")


def check_model_name(out: Path) -> None:
    if out.suffix.lower() != ".onnx":
        raise InputError(f"{out} would be replaced by an ONNX model. Give --out a name that ends in .onnx.")


def make_plan(
    out: Path, preset: Preset, minutes: float, steps: int | None, seed: int, threads: int | None, resume: bool
) -> "Plan":
    began_s = SYSTEM_CLOCK.now_s()
    require("train", "Training", "torch", "torchvision", "timm", "onnx", "onnxscript")
    check_model_name(out)
    from imaging.heap import keep_freed_memory
    from models.training.plan import Plan

    keep_freed_memory()
    return Plan(out, preset, minutes, steps, seed, threads, resume, shlex.join(["station", *sys.argv[1:]]), began_s)


def print_card(card: "Card", form: Format, **about: str) -> None:
    sight = card.sight.model_dump(mode="json", exclude={"seen"}) if card.sight else {}
    print_keys({**about, **card.model_dump(exclude={"inputs", "figures", "sight"}), **sight, **card.figures}, form)


def print_keys(row: dict[str, object], form: Format) -> None:
    rows = [row] if form is Format.JSONL else [{"key": key, "value": value} for key, value in row.items()]
    print_rows(rows, [Column("key", max(map(len, row))), Column("value")], form)

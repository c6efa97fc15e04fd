"""`station synthesize translate`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from imaging.errors import InputError
from models.synthesis.translation.presets import Name
from station.cli.dataset import Folders, OutOption, PartOption, UnlabelledOption
from station.cli.model_options import (
    Minutes,
    Resume,
    Seed,
    Threads,
    load_samples,
    make_plan,
)
from station.cli.output import Format, FormatOption, tell
from station.cli.synthesize import Classes, Count, check_out, generators_of, synthesize, write_made


@synthesize.command()
def translate(
    folders: Folders,
    out: OutOption,
    minutes: Minutes = 10,
    count: Count = 600,
    preset: Annotated[Name, typer.Option(help="TC-CycleGAN for a CPU or as published, or plain CycleGAN.")] = "small",
    classes: Classes = None,
    tile_px: Annotated[
        int | None, typer.Option("--tile", min=32, max=640, help="A tile's side, in place of the preset's.")
    ] = None,
    generators: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Where the generators are kept. By default OUT-generators.")
    ] = None,
    steps: Annotated[int | None, typer.Option(min=1, help="Train each class for this many steps instead.")] = None,
    part: PartOption = None,
    unlabelled: UnlabelledOption = "auto",
    seed: Seed = 0,
    threads: Threads = None,
    resume: Resume = False,
    form: FormatOption = Format.TABLE,
) -> None:
    """Train TC-CycleGAN for each class, and turn good images into defective ones."""
    kept = generators or generators_of(out)
    plan = replace(make_plan(kept / "class.onnx", "small", minutes, steps, seed, threads, resume), out=kept)
    check_out(out, folders)
    if kept.is_file() or kept.resolve().is_relative_to(out.resolve()):
        raise InputError(f"The generators cannot be kept in {kept}. Give --generators a folder outside {out}.")
    dataset = load_samples(folders, seed, part, unlabelled)
    from models.synthesis.output import real_sources
    from models.synthesis.translation import run

    real = real_sources(dataset)
    made = run.translate(real, run.Order(preset, count, classes or (), tile_px), plan, tell)
    write_made(made, out, "translate", form, dataset.labels, real, folders)

"""`station synthesize render`."""

from enum import StrEnum
from itertools import takewhile
from pathlib import Path
from typing import Annotated, Literal

import typer

from imaging.clock import SYSTEM_CLOCK
from imaging.errors import InputError
from station.cli.dataset import OutOption, PartOption, UnlabelledOption
from station.cli.model_options import (
    load_samples,
)
from station.cli.output import Format, FormatOption, tell
from station.cli.synthesize import Count, check_out, synthesize, write_made


class Flaw(StrEnum):
    """The renderer's `Kind`, which `station --help` has no time to import."""

    SCRATCH = "scratch"
    DENT = "dent"
    PIT = "pit"


@synthesize.command()
def render(
    out: OutOption,
    folders: Annotated[
        list[Path] | None, typer.Argument(metavar="[DATASET]...", help="Real images, whose brightness to take.")
    ] = None,
    count: Count = 600,
    minutes: Annotated[float | None, typer.Option(min=0.01, help="Stop after this long, with fewer images.")] = None,
    light: Annotated[Literal["any", "dome", "ring"], typer.Option(help="The kind of light.")] = "any",
    surface: Annotated[Literal["any", "plastic", "metal"], typer.Option(help="Grained plastic, or metal.")] = "any",
    kind: Annotated[list[Flaw] | None, typer.Option(help="What to cut in; by default scratches. Repeatable.")] = None,
    label: Annotated[str | None, typer.Option(help="The class to call every flaw, to match your own labels.")] = None,
    side_px: Annotated[int, typer.Option("--size", min=96, max=2048, help="An image's side in pixels.")] = 300,
    good: Annotated[float, typer.Option(min=0, max=0.9, help="The share of images with no flaw.")] = 0.25,
    part: PartOption = None,
    unlabelled: UnlabelledOption = "auto",
    seed: Annotated[int, typer.Option(min=0, max=2**32, help="Decides every image.")] = 0,
    form: FormatOption = Format.TABLE,
) -> None:
    """Render scratched surfaces with exact masks. No real defect is needed."""
    began_s = SYSTEM_CLOCK.now_s()
    from imaging.surface.flaws import Kind
    from models.datasets.words import says_good
    from models.synthesis import rendering
    from models.synthesis.output import real_sources

    check_out(out, folders or ())
    if label is not None and (not label.strip() or says_good(label)):
        raise InputError(f'A class called "{label}" would be read as no defect. Give --label another name.')
    dataset = load_samples(folders, seed, part, unlabelled) if folders else None
    real = real_sources(dataset) if dataset else []
    known = {each.casefold(): each for each in dataset.labels} if dataset else {}
    label = label and known.get(label.casefold(), label)
    look = rendering.Look(side_px, light, surface, [Kind(each) for each in kind or [Flaw.SCRATCH]], good, label)
    labels = [label] if label else list(dict.fromkeys(each.value for each in look.kinds))
    if known and not any(each.casefold() in known for each in labels):
        tell(f"The renders will be a new class. To add to one of {', '.join(known.values())}, give it as --label.")
    made = rendering.render(look, count, seed, real)
    if minutes:
        made = takewhile(lambda _: SYSTEM_CLOCK.now_s() - began_s < 60 * minutes, made)
    write_made(made, out, "render", form, labels, real, folders or ())

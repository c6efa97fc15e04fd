"""`station synthesize`: the group, and how each of its methods reads real images and writes a set."""

import shlex
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from imaging.errors import InputError
from station.cli.output import Column, Format, print_rows, tell

if TYPE_CHECKING:
    from models.datasets import Sample
    from models.synthesis.output import Made

app = typer.Typer()
synthesize = typer.Typer(help="Make training images of rare defects, and prove that they help.", no_args_is_help=True)
app.add_typer(synthesize, name="synthesize")

Count = Annotated[int, typer.Option(min=1, max=100_000, help="How many images to make.")]
Classes = Annotated[list[str] | None, typer.Option("--class", help="Only this class. It may be given several times.")]


def check_out(out: Path, folders: Sequence[Path] = ()) -> None:
    """Refuse now what could not be written after minutes of training."""
    from models.datasets.load import roots_of

    if holder := next((root for root in roots_of(folders) if out.resolve().is_relative_to(root.resolve())), None):
        raise InputError(f"{out} is inside {holder}, and would become part of it. Name a folder outside it.")
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise InputError(f"{out} already exists, and nothing in it is overwritten. Name a new folder.")


def generators_of(out: Path) -> Path:
    return Path(f"{out.resolve()}-generators")


def write_made(
    made: Iterable["Made"],
    out: Path,
    origin: str,
    form: Format,
    labels: Sequence[str] = (),
    real: Sequence["Sample"] = (),
    folders: Sequence[Path] = (),
) -> None:
    """The folder appears whole or not at all."""
    from models.datasets.folder import SHEET
    from models.synthesis.output import write_set
    from recipes.archive import new_folder

    with new_folder(out) as draft:
        counts = write_set(made, draft, origin, labels, real)
        if not (images := counts.pop("", 0)):
            raise InputError(f"No image could be made, so {out} was not written.")
    row = {"dataset": str(out), "origin": origin, "images": images, "sheet": str(out / SHEET)}
    marks = dict(counts) if form is Format.JSONL else ", ".join(f"{count} {label}" for label, count in counts.items())
    columns = [Column("dataset", len(str(out))), Column("images", 0, 0), Column("marks")]
    print_rows([row | {"marks": marks}], columns, form)
    both = shlex.join(map(str, (*folders, out)))
    tell(f"Look at {out / SHEET}. Then: station train detector {both} --out model.onnx")

"""`station dataset`: check, split and export labelled images."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from imaging.errors import InputError
from station.cli.output import Column, Format, FormatOption, print_rows, tell
from station.cli.record_options import DATA, DataOption, filtered, with_progress
from station.link.priority import yield_to_the_line

if TYPE_CHECKING:
    from models.datasets.sample import Dataset, Problem
    from station.records.query import Filter

app = typer.Typer()
dataset = typer.Typer(help="Check and split labelled images, or export stored cycles to label.", no_args_is_help=True)
app.add_typer(dataset, name="dataset")

SHOWN_OF_A_KIND = 10

Folders = Annotated[
    list[Path], typer.Argument(metavar="DATASET...", help="Folders labelled in YOLO, VOC, COCO, LabelMe or masks.")
]
PartOption = Annotated[
    str | None,
    typer.Option(help='How to tell which images show one part: "folder", "image", or a pattern such as "*_{part}_*".'),
]
UnlabelledOption = Annotated[
    Literal["auto", "good", "skip"], typer.Option(help="Whether an image with no label file is good, or is left out.")
]
SeedOption = Annotated[int, typer.Option(min=0, max=2**32, help="Decides which parts are held out.")]
OutOption = Annotated[Path, typer.Option(metavar="DIR", help="A new or empty folder.")]
ShareOption = Annotated[
    float | None, typer.Option(min=0, max=0.45, help="Its share of the parts. By default 0.2, and less of a large set.")
]


@dataset.command()
def check(
    folders: Folders,
    part: PartOption = None,
    unlabelled: UnlabelledOption = "auto",
    seed: SeedOption = 0,
    strict: Annotated[bool, typer.Option("--strict", help="Exit with 1 if there is any problem.")] = False,
    form: FormatOption = Format.TABLE,
) -> None:
    """Count what training would get, and list bad labels, duplicates and leaks between splits."""
    from models.datasets.load import gather, require_samples, roots_of
    from models.datasets.splits import settle_splits

    found = settle_splits(gather(folders, part, unlabelled), roots_of(folders), seed)
    _describe(found, form)
    _list(found.problems, form)
    require_samples(found)
    if strict and found.problems:
        raise typer.Exit(1)


@dataset.command()
def split(
    folders: Folders,
    out: OutOption,
    val: ShareOption = None,
    test: ShareOption = None,
    part: PartOption = None,
    unlabelled: UnlabelledOption = "auto",
    seed: SeedOption = 0,
    form: FormatOption = Format.TABLE,
) -> None:
    """Copy the images into train, val and test, by part, as one YOLO data set."""
    from models.datasets.load import gather, require_samples, roots_of
    from models.datasets.splits import split_anew
    from models.datasets.writer import write_dataset
    from recipes.archive import new_folder

    if holder := next((root for root in roots_of(folders) if out.resolve().is_relative_to(root.resolve())), None):
        raise InputError(
            f"{out} is inside {holder}, which would then hold every image twice. Name a folder outside it."
        )
    with new_folder(out) as draft:
        found = split_anew(require_samples(gather(folders, part, unlabelled)), val, test, seed)
        write_dataset(found, draft)
    _describe(found, form)
    tell(f"Wrote {len(found.samples)} images to {out}.")


@dataset.command()
@filtered
def export(
    only: "Filter",
    out: OutOption,
    data: DataOption = DATA,
    drafts: Annotated[bool, typer.Option(help="Start from the defects that the station found.")] = True,
    form: FormatOption = Format.TABLE,
) -> None:
    """Save the frames of stored cycles as a data set to label."""
    from models.datasets.writer import TABLE
    from recipes.archive import new_folder
    from station.records.labelling import export_cycles
    from station.records.reader import Records

    yield_to_the_line()
    with Records(data) as records, new_folder(out) as draft:
        kept = replace(only, with_frames=True)
        total, chosen = records.count(only), records.count(kept)
        counts = export_cycles(with_progress(records.each(kept), chosen), records.folder, draft, drafts=drafts)
        if not counts["images"]:
            raise InputError(f"None of the {total} cycles has its frames." if total else "No stored cycle matches.")
    counts["without_frames"] += total - chosen
    row = {"dataset": str(out), **counts}
    print_rows([row], [Column("dataset", len(str(out))), *(Column(key, decimals=0) for key in counts)], form)
    tell(
        ("Its marks are model-labelled. " if counts["marks"] else "")
        + f'Training takes an image once its label file is saved anew, or `reviewed` in {TABLE} says "yes".'
    )


def tell_notes(notes: Iterable[str]) -> None:
    for note in notes:
        tell(Column("").cell(note))


def _describe(found: "Dataset", form: Format) -> None:
    from models.datasets.counts import count, gaps

    tell_notes(found.notes)
    rows = count(found)
    if form is Format.TABLE:
        rows = (row | {"class": row["label"] or f"({row['kind']})"} for row in rows)
    numbers = ["images", "parts", "marks"] + ["synthetic"] * any(sample.origin for sample in found.samples)
    columns = [Column("split"), Column("class", max(map(len, ("(good)", *found.labels))))]
    print_rows(rows, [*columns, *(Column(key, 6, 0) for key in numbers)], form)
    tell_notes(gaps(found))


def _list(problems: "Sequence[Problem]", form: Format) -> None:
    shown: Counter[str] = Counter()
    rows = []
    for problem in sorted(problems, key=lambda problem: problem.kind):
        shown[problem.kind] += 1
        if form is Format.JSONL or shown[problem.kind] <= SHOWN_OF_A_KIND:
            rows.append(
                {"kind": "problem", "problem": problem.kind, "file": str(problem.path), "message": problem.message}
            )
    if rows and form is Format.TABLE:
        print()
    width = max((len(row["file"]) for row in rows), default=0)
    print_rows(rows, [Column("problem", 13), Column("file", width), Column("message")], form)
    more = " `--format jsonl` lists them all." if len(rows) < len(problems) else ""
    tell(f"Problems: {', '.join(f'{count} {kind}' for kind, count in shown.items()) or 'none'}.{more}")

"""`station synthesize cut` and `station synthesize prove`."""

from typing import Annotated

import typer

from station.cli.dataset import Folders, OutOption, PartOption, SeedOption, UnlabelledOption
from station.cli.output import Column, Format, FormatOption, print_rows, tell
from station.cli.synthesize import check_out, load_real, synthesize
from station.cli.synthesize_patches import Classes


@synthesize.command()
def cut(
    folders: Folders,
    out: OutOption,
    each: Annotated[int, typer.Option(min=1, help="Real images to keep of each class.")] = 8,
    good: Annotated[int, typer.Option(min=0, help="Good images to keep.")] = 120,
    classes: Classes = None,
    part: PartOption = None,
    unlabelled: UnlabelledOption = "auto",
    seed: SeedOption = 0,
    form: FormatOption = Format.TABLE,
) -> None:
    """Cut a set down to a few images in DIR/few, with all other parts in DIR/test, to try synthesis on."""
    from models.datasets import Dataset
    from models.datasets.counts import count
    from models.datasets.writer import write_dataset
    from models.synthesis.proof.cut import cut_down
    from recipes.archive import new_folder

    check_out(out, folders)
    dataset = load_real(folders, seed, part, unlabelled)
    few, test = cut_down(dataset, each, good, classes or (), seed)
    shown = {mark.label for sample in few for mark in sample.marks}
    labels = tuple(label for label in dataset.labels if label in shown)
    with new_folder(out) as draft:
        for name, samples in (("few", few), ("test", test)):
            write_dataset(Dataset(name, labels, tuple(samples)), draft / name)
    rows = count(Dataset(dataset.name, labels, (*few, *test)))
    rows = (row | {"class": row["label"] or f"({row['kind']})"} for row in rows)
    numbers = (Column(key, 6, 0) for key in ("images", "parts", "marks"))
    print_rows(rows, [Column("split"), Column("class", max(map(len, ("(good)", *labels)))), *numbers], form)
    tell(f"Wrote {len(few)} images to {out / 'few'}, and {len(test)} of other parts to {out / 'test'}.")

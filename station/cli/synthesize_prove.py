"""`station synthesize cut` and `station synthesize prove`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from imaging.errors import InputError
from imaging.extras import require
from station.cli.dataset import Folders, OutOption, PartOption, SeedOption, UnlabelledOption, tell_notes
from station.cli.model_options import (
    Resume,
    Threads,
    load_samples,
    make_plan,
)
from station.cli.output import Column, Format, FormatOption, print_rows, tell
from station.cli.synthesize import Classes, Count, check_out, synthesize
from station.cli.synthesize_patches import made_images

if TYPE_CHECKING:
    from models.datasets import Dataset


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
    dataset = load_samples(folders, seed, part, unlabelled)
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


@synthesize.command()
def prove(
    folders: Folders,
    out: Annotated[Path, typer.Option(metavar="DIR", help="A new folder, for the models and their results.")],
    synthetic: Annotated[
        list[Path] | None, typer.Option(help="A synthetic set to try; or several. By default, `patches` makes one.")
    ] = None,
    test: Annotated[
        list[Path] | None, typer.Option(help="Real images of other parts. By default, the parts that are held out.")
    ] = None,
    minutes: Annotated[float, typer.Option(min=0.01, max=100_000, help="For each arm, on each seed.")] = 10,
    steps: Annotated[int | None, typer.Option(min=1, help="Train each for this many steps instead.")] = None,
    seeds: Annotated[int, typer.Option(min=1, max=100, help="How often each arm is trained.")] = 3,
    plain: Annotated[bool, typer.Option(help="Train with no augmentation too.")] = True,
    count: Count = 600,
    backbone: Annotated[str | None, typer.Option(help="As for `station train detector`.")] = None,
    part: PartOption = None,
    unlabelled: UnlabelledOption = "auto",
    seed: SeedOption = 0,
    threads: Threads = None,
    resume: Resume = False,
    form: FormatOption = Format.TABLE,
) -> None:
    """Train with and without synthetic images, test on real ones of other parts, and say whether to use them."""
    require("train", "A proof")
    plan = make_plan(out / "run.onnx", "small", minutes, steps, seed, threads, resume)
    from models.synthesis.proof.arms import ORDINARY, PLAIN, assemble

    begun = any((out / name).exists() for name in ("proof.json", "patches/data.yaml"))
    if begun and not resume:
        raise InputError(f"{out} holds a proof already. Add --resume to go on with it, or name a new folder.")
    if not begun:
        check_out(out, [*folders, *(synthetic or ()), *(test or ())])
    if not synthetic:
        synthetic = [out / "patches"]
        if not synthetic[0].exists():
            _make_patches(assemble(folders, (), test or (), seed, part, unlabelled).real, synthetic[0], count, seed)
    trial = assemble(folders, synthetic, test or (), seed, part, unlabelled)
    tell_notes(trial.notes)
    from models.detection.training.trainer import Choices
    from models.synthesis.proof.runs import Runner
    from models.synthesis.proof.verdict import judge
    from models.training.pretrained import RESNET

    arms = [*[PLAIN] * plain, ORDINARY, *trial.synthetic]
    results = Runner(trial, Choices(backbone=backbone or RESNET), plan, tell).run_all(arms, seeds)
    _print_proof(judge(results, trial.test, trial.labels), form)


def _make_patches(real: "Dataset", out: Path, count: int, seed: int) -> None:
    from models.synthesis.output import write_set
    from models.synthesis.patches.maker import Maker
    from models.synthesis.patches.regions import key_regions
    from models.synthesis.patches.stock import Stock
    from recipes.archive import new_folder

    stock = Stock(real.samples, (), seed)
    made = made_images(Maker(stock, key_regions(real.samples, stock.labels, None)), count, seed, float("inf"))
    with new_folder(out) as draft:
        write_set(made, draft, "patches", stock.labels, real.samples)


def _print_proof(rows: list[dict[str, Any]], form: Format) -> None:
    if form is Format.JSONL:
        print_rows(rows, [], form)
        return
    keys = ("ap50", "low", "high", "ap50_95")
    table = [
        {
            "arm": row["arm"] + " - ordinary" * (row["kind"] == "gain"),
            "class": row["label"] or "(mean)",
            **{key: None if row[key] is None else 100 * row[key] for key in keys},
            "by_seed": " ".join(f"{100 * each:.1f}" for each in row["by_seed"]),
        }
        for row in rows
        if row["kind"] != "verdict"
    ]
    names = (Column(key, max(len(row[key]) for row in table)) for key in ("arm", "class"))
    print_rows(table, [*names, *(Column(key, 6, 1) for key in keys), Column("by_seed")], form)
    for row in rows:
        if row["kind"] == "verdict":
            print("\n" + Column("").cell(row["message"]))

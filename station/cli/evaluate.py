"""`station evaluate`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from imaging.errors import InputError
from station.cli.dataset import Folders, PartOption, UnlabelledOption, tell_notes
from station.cli.model_options import Provider, Threads, load_samples
from station.cli.output import Column, Format, FormatOption, print_rows, tell
from station.cli.record_options import with_progress

if TYPE_CHECKING:
    from models.evaluation.judge import Evaluation

app = typer.Typer()


@app.command()
def evaluate(
    model: Annotated[Path, typer.Argument(help="A detector or classifier, or an ONNX export from Ultralytics.")],
    folders: Folders,
    split: Annotated[
        Literal["held-out", "train", "val", "test", "all"], typer.Option(help="Which images to judge it on.")
    ] = "held-out",
    min_score: Annotated[
        float | None, typer.Option(min=0.001, max=1, help="The score that rejects; by default the model's own.")
    ] = None,
    escape_rate: Annotated[str, typer.Option(metavar="RATE", help="Find the threshold for this: 1% or 0.01.")] = "1%",
    report: Annotated[
        Path | None, typer.Option("--report", "--out", metavar="FILE.html", help="Also write curves and mistakes here.")
    ] = None,
    part: PartOption = None,
    unlabelled: UnlabelledOption = "auto",
    seed: Annotated[int | None, typer.Option(min=0, max=2**32, help="Of the split; by default the model's.")] = None,
    provider: Provider = "auto",
    threads: Threads = None,
    form: FormatOption = Format.TABLE,
) -> None:
    """Measure a model on labelled images that it has not seen: AP, escapes and false rejects."""
    from imaging.cores import local_cores
    from imaging.files import replacing
    from models.evaluation import find_all
    from models.evaluation.choice import choose_images
    from models.evaluation.judge import judge
    from models.finders import load_finder

    wanted = _share(escape_rate)
    if report and report.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"{report} would be replaced by a web page. Give the report a name that ends in .html.")
    finder = load_finder(model, provider)
    seed = (finder.card.seed if finder.card else 0) if seed is None else seed
    dataset = load_samples(folders, seed, part, unlabelled)
    choice = choose_images(dataset, split, finder.card)
    found = list(with_progress(find_all(finder, choice.samples, threads or local_cores()), len(choice.samples)))
    evaluation = judge(model.name, finder.labels, dataset, choice, found, min_score or finder.min_score, wanted)
    if form is Format.JSONL:
        rows = [*evaluation.class_rows(), *evaluation.rate_rows(), evaluation.target_row(), evaluation.summary()]
        print_rows(rows, (), form)
    else:
        _print_tables(evaluation)
    tell_notes([*evaluation.remarks, *([f"Warning: {choice.warning}"] if choice.warning else [])])
    if report:
        from models.evaluation.report import render_report

        page = render_report(evaluation)
        with replacing(report) as draft:
            draft.write_text(page, encoding="utf-8", errors="replace")
        tell(f"Wrote {report}.")


def _share(text: str) -> float:
    """A bare 1 or 5 could be either a share or a percentage, and is refused."""
    try:
        share = float(text.strip().removesuffix("%").replace(",", ".")) / (100 if "%" in text else 1)
    except ValueError:
        share = -1
    if not 0 <= share < 1:
        raise InputError(f'"{text}" is not an escape rate. Give a percentage such as 1%, or a share such as 0.01.')
    return share


def _print_tables(evaluation: "Evaluation") -> None:
    from models.evaluation.judge import percent
    from models.evaluation.rates import CONFIDENCE

    print(Column("").cell(evaluation.heading), end="\n\n")
    classes = [
        row | {"class": row["label"], "ap50": percent(row["ap50"]), "ap50_95": percent(row["ap50_95"])}
        for row in (*evaluation.class_rows(), {**evaluation.summary(), "label": "(all)"})
    ]
    numbers = [Column(key, 5, 0) for key in ("ap50", "ap50_95", "marks", "found", "false_boxes")]
    print_rows(classes, [Column("class", max(len(row["class"]) for row in classes)), *numbers], Format.TABLE)
    print(f"\nAt a threshold of {evaluation.min_score:.4g}, with {CONFIDENCE:.0%} intervals:")
    rates = (
        row | {f"{key}_%": percent(row[key] if row["of"] else None) for key in ("rate", "low", "high")}
        for row in evaluation.rate_rows()
    )
    numbers = [Column(key, 5, 0) for key in ("count", "of", "rate_%", "low_%", "high_%")]
    print_rows(rates, [Column("kind", 13), Column("by", 5), *numbers], Format.TABLE)
    print(f"\n{evaluation.advice}")

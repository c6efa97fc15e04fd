"""`station soak`."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from imaging.errors import InputError
from station.cli.cell import Row, until_stopped
from station.cli.output import Column, Format, FormatOption, print_rows, tell

if TYPE_CHECKING:
    from station.soak.report import Report

app = typer.Typer()

DEADLINE_S = 2.0
PROGRESS_EVERY = 500
TROUBLE_COLUMNS = (
    Column("trouble", 13),
    *(Column(key, 6, 0) for key in ("cycles", "pass", "fail", "not_located", "error")),
)
PROMISE_COLUMNS = (Column("promise", 26), Column("kept", 10), Column("figure"))
KEPT = {True: "yes", False: "NO", None: "not judged"}


@app.command()
def soak(
    cycles: Annotated[int, typer.Option(min=1, max=10_000_000, help="How many parts to run.")] = 10_000,
    seed: Annotated[int, typer.Option(min=0, help="The same seed gives the same parts and faults.")] = 0,
    first: Annotated[int, typer.Option(min=1, max=10**7, help="The cycle to start at, to repeat a breach.")] = 1,
    data: Annotated[
        Path | None,
        typer.Option(
            help="A new folder for the records, to keep them or to try that disk. By default a temporary one."
        ),
    ] = None,
    deadline_s: Annotated[
        float, typer.Option(min=0.1, max=60, help="Of both recipes. Raise it on a slow or busy computer.")
    ] = DEADLINE_S,
    form: FormatOption = Format.TABLE,
) -> None:
    """Run the station in a simulated cell under a mix of faults, and judge every answer. Exits 1 on a breach."""
    if data and data.exists() and (not data.is_dir() or any(data.iterdir())):
        raise InputError(f"{data} is in use, and a soak would put false records there. Name a new or empty folder.")
    from station.soak.run import Soak

    folder = data or Path(tempfile.mkdtemp(prefix="station-soak-"))
    run = Soak(folder.absolute(), seed, deadline_s)
    with until_stopped(), closing(run.run(range(first, first + cycles))) as rows:
        tell("Calibrating, and teaching both recipes.")
        for row in _with_progress(rows, cycles, run.report):
            if row["kind"] == "breach" and deadline_s != DEADLINE_S:
                row["repeat"] += f" --deadline-s {deadline_s:g}"
            if form is Format.JSONL:
                print_rows([row], (), form)
            elif row["kind"] == "breach":
                typer.echo(_breach_text(row))
    if run.report.breaches:
        tell(f"The records and the log are in {folder}.")
    elif not data:
        shutil.rmtree(folder)
    _summarise(run.report, form)
    if run.report.cycles < cycles:
        tell(f"It stopped after {run.report.cycles} of {cycles} cycles.")
    raise typer.Exit(0 if run.report.kept and run.report.cycles == cycles else 1)


def _with_progress(rows: Iterator[Row], cycles: int, report: "Report") -> Iterator[Row]:
    for row in rows:
        yield row
        if row["kind"] == "cycle" and report.cycles % PROGRESS_EVERY == 0:
            tell(f"{report.cycles} of {cycles} cycles, {report.breaches.total()} breaches.")


def _breach_text(row: Row) -> str:
    troubles = ", ".join(f"{trouble} ({way})" for trouble, way in row["troubles"].items()) or "no trouble"
    return f"Cycle {row['cycle']}, with {troubles}, broke {row['promise']}. {row['message']}\n  Repeat: {row['repeat']}"


def _summarise(report: "Report", form: Format) -> None:
    print_rows(report.troubles(), TROUBLE_COLUMNS, form)
    promises = report.promises()
    if form is Format.TABLE:
        typer.echo()
        promises = ({**row, "kept": KEPT[row["kept"]]} for row in promises)
    print_rows(promises, PROMISE_COLUMNS, form)

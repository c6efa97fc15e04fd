"""`station export`, `stats`, `backup` and `restore`."""

import io
import sys
from collections.abc import Iterator
from contextlib import ExitStack, redirect_stdout
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from station.cli.output import Column, Format, FormatOption, print_rows, tell
from station.cli.record_options import DATA, DataOption, filtered, user, with_progress
from station.link.priority import yield_to_the_line

if TYPE_CHECKING:
    from station.records.query import Filter

app = typer.Typer()

RECORD_COLUMNS = (
    Column("record", 7, 0),
    Column("time", 29),
    Column("serial", 12),
    Column("recipe_id", decimals=0),
    Column("revision", decimals=0),
    Column("verdict", 11),
    Column("pose_source"),
    Column("score", decimals=3),
    Column("images", 7),
    Column("reason"),
)
STATS_COLUMNS = (
    Column("cycles", 7, 0),
    Column("yield_%", decimals=1),
    Column("recovered_%", decimals=1),
    *(Column(f"{key}_{rank}", decimals=1) for key in ("ms", "cycle_ms") for rank in ("p50", "p99")),
    Column("score_last", decimals=3),
    Column("score_drift", decimals=3),
    Column("reasons"),
)


class ExportFormat(StrEnum):
    TABLE = "table"
    JSONL = "jsonl"
    CSV = "csv"


class By(StrEnum):
    RECIPE = "recipe"
    REVISION = "revision"
    DAY = "day"
    HOUR = "hour"


@app.command()
@filtered
def export(
    only: "Filter",
    data: DataOption = DATA,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="Write here: CSV, unless it ends in .jsonl.")] = None,
    form: Annotated[
        ExportFormat | None,
        typer.Option("--format", case_sensitive=False, help="By default, a table; with --out, as its name says."),
    ] = None,
) -> None:
    """Print or save stored results, oldest first."""
    from station.records.export import write_csv, write_jsonl
    from station.records.reader import Records

    yield_to_the_line()
    with Records(data) as records, ExitStack() as files:
        rows, file = (record.to_json() for record in records.each(only)), sys.stdout
        if out:
            from imaging.files import replacing

            form = form or (ExportFormat.JSONL if out.suffix.lower() in (".jsonl", ".json") else ExportFormat.CSV)
            # Excel reads UTF-8 only after a byte-order mark.
            encoding = "utf-8-sig" if form is ExportFormat.CSV else "utf-8"
            file = files.enter_context(files.enter_context(replacing(out)).open("w", encoding=encoding, newline=""))
            rows = (row for row in with_progress(rows, records.count(only)))
        if form is ExportFormat.CSV:
            if isinstance(file, io.TextIOWrapper):
                file.reconfigure(newline="")  # or Windows doubles the line ends
            write_csv(rows, file)
        elif form is ExportFormat.JSONL:
            write_jsonl(rows, file)
        else:
            with redirect_stdout(file):
                print_rows(rows, RECORD_COLUMNS, Format.TABLE)
        if not records.page(only, 1):
            tell("No stored cycle matches.")


@app.command()
@filtered
def stats(
    only: "Filter",
    data: DataOption = DATA,
    by: Annotated[By, typer.Option(help="One row for each.")] = By.RECIPE,
    form: FormatOption = Format.TABLE,
) -> None:
    """Yield, reasons, recoveries, cycle times, score drift, and the days of disk left."""
    from dataclasses import asdict

    from station.records.reader import Records
    from station.records.stats import Grouping, summaries
    from station.records.usage import measure_usage

    def readable(rows: Iterator[dict[str, Any]]) -> Iterator[dict[str, Any]]:
        for row in rows:
            shares = {"yield_%": row["yield"], "recovered_%": row["recovery_share"]}
            reasons = ", ".join(f"{count} {reason}" for reason, count in row["reasons"].items())
            yield row | {key: share and 100 * share for key, share in shares.items()} | {"reasons": reasons or None}

    yield_to_the_line()
    with Records(data) as records:
        usage, rows = measure_usage(records), summaries(records, only, Grouping(by))
        within = {By.RECIPE: (), By.REVISION: (Column("revision", decimals=0),)}.get(by, (Column("period", 16),))
        shown = readable(rows) if form is Format.TABLE else ({**row, "disk": asdict(usage)} for row in rows)
        print_rows(shown, (Column("recipe_id", decimals=0), *within, *STATS_COLUMNS), form)
        tell(("" if records.page(only, 1) else "No stored cycle matches. ") + str(usage))


@app.command()
def backup(
    out: Annotated[Path, typer.Option(metavar="FILE", help="The zip file to write.")],
    data: DataOption = DATA,
    images: Annotated[bool, typer.Option(help="Without them, only pinned records bring their images.")] = True,
    add: Annotated[list[Path] | None, typer.Option(metavar="PATH", help="Also this, such as the wiring.")] = None,
    form: FormatOption = Format.TABLE,
) -> None:
    """Copy records, images and revisions into one file. The station may be running."""
    from station.records.backup import back_up

    yield_to_the_line()
    count = back_up(data, out, images=images, extras=add or (), progress=with_progress)
    row = {"backup": str(out), "records": count, "mb": out.stat().st_size / 1e6}
    print_rows([row], (Column("backup", len(str(out))), Column("records", decimals=0), Column("mb", 8, 1)), form)


@app.command()
def restore(
    file: Annotated[Path, typer.Argument(help="What `station backup` wrote.")],
    data: Annotated[Path, typer.Option(metavar="DIR", help="A new or empty folder.")] = DATA,
    form: FormatOption = Format.TABLE,
) -> None:
    """Unpack a backup into a new data folder."""
    from station.records.backup import restore as unpack_backup

    yield_to_the_line()
    row = {"data": str(data), "records": unpack_backup(file, data, user())}
    print_rows([row], (Column("data", len(str(data))), Column("records", decimals=0)), form)

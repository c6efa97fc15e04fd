"""`station demo`."""

import itertools
from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

import typer

from station.cli.cell import POSE_COLUMNS, Row, answer_rows, start, until_stopped
from station.cli.output import Column, Format, FormatOption, print_rows, tell

app = typer.Typer()

MODULE_COLUMNS = (*POSE_COLUMNS, Column("error_mm", decimals=4), Column("injected", 11), Column("reason"))
PLATE_COLUMNS = (
    Column("request_id", decimals=0),
    Column("verdict", 11),
    Column("reason", 16),
    Column("cycle_ms", decimals=0),
    Column("error_mm", decimals=4),
    Column("injected", 11),
    Column("outcome", 12),
    Column("caught_in"),
)


@app.command()
def demo(
    recipe: Annotated[int, typer.Option(help="To start on: 1 feeds display modules, 2 inspects steel plates.")] = 1,
    cycles: Annotated[int | None, typer.Option(min=1, help="Run this many parts at full speed, and stop.")] = None,
    external_plc: Annotated[bool, typer.Option("--external-plc", help="Wait for your own Modbus client.")] = False,
    data: Annotated[Path, typer.Option(help="Where records, recipes and calibration are kept.")] = Path("station-data"),
    modbus_port: Annotated[int, typer.Option(min=0, max=65535, help="On loopback; 0 takes any free port.")] = 5020,
    http_port: Annotated[
        int, typer.Option(min=0, max=65535, help="The web interface, on loopback; 0 takes any free port.")
    ] = 8080,
    seed: Annotated[int | None, typer.Option(min=0, help="Feed the same parts on every run.")] = None,
    form: FormatOption = Format.TABLE,
) -> None:
    """Run the station in a simulated cell, and show each result beside the truth."""
    with until_stopped():
        from imaging.heap import share_one_heap

        share_one_heap()
        from drivers.sim.cell import feeding_cell
        from drivers.sim.devices import CellSimulator
        from station.demo import plate
        from station.demo.lcm import sim_wiring
        from station.demo.line import STAGE, commission, connect
        from station.demo.show import Referee
        from station.demo.triggers import triggered
        from station.service import Station

        cell = feeding_cell(seed=seed)
        wiring = sim_wiring(data, stage=STAGE, plc={"port": modbus_port}, hmi={"port": http_port})
        with Station(wiring, CellSimulator(cell)) as station:
            referee = Referee(station, cell)
            if not wiring.recipes_path.exists():
                tell(f"First start: compiling, calibrating and teaching the example recipes into {data}.")
            commission(wiring, cell)
            connect(station, seed)
            start(station, recipe)
            with nullcontext() if external_plc else triggered(station, cycles, referee.post):
                rows = itertools.islice(answer_rows(referee.take, itertools.repeat(None)), cycles)
                _show(rows, PLATE_COLUMNS if recipe == plate.RECIPE_ID else MODULE_COLUMNS, form)


def _show(rows: Iterable[Row], columns: tuple[Column, ...], form: Format) -> None:
    """The summary follows, even after Ctrl-C."""
    from station.demo.tally import Tally

    tally = Tally()

    def tallied() -> Iterator[Row]:
        for row in rows:
            tally.add(row)
            views = row.get("caught_in")
            yield (
                {**row, "caught_in": ", ".join(views) or "none"} if views is not None and form is Format.TABLE else row
            )

    try:
        print_rows(tallied(), columns, form)
    finally:
        for line in tally.lines():
            tell(line)

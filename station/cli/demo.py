"""`station demo`."""

import itertools
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Annotated

import typer

from station.cli.cell import POSE_COLUMNS, Row, answer_rows, start, until_stopped
from station.cli.output import Column, Format, FormatOption, print_rows, tell

app = typer.Typer()

DEMO_PAUSE_S = 0.5
DEMO_COLUMNS = (*POSE_COLUMNS, Column("error_mm", decimals=4), Column("injected", 11), Column("reason"))


@app.command()
def demo(
    recipe: Annotated[int, typer.Option(help="The recipe to start on. 1 is display-module feeding.")] = 1,
    cycles: Annotated[int | None, typer.Option(min=1, help="Run this many parts at full speed, and stop.")] = None,
    external_plc: Annotated[bool, typer.Option("--external-plc", help="Wait for your own Modbus client.")] = False,
    data: Annotated[Path, typer.Option(help="Where records, recipe and calibration are kept.")] = Path("station-data"),
    modbus_port: Annotated[int, typer.Option(min=0, max=65535, help="On loopback; 0 takes any free port.")] = 5020,
    http_port: Annotated[int, typer.Option(min=0, max=65535, help="Unused: there is no web interface yet.")] = 8080,
    seed: Annotated[int | None, typer.Option(min=0, help="Feed the same parts on every run.")] = None,
    form: FormatOption = Format.TABLE,
) -> None:
    """Run the station in a simulated cell, and show each pose's error against the truth."""
    with until_stopped():
        from drivers.sim.cell import feeding_cell
        from drivers.sim.devices import CellSimulator
        from station.control.codes import Command
        from station.demo.lcm import commission, sim_wiring
        from station.demo.show import Referee, triggered
        from station.service import Station

        cell, wiring = feeding_cell(seed=seed), sim_wiring(data, plc={"port": modbus_port})
        with Station(wiring, CellSimulator(cell)) as station:
            referee = Referee(station, cell)
            if not wiring.recipes_path.exists():
                tell(f"First start: compiling, calibrating and teaching the example recipe into {data}.")
            commission(wiring, cell, station.rig.devices.cameras["top"].serial)
            cell.warm_up()
            start(station, recipe)
            triggers = itertools.repeat(None) if external_plc else triggered(station, 0 if cycles else DEMO_PAUSE_S)
            parts = (row for row in answer_rows(referee.take, triggers) if row["command"] == Command.RUN)
            print_rows(_tallied(itertools.islice(parts, cycles)), DEMO_COLUMNS, form)


def _tallied(rows: Iterable[Row]) -> Iterator[Row]:
    sources: Counter[str] = Counter()
    worst_mm = 0.0
    for row in rows:
        sources[row["pose_source"] or "without a pose"] += 1
        worst_mm = max(worst_mm, row["error_mm"] or 0.0)
        yield row
    counts = ", ".join(f"{count} {source}" for source, count in sources.most_common())
    tell(f"{sources.total()} parts: {counts}. The worst error was {worst_mm:.4f} mm.")

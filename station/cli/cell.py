"""`station run`, and what `station demo` shares with it."""

import itertools
import os
import signal
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Annotated, Any

import typer

from station.cli.output import Column, Format, FormatOption, print_rows, tell
from station.cli.wiring_options import WIRING_FILE, Config, TraceOption, load_wiring, print_trace

if TYPE_CHECKING:
    from station.control.messages import Alarm
    from station.service import Station

app = typer.Typer()

Row = dict[str, Any]
POSE_COLUMNS = (
    Column("request_id", decimals=0),
    Column("verdict", 11),
    Column("pose_source"),
    Column("x_mm", 8, 3),
    Column("y_mm", 8, 3),
    Column("rz_deg", 8, 3),
    Column("score", 5, 3),
    Column("ms", 6, 1),
)
RUN_COLUMNS = (*POSE_COLUMNS, Column("serial", 12), Column("reason", 12), Column("message"))


@app.command()
def run(
    config: Config = WIRING_FILE,
    service: Annotated[
        bool,
        typer.Option(
            "--service",
            help="For a service manager: print no rows and no password, and exit if the cycle worker hangs. "
            "It is on by itself in a systemd unit of Type=notify.",
        ),
    ] = False,
    trace: TraceOption = False,
    form: FormatOption = Format.TABLE,
) -> None:
    """Run the station on the devices of its wiring, until Ctrl-C or SIGTERM."""
    with until_stopped():
        from imaging.heap import share_one_heap
        from station.logs import OUTPUT_KEPT
        from station.service import Station
        from station.watchdog import Systemd, watch

        share_one_heap()
        systemd = Systemd.from_environment()
        if service := service or bool(systemd.address):
            os.environ[OUTPUT_KEPT] = "1"
        wiring = load_wiring(config)
        with Station(wiring, trace=print_trace if trace else None) as station:
            take = None if service else _listen(station)
            if wiring.simulated:
                from station.demo.line import connect

                connect(station)
            start(station)
            _tell_if_uncalibrated(station)
            if not take:
                watch(station, systemd)
            while True:
                with suppress(OSError):  # a full disk or a closed pipe loses rows, and never stops the line
                    print_rows(answer_rows(take, itertools.repeat(None)), RUN_COLUMNS, form)


def _listen(station: "Station") -> Callable[[], "Row | Alarm"]:
    from station.control.messages import Answer
    from station.service import News

    news: News[Row | Alarm] = News()
    station.machine.listeners.append(lambda new: news.post(new.to_json() if isinstance(new, Answer) else new))
    return news.take


def _tell_if_uncalibrated(station: "Station") -> None:
    wiring = station.wiring
    library = station.commands.library
    if not library.calibration and library.load(station.machine.status.recipe.id).job.recipe.gives_pose:
        missing = f"{wiring.calibration_path} does not exist" if wiring.calibration else "None is wired"
        tell(f"Until there is a calibration, a PLC's cycles end in verdict 4. {missing}.")


@contextmanager
def until_stopped() -> Iterator[None]:
    """Ctrl-C and SIGTERM unwind once, so that a second one cannot cut short the making safe of the devices."""

    def stop(*_: object) -> None:
        for number in stops:
            signal.signal(number, signal.SIG_IGN)
        raise KeyboardInterrupt

    stops = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK") if hasattr(signal, name)]
    before = {number: signal.signal(number, stop) for number in stops if signal.getsignal(number) != signal.SIG_IGN}
    try:
        with suppress(KeyboardInterrupt):
            yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def start(station: "Station", recipe_id: int | None = None) -> None:
    from station.records.reader import Records
    from station.records.usage import measure_usage

    station.take_over_process(recipe_id)
    status = station.machine.status
    with Records(station.wiring.data_path) as records:
        usage = measure_usage(records)
    for remark in (*station.commands.library.remarks(), *([usage] if usage.days_left is not None else [])):
        tell(str(remark))
    simulated = " with simulated devices" if status.simulated else ""
    tell(f"The station runs{simulated}: {station.server.place}, recipe {status.recipe.id}, state {status.state.word}.")
    station.open_hmi()


def answer_rows(take: Callable[[], "Row | Alarm"], triggers: Iterable[None]) -> Iterator[Row]:
    """One answer after each trigger. Alarms go to stderr."""
    for _ in triggers:
        while not isinstance(news := take(), dict):
            tell(f"Alarm {news.code}, {news.code.word}: {news.message}")
        yield news

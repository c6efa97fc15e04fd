"""The demo's PLC program: one cycle after another, for as long as the station is ready."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from imaging.errors import StationError
from station.control.codes import State
from station.demo.plc import RefusedError, SimPlc
from station.plc.registers import Reg
from station.service import Station

PAUSE_S = 0.5
WAIT_S = 0.05
DISK_PATIENCE_S = 5.0


@contextmanager
def triggered(station: Station, cycles: int | None, on_failure: Callable[[Exception], None]) -> Iterator[None]:
    """Run that many cycles at full speed, or else go on at a pace that can be watched."""
    stop = threading.Event()

    def program() -> None:
        try:
            with SimPlc(station.server.port) as plc:
                done = 0
                while done != cycles and not stop.is_set():
                    if _cycle(plc, f"SN{done + 1:06}", attended=not cycles):
                        done += 1
                        stop.wait(0 if cycles else PAUSE_S)
                        # With no pause, parts come faster than any disk takes their frames.
                        station.recorder.archivist.await_written(DISK_PATIENCE_S)
                    else:
                        stop.wait(WAIT_S)
        except Exception as fault:
            on_failure(fault)

    thread = threading.Thread(target=program, name="simulated PLC", daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join(DISK_PATIENCE_S)


def _cycle(plc: SimPlc, serial: str, *, attended: bool) -> bool:
    """Whether one ran. An operator may have halted the station, or got in first."""
    state = plc.read()[Reg.STATE]
    if state == State.ERROR and not attended:
        raise StationError("The station has an alarm, so the demo stops short of its cycles.")
    try:
        return state == State.READY and bool(plc.request(serial=serial))
    except RefusedError:
        return False

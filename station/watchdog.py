"""Watching over a station that runs as a service, and telling systemd how it is."""

import faulthandler
import logging
import os
import socket
import sys
import threading
import traceback
from contextlib import suppress
from dataclasses import dataclass
from typing import NoReturn, Self

from imaging.clock import SYSTEM_CLOCK, Clock
from imaging.errors import StationError
from station.service import Station

TURN_S = 0.5
SEND_S = 2.0  # systemd's queue can be full for a moment at boot
HUNG_S = 30.0
STOP_S = 20.0  # for making the devices safe, which a hung thread may be in the way of
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Systemd:
    """The sd_notify protocol: lines of text in a datagram. With no address, nobody listens."""

    address: str = ""

    @classmethod
    def from_environment(cls) -> Self:
        return cls(os.environ.pop("NOTIFY_SOCKET", ""))  # taken out, so that no child speaks for the station

    def notify(self, *lines: str) -> None:
        if self.address and sys.platform != "win32":
            address = f"\0{self.address[1:]}" if self.address.startswith("@") else self.address
            with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as sender:
                sender.settimeout(SEND_S)
                sender.sendto("\n".join(lines).encode(), address)


def watch(station: Station, systemd: Systemd, clock: Clock = SYSTEM_CLOCK) -> NoReturn:
    """Feed systemd's watchdog while the station is alive, and raise once it has not been for `HUNG_S`."""
    systemd.notify("READY=1", _status(station))
    lifeless_s = 0.0  # counted in turns, so that a paused computer is not blamed on the worker
    try:
        while lifeless_s < HUNG_S:
            clock.sleep(TURN_S)
            lifeless_s = 0.0 if station.alive else lifeless_s + TURN_S
            if not lifeless_s:
                systemd.notify("WATCHDOG=1", _status(station))
    finally:
        systemd.notify("STOPPING=1")
    for thread in threading.enumerate():
        if frame := sys._current_frames().get(thread.ident or 0):
            stack = traceback.format_stack(frame)
            log.error("Thread %s is in %s.", thread.name, frame.f_code.co_name, extra={"event": "hung", "stack": stack})
    faulthandler.dump_traceback_later(STOP_S, exit=True)
    raise StationError(f"The station has not worked for {HUNG_S:g} s, and exits to be started again. See its log.")


def _status(station: Station) -> str:
    status = station.machine.status
    parts = [status.state.word, f"recipe {status.recipe.id}"]
    parts += ["simulated"] if status.simulated else []
    parts += [f"alarm {status.alarm.code} {status.alarm.code.word}"] if status.alarm else []
    return f"STATUS={', '.join(parts)}"

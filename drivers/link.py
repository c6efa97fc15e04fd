"""One device's end of a line. Whatever goes wrong there becomes a DeviceError with the device's name."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from drivers.line import IsWhole, Lines, LineSettings
from drivers.ports import PORT_ERRORS, explain
from drivers.protocols import DeviceError, Fault, out_of_time
from imaging.clock import Deadline

FAREWELL_S = 2.0  # to stop or darken a device, where there is no cycle's deadline to spend from


class Link:
    def __init__(self, kind: str, name: str, settings: LineSettings, lines: Lines) -> None:
        self._kind, self._name, self._timeout_s = kind, name, settings.timeout_s
        self._line = lines.get(settings)
        self.place = settings.place

    @property
    def in_use(self) -> bool:
        return self in self._line.users

    def ask(self, request: bytes, is_whole: IsWhole, deadline: Deadline, *, urgent: bool = False) -> bytes:
        """Send once, and return a whole reply. An urgent request does not wait for a late reply to an earlier one."""
        with self._holding(deadline):
            self._line.send(request, deadline, urgent=urgent)
            return self._reply(b"", is_whole, deadline)

    def tell(self, request: bytes, deadline: Deadline) -> None:
        """Send a request whose reply comes later, through `listen`."""
        with self._holding(deadline):
            self._line.send(request, deadline)

    def listen(self, is_whole: IsWhole, wait_s: float, deadline: Deadline) -> bytes | None:
        """A whole reply, or None if none begins within `wait_s`."""
        with self._holding(deadline):
            start = self._line.receive(len, wait_s, deadline)
            return self._reply(start, is_whole, deadline) if start else None

    def match(self, pattern: bytes, reply: bytes) -> re.Match[bytes]:
        if found := re.fullmatch(pattern, reply, re.DOTALL):
            return found
        raise self.garbled(reply)

    def garbled(self, reply: bytes) -> DeviceError:
        self._line.doubt(self._timeout_s)
        return self.error(
            Fault.GARBLED,
            f"sent a damaged or unexpected reply on {self.place}: {printable(reply[:40])}. "
            "Check the driver, the baud rate and the cable's shield.",
        )

    def error(self, fault: Fault, problem: str) -> DeviceError:
        return DeviceError(self._kind, self._name, fault, problem)

    def farewell(self) -> Deadline:
        return Deadline.after(FAREWELL_S + 2 * self._timeout_s)

    def release(self) -> None:
        """The port closes when its last device lets go."""
        with self._line.lock:
            self._line.users.discard(self)
            if not self._line.users:
                self._line.disconnect()

    def _reply(self, start: bytes, is_whole: IsWhole, deadline: Deadline) -> bytes:
        cut_short = deadline.remaining_s < self._timeout_s
        reply = start + self._line.receive(lambda rest: is_whole(start + rest), self._timeout_s, deadline)
        if is_whole(reply):
            return reply
        self._line.users.add(self)
        self._line.give_up(self._timeout_s)
        if cut_short:
            raise out_of_time(self._kind, self._name)
        if reply:
            raise self.garbled(reply)
        raise self.error(Fault.SILENT, f"did not answer on {self.place}. Check its power, cable and baud rate.")

    @contextmanager
    def _holding(self, deadline: Deadline) -> Iterator[None]:
        if deadline.expired or not self._line.lock.acquire(timeout=deadline.remaining_s):
            raise out_of_time(self._kind, self._name)
        try:
            yield
        except PORT_ERRORS as error:
            self._line.disconnect()
            raise self.error(Fault.UNPLUGGED, f"cannot be reached on {self.place}: {explain(error)}") from error
        finally:
            if self._line.connected:
                self._line.users.add(self)
            self._line.lock.release()


def printable(data: bytes) -> str:
    """Text as text, and anything else in hexadecimal."""
    is_text = all(32 <= byte < 127 or byte in b"\r\n" for byte in data)
    return repr(data.decode()) if is_text else data.hex(" ").upper()

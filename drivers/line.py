"""A serial or TCP line that carries one request and one reply at a time, for any number of devices."""

import threading
import time
from collections.abc import Callable
from typing import Annotated, Self

from pydantic import Field, model_validator

from drivers.ports import PORT_ERRORS, Port, SerialPort, TcpPort
from imaging.clock import Deadline
from imaging.settings import Settings

Trace = Callable[[str, str, bytes], None]  # the place, ">" sent or "<" received or "x" dropped, and the bytes
IsWhole = Callable[[bytes], object]
Baud = Annotated[int, Field(ge=300, le=4_000_000)]
MAX_REPLY_BYTES = 1024


class LineSettings(Settings):
    """`port` is a serial port's name or, beside `host`, a TCP port's number."""

    port: str | Annotated[int, Field(ge=1, le=65535)] | None = None
    """Required: a serial port's name or, beside `host`, a TCP port's number. `gardasoft` takes 30313 if it is left
    out."""
    host: Annotated[str, Field(min_length=1)] | None = None
    """The address of the controller, or of a serial-to-Ethernet adapter in raw TCP mode."""
    baud: Baud = 9600
    """The serial line's speed."""
    timeout_s: Annotated[float, Field(gt=0, le=30)] = 0.5
    """How long a reply may take."""

    @model_validator(mode="after")
    def _one_place(self) -> Self:
        if self.host is None and not (isinstance(self.port, str) and self.port.strip()):
            raise ValueError('needs a serial port, such as port = "/dev/ttyUSB0" or "COM3", or a host and a TCP port.')
        if self.host is not None and not (str(self.port).isdecimal() and 0 < int(str(self.port)) < 65536):
            raise ValueError("beside host, port is a TCP port's number, such as port = 4001.")
        return self

    @property
    def place(self) -> str:
        return f"{self.host}:{self.port}" if self.host else str(self.port).strip()


class Line:
    def __init__(self, settings: LineSettings, trace: Trace | None) -> None:
        self.settings = settings
        self.lock = threading.RLock()
        self.users: set[object] = set()
        self._trace = trace
        self._port: Port | None = None
        self._doubtful_until_s = 0.0

    def send(self, request: bytes, deadline: Deadline, *, urgent: bool = False) -> None:
        """Clear the line of old replies and write. The caller holds the lock."""
        if not urgent and (doubt_s := self._doubtful_until_s - time.monotonic()) > 0:
            deadline.wait(doubt_s, f"a late reply on {self.settings.place}")
        if self._port:
            try:
                self._show("x", self._port.read(0))
            except PORT_ERRORS:  # replugged, or closed by the far end while idle; nothing was sent, so start afresh
                self.disconnect()
        self._connected(deadline).write(request)
        self._show(">", request)

    def receive(self, is_whole: IsWhole, timeout_s: float, deadline: Deadline) -> bytes:
        """What came in time, whole or not."""
        port, reply = self._connected(deadline), b""
        wait = Deadline.after(min(timeout_s, deadline.remaining_s))
        while not is_whole(reply) and len(reply) < MAX_REPLY_BYTES and not wait.expired:
            reply += port.read(wait.remaining_s)
        if not is_whole(reply):  # this thread may have been kept waiting for longer than the device was
            reply += port.read(0)
        self._show("<", reply)
        return reply

    def doubt(self, timeout_s: float) -> None:
        """A reply may still be on its way. It must not pass for the answer to the next request."""
        self._doubtful_until_s = time.monotonic() + timeout_s

    def give_up(self, timeout_s: float) -> None:
        self.doubt(timeout_s)
        if self.settings.host:  # or TCP would deliver the request whenever the cable came back, even if it is a move
            self.disconnect()

    @property
    def connected(self) -> bool:
        return self._port is not None

    def disconnect(self) -> None:
        port, self._port = self._port, None
        if port:
            port.close()

    def _connected(self, deadline: Deadline) -> Port:
        if self._port is None:
            settings = self.settings
            if settings.host:
                self._port = TcpPort(
                    settings.host, int(str(settings.port)), max(0.01, min(settings.timeout_s, deadline.remaining_s))
                )
            else:
                self._port = SerialPort(settings.place, settings.baud, settings.timeout_s)
        return self._port

    def _show(self, direction: str, data: bytes) -> None:
        if self._trace and data:
            self._trace(self.settings.place, direction, data)


class Lines:
    """A station's lines. Devices that name the same place share one."""

    def __init__(self, trace: Trace | None = None) -> None:
        self._trace = trace
        self._lines: dict[str, Line] = {}

    def get(self, settings: LineSettings) -> Line:
        return self._lines.setdefault(settings.place, Line(settings, self._trace))

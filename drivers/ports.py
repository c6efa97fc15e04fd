"""Bytes in and out of a serial port or a TCP socket."""

import errno
import select
import socket
import struct
import sys
from contextlib import suppress
from typing import Protocol

import serial

if sys.platform == "win32":
    PORT_ERRORS: tuple[type[Exception], ...] = (OSError,)
else:
    import termios

    PORT_ERRORS: tuple[type[Exception], ...] = (OSError, termios.error)  # pyserial lets the second through

_POLL_S = 0.01
_DROP_UNSENT = struct.pack("HH" if sys.platform == "win32" else "ii", 1, 0)  # on closing, linger for no time
_ADVICE = {
    errno.ENOENT: "there is no such port. Check the cable; `python -m serial.tools.list_ports` lists the ports.",
    errno.EACCES: "permission was denied. On Linux, a serial port needs the group dialout.",
    errno.EAGAIN: "another program has the port. Stop it; a running station holds its ports.",
    errno.EBUSY: "another program has the port. Stop it; a running station holds its ports.",
    errno.EADDRINUSE: "another program has the port. Stop it, or choose another port.",
    errno.EADDRNOTAVAIL: "this computer has no such address. Check host.",
    errno.ECONNREFUSED: "the connection was refused. Check the TCP port, and that no other program is connected.",
}
# On Windows pyserial gives its cause only as text, and a port that is taken denies access.
_WINDOWS_CAUSES = {"FileNotFoundError(": errno.ENOENT, "PermissionError(": errno.EBUSY}


class Port(Protocol):
    def write(self, data: bytes) -> None: ...

    def read(self, timeout_s: float) -> bytes:
        """What has arrived, waiting no longer than about `timeout_s` for the first byte. It may be nothing."""

    def close(self) -> None: ...


class SerialPort:
    def __init__(self, name: str, baud: int, timeout_s: float) -> None:
        # One short timeout for good: changing it reprograms the adapter, and some then lose bytes.
        self._serial = serial.Serial(name, baud, timeout=_POLL_S, write_timeout=timeout_s, exclusive=True)

    def write(self, data: bytes) -> None:
        self._serial.write(data)

    def read(self, timeout_s: float) -> bytes:
        first = self._serial.read(1) if timeout_s else b""
        return first + self._serial.read(self._serial.in_waiting)

    def close(self) -> None:
        with suppress(*PORT_ERRORS):
            self._serial.close()


class TcpPort:
    def __init__(self, host: str, port: int, timeout_s: float) -> None:
        self._socket = socket.create_connection((host, port), timeout_s)
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, _DROP_UNSENT)

    def write(self, data: bytes) -> None:
        self._socket.sendall(data)

    def read(self, timeout_s: float) -> bytes:
        if not select.select([self._socket], [], [], timeout_s)[0]:
            return b""
        if data := self._socket.recv(65536):
            return data
        raise ConnectionResetError("the far end closed the connection")

    def close(self) -> None:
        self._socket.close()


def explain(error: Exception) -> str:
    """A port's fault, and what to try."""
    number = getattr(error, "errno", None) or next((n for name, n in _WINDOWS_CAUSES.items() if name in str(error)), 0)
    return _ADVICE.get(number, f"{str(error).rstrip('.')}. Check its power and cable.")

"""CCS-style controllers: `@`, a two-digit channel, a command, the low byte of the sum, and CR LF."""

from typing import Annotated

from pydantic import Field

from drivers.light.base import LineLight, LineLightSettings
from drivers.line import Baud
from drivers.settings import Site
from imaging.clock import Deadline


class CcsSettings(LineLightSettings):
    baud: Baud = 38400
    channel: Annotated[int, Field(ge=0, le=99)] = 0
    unit: Annotated[int, Field(ge=0, le=99)] | None = None
    """The two-digit unit id that serial models want after each command."""

    def build(self, name: str, site: Site) -> "CcsLight":
        return CcsLight(name, self, site)


class CcsLight(LineLight[CcsSettings]):
    def open(self, deadline: Deadline) -> None:
        # No query is known for these controllers, so the only way to hear from one is to set it.
        self.write(self.steps or 0, deadline)

    def write(self, steps: int, deadline: Deadline) -> None:
        if steps:
            self._command(b"F%03d" % steps, deadline)
        self._command(b"L1" if steps else b"L0", deadline)

    def _command(self, command: bytes, deadline: Deadline) -> None:
        channel, unit = b"@%02d" % self.settings.channel, self.settings.unit
        body = channel + command + (b"" if unit is None else b"%02d" % unit)
        reply = self.link.ask(body + _checksum(body) + b"\r\n", lambda reply: reply.endswith(b"\r\n"), deadline)
        answer, rest = self.link.match(channel + rb"([ON])(\w*)\r\n", reply).groups()
        if answer == b"N":
            raise self.refused(f" with {reply.strip().decode()}")
        if rest and rest[-2:].upper() != _checksum(reply[:-4]):
            raise self.link.garbled(reply)


def _checksum(body: bytes) -> bytes:
    return b"%02X" % (sum(body) & 0xFF)

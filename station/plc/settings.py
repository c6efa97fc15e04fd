"""The `[plc]` table of `station.toml`."""

import ipaddress
from typing import Annotated, Literal, Self

from pydantic import Field, IPvAnyAddress, IPvAnyNetwork, model_validator

from drivers.robot.profiles import WordOrder
from imaging.settings import Settings

DEFAULT_PORT = 5020  # Modbus's own 502 needs privileges on Linux


class RtuSettings(Settings):
    port: str
    """The serial port's name."""
    baud: Annotated[int, Field(ge=1200, le=4_000_000)] = 19200
    """The line's speed. It has 8 data bits."""
    parity: Literal["N", "E", "O"] = "N"
    """None, even or odd."""
    stop_bits: Literal[1, 2] = 1
    """After each byte."""


class PlcSettings(Settings):
    host: IPvAnyAddress = ipaddress.ip_address("127.0.0.1")
    """The address to listen on. Beyond loopback it needs `allow`."""
    port: Annotated[int, Field(ge=0, le=65535)] = DEFAULT_PORT
    """502 needs `CAP_NET_BIND_SERVICE` on Linux. 0 takes any free port."""
    allow: tuple[IPvAnyNetwork, ...] = ()
    """Who may connect, such as `["192.168.0.10", "10.1.0.0/24"]`."""
    max_clients: Annotated[int, Field(ge=1, le=64)] = 16
    """Connections at one time."""
    rtu: RtuSettings | None = None
    """Modbus RTU, in place of `host`, `port`, `allow` and `max_clients`."""
    unit: Annotated[int, Field(ge=1, le=247)] = 1
    """The station's Modbus unit id."""
    word_order: WordOrder = "high_first"
    """Of every 32-bit value, in both directions."""
    heartbeat_timeout_s: Annotated[float, Field(ge=0.1, le=3600)] | None = None
    """Raise an alarm if register 4 stands still this long, from the first write that any client makes."""
    pose_ttl_s: Annotated[float, Field(gt=0, le=3600)] = 10.0
    """A pose that is not acknowledged in this time expires."""

    @model_validator(mode="after")
    def _one_closed_way_in(self) -> Self:
        if self.rtu and (unused := self.model_fields_set & {"host", "port", "allow", "max_clients"}):
            raise ValueError(f"{min(unused)} is for Modbus TCP, but [plc.rtu] asks for a serial line. Remove one.")
        if not self.host.is_loopback and not self.allow:
            raise ValueError(
                f"Modbus has no passwords, so listening on {self.host} needs the PLC's address: "
                'add allow = ["192.168.0.10"], or ["0.0.0.0/0"] to let anyone in.'
            )
        return self

    def allows(self, address: str) -> bool:
        return not self.allow or any(ipaddress.ip_address(address) in network for network in self.allow)

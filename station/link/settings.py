"""The `[hmi]` table of `station.toml`."""

import ipaddress
from datetime import time
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, IPvAnyAddress, StringConstraints, model_validator

from imaging.settings import FilePath, Settings

Language = Literal["en", "zh"]
HostName = Annotated[str, StringConstraints(strip_whitespace=True, to_lower=True)]


def _time_of_day(given: object) -> object:
    if isinstance(given, int | float):  # which would be read as seconds
        raise ValueError(f'a shift starts at a time such as "06:00", not {given}.')
    return given.strip().zfill(5) if isinstance(given, str) else given


class TlsSettings(Settings):
    certificate: FilePath
    """A PEM file."""
    key: FilePath
    """A PEM file, with no passphrase."""


class HmiSettings(Settings):
    enabled: bool = True
    """If false, there is no web interface and no JSON API."""
    host: IPvAnyAddress = ipaddress.ip_address("127.0.0.1")
    """The address to listen on."""
    port: Annotated[int, Field(ge=0, le=65535)] = 8080
    """0 takes any free port."""
    names: tuple[HostName, ...] = ()
    """The names and addresses that browsers use, besides `host`, `127.0.0.1`, `::1` and `localhost`. Any other `Host`
    is refused."""
    tls: TlsSettings | None = None
    """Without it, passwords cross the network in clear."""
    language: Language = "en"
    """Until a browser chooses its own."""
    idle_minutes: Annotated[float, Field(gt=0, le=1440)] = 15.0
    """An engineer who touches nothing for this long is signed out."""
    shifts: Annotated[
        tuple[Annotated[time, BeforeValidator(_time_of_day)], ...], Field(min_length=1, max_length=24)
    ] = (time(),)
    """The local times at which the counts begin again."""

    @model_validator(mode="after")
    def _can_be_reached(self) -> Self:
        if self.host.is_unspecified and not self.names:
            raise ValueError(
                f"listening on {self.host} needs the names that browsers will use for this station: "
                'add names = ["cell-4.example.com", "192.168.0.20"].'
            )
        for name in self.names:
            if not name or "/" in name or "*" in name or name.count(":") == 1:
                raise ValueError(f'names holds "{name}". Give a bare name or address, with no http://, port or *.')
        return self

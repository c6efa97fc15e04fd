"""The `[hmi]` table of `station.toml`."""

import ipaddress
from datetime import time
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, IPvAnyAddress, StringConstraints, model_validator

from imaging.settings import Settings

Language = Literal["en", "zh"]
HostName = Annotated[str, StringConstraints(strip_whitespace=True, to_lower=True)]


def _time_of_day(given: object) -> object:
    if isinstance(given, int | float):  # which would be read as seconds
        raise ValueError(f'a shift starts at a time such as "06:00", not {given}.')
    return given.strip().zfill(5) if isinstance(given, str) else given


class TlsSettings(Settings):
    certificate: Path
    key: Path


class HmiSettings(Settings):
    enabled: bool = True
    host: IPvAnyAddress = ipaddress.ip_address("127.0.0.1")
    port: Annotated[int, Field(ge=0, le=65535)] = 8080  # 0 takes any free port
    names: tuple[HostName, ...] = ()
    tls: TlsSettings | None = None
    language: Language = "en"
    idle_minutes: Annotated[float, Field(gt=0, le=1440)] = 15.0
    shifts: Annotated[
        tuple[Annotated[time, BeforeValidator(_time_of_day)], ...], Field(min_length=1, max_length=24)
    ] = (time(),)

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

"""What every light controller does alike: range, settling, read-back and going dark."""

import logging
from abc import ABC, abstractmethod
from typing import Generic, TypeVar

from drivers.line import LineSettings
from drivers.link import Link
from drivers.protocols import DeviceError, Fault
from drivers.settings import LightSettings, Site
from imaging.clock import Deadline
from imaging.errors import StationError

log = logging.getLogger(__name__)


class LineLightSettings(LineSettings, LightSettings):
    channel: int = 1
    """The number that is sent. `sa` also takes its letters."""


S = TypeVar("S", bound=LineLightSettings)


class LineLight(ABC, Generic[S]):
    """One channel of a controller."""

    full_scale = 255

    def __init__(self, name: str, settings: S, site: Site) -> None:
        self.settings = settings
        self.link = Link("light", name, settings, site.lines)
        self.steps: int | None = None  # None where nothing says how bright the light is

    @abstractmethod
    def write(self, steps: int, deadline: Deadline) -> None:
        """Set 0 to `full_scale`, and check the reply."""

    def read(self, deadline: Deadline) -> int | None:
        """The controller's own idea of the level, if it can be asked."""
        return None

    def open(self, deadline: Deadline) -> None:
        self.read(deadline)

    def describe(self, deadline: Deadline) -> str:
        steps = self.read(deadline)
        level = "" if steps is None else f", set to {steps / self.full_scale:.2f}"
        return f"channel {self.settings.channel} on {self.link.place}{level}"

    def set_level(self, level: float, deadline: Deadline) -> None:
        if not 0 <= level <= 1:
            raise self.link.error(Fault.REFUSED, f"cannot be set to {level:g}. Give a level from 0 to 1.")
        steps, before = round(level * self.full_scale), self.steps
        self.steps = None
        # Written even when unchanged: that finds a dead controller, and restores one that lost power.
        self.write(steps, deadline)
        if steps != before:
            settled = Deadline.after(self.settings.settle_s, deadline.clock)
            if steps and (found := self.read(deadline)) not in (None, steps):
                raise self.link.error(
                    Fault.REFUSED,
                    f"was set to {steps} of {self.full_scale} but reads {found}. Switch the controller to remote mode.",
                )
            deadline.wait(settled.remaining_s, "a light to settle")
        self.steps = steps

    def close(self) -> None:
        self.steps = None
        if self.link.in_use:
            try:
                self.write(0, self.link.farewell())
            except StationError as error:
                log.warning("A light may still be on. %s", error)
        self.link.release()

    def refused(self, detail: str = "") -> DeviceError:
        return self.link.error(
            Fault.REFUSED,
            f"refused a command on {self.link.place}{detail}. "
            f"Check that channel {self.settings.channel} exists and has a light on it.",
        )

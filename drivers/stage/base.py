"""What every stage does alike: limits, waiting, checking where it ended, and stopping when anything goes wrong."""

import logging
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Annotated, Generic, TypeVar

from pydantic import Field

from drivers.line import LineSettings
from drivers.link import Link
from drivers.protocols import DeviceError, Fault
from drivers.settings import Site, StageSettings
from imaging.clock import Deadline, DeadlineError
from imaging.errors import StationError

log = logging.getLogger(__name__)
POLL_S = 0.005
START_S = 0.25  # a drive may still say "idle" this long after it took a command


class LineStageSettings(LineSettings, StageSettings):
    pulses_per_turn: Annotated[float, Field(gt=0, lt=2**31)] | None = None
    """For one turn of the table. By default it is read from the drive, so set it if there is a gear or belt."""
    stall_s: Annotated[float, Field(gt=0, le=60)] = 1.0
    """A motor that runs this long with no change of position has stalled."""


S = TypeVar("S", bound=LineStageSettings)


@dataclass(frozen=True)
class Status:
    moving: bool
    homed: bool
    pulses: int | None  # None from a drive that cannot say while it moves
    fault: str = ""


class LineStage(ABC, Generic[S]):
    wraps = False  # the drive counts within one turn

    def __init__(self, name: str, settings: S, site: Site) -> None:
        self.settings = settings
        self.link = Link("stage", name, settings, site.lines)
        self._pulses_per_turn = settings.pulses_per_turn
        self._stops = 0
        self._lost = False  # it stalled, so its count may be off even though the drive still says "homed"
        self._settled_at_deg: float | None = None

    @abstractmethod
    def read_pulses_per_turn(self, deadline: Deadline) -> int: ...

    @abstractmethod
    def read_status(self, deadline: Deadline) -> Status: ...

    @abstractmethod
    def start_homing(self, deadline: Deadline) -> None:
        """Clear the drive's fault, if it has one, and set off."""

    @abstractmethod
    def start_move(self, pulses: int, deadline: Deadline) -> None:
        """Always absolute: a relative move that is sent twice turns twice."""

    @abstractmethod
    def send_stop(self, deadline: Deadline) -> None: ...

    def open(self, deadline: Deadline) -> None:
        self._pulses_per_turn = self.settings.pulses_per_turn
        self.position_deg(deadline)

    def describe(self, deadline: Deadline) -> str:
        homed = self._sound(self.read_status(deadline)).homed and not self._lost
        where = f"at {self.position_deg(deadline):.3f} deg" if homed else "not homed yet"
        return f"on {self.link.place}, {self._turn(deadline):g} pulses a turn, {where}"

    def position_deg(self, deadline: Deadline) -> float:
        turn = self._turn(deadline)
        while (pulses := self.read_status(deadline).pulses) is None:
            deadline.wait(POLL_S, "the stage to tell its position")
        return pulses * 360 / turn

    def home(self, deadline: Deadline) -> None:
        stops = self._stops
        self._await_rest(stops, deadline)
        with self._moving(stops, "finish homing"):
            self._lost = True
            self.start_homing(deadline)
            if not self._await_end(lambda status, moved: moved and status.homed, stops, deadline).homed:
                raise self._stalled("did not find its home. Check the home switch")
            self._lost = False
        # A drive brakes past its switch, so zero may be a little way back.
        if self.settings.travel_deg[0] <= 0 <= self.settings.travel_deg[1]:
            self._move(0.0, stops, deadline)

    def move_to(self, angle_deg: float, deadline: Deadline) -> None:
        low, high = self.settings.travel_deg
        if not low <= angle_deg <= high:
            raise self.link.error(
                Fault.REFUSED, f"cannot go to {angle_deg:g} deg: travel_deg is {low:g} to {high:g}. Change one of them."
            )
        self._move(angle_deg, self._stops, deadline)

    def stop(self) -> None:
        self._stops += 1
        self._send_stop_surely()

    def close(self) -> None:
        self.stop()
        self.link.release()

    def _move(self, angle_deg: float, stops: int, deadline: Deadline) -> None:
        turn = self._turn(deadline)
        if abs(target := round(angle_deg * turn / 360)) >= 2**31:
            raise self.link.error(Fault.REFUSED, f"cannot count as far as {angle_deg:g} deg. Check pulses_per_turn.")

        def miss_deg(status: Status) -> float:
            miss = (status.pulses or 0) * 360 / turn - angle_deg
            return abs(math.remainder(miss, 360) if self.wraps else miss)

        def is_there(status: Status, moved: bool = True) -> bool:
            return miss_deg(status) <= self.settings.tolerance_deg

        status = self._sound(self._await_rest(stops, deadline))
        if self._lost or not status.homed:
            raise self.link.error(Fault.NOT_HOMED, "is not homed. Home it from the PLC, or with `station stage home`.")
        if self._settled_at_deg == angle_deg and is_there(status):
            return
        with self._moving(stops, f"reach {angle_deg:g} deg"):
            self.start_move(target, deadline)
            self._await_end(is_there, stops, deadline)
            deadline.wait(self.settings.settle_s, "the stage to settle")
            status = self._sound(self.read_status(deadline))
            self._unless_stopped(stops)
            if status.moving or not is_there(status):
                raise self._stalled(
                    f"ended {miss_deg(status):.3f} deg from {angle_deg:g} deg. Free it or raise tolerance_deg"
                )
        self._settled_at_deg = angle_deg

    def _await_rest(self, stops: int, deadline: Deadline) -> Status:
        while (status := self.read_status(deadline)).moving:
            self._unless_stopped(stops)
            deadline.wait(POLL_S, "the stage to come to rest")
        return status

    def _await_end(self, is_done: Callable[[Status, bool], bool], stops: int, deadline: Deadline) -> Status:
        """The status once the stage is at rest: as soon as it is done, or else when it has had time to start."""
        started, progressed = Deadline.after(START_S), Deadline.after(self.settings.stall_s)
        moved, last_pulses = False, None
        while True:
            # Both are read before asking, so that a slow reply is never held against the stage.
            had_time, overdue = started.expired, progressed.expired
            status = self.read_status(deadline)
            self._unless_stopped(stops)
            self._sound(status)
            moved |= status.moving
            if not status.moving and (had_time or is_done(status, moved)):
                return status
            if status.pulses is None or status.pulses != last_pulses:
                last_pulses, progressed = status.pulses, Deadline.after(self.settings.stall_s)
            elif overdue and status.moving:
                raise self._stalled(f"has not turned for {self.settings.stall_s:g} s. Clear what blocks it")
            deadline.wait(POLL_S, "the stage to arrive")

    @contextmanager
    def _moving(self, stops: int, goal: str) -> Iterator[None]:
        self._unless_stopped(stops)
        self._settled_at_deg = None
        try:
            yield
        except BaseException as error:  # Ctrl+C too
            self._send_stop_surely()
            if isinstance(error, DeadlineError):
                problem = f"did not {goal} in time. Check that it turns freely, or allow it more time."
                raise self.link.error(Fault.STALLED, problem) from error
            raise

    def _send_stop_surely(self) -> None:
        """Stopping twice does no harm, so this alone is sent again when it fails."""
        for is_last in (False, True) if self.link.in_use else ():
            try:
                return self.send_stop(self.link.farewell())
            except StationError as error:
                if is_last:
                    log.warning("The stage may still be moving. %s", error)
        return None

    def _turn(self, deadline: Deadline) -> float:
        self._pulses_per_turn = self._pulses_per_turn or self.read_pulses_per_turn(deadline)
        if self._pulses_per_turn <= 0:
            raise self.link.error(Fault.REFUSED, "does not say how many pulses make a turn. Set pulses_per_turn.")
        return self._pulses_per_turn

    def _sound(self, status: Status) -> Status:
        if status.fault:
            raise self._stalled(f"reports {status.fault}. Remove the cause")
        return status

    def _unless_stopped(self, stops: int) -> None:
        if stops != self._stops:
            raise self.link.error(Fault.STALLED, "was stopped before it arrived.")

    def _stalled(self, problem: str) -> DeviceError:
        self._lost = True
        return self.link.error(Fault.STALLED, f"{problem}, then home it.")

"""What goes into the controller, and what comes out."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from station.control.codes import Cause, CommandError, State
from station.pipeline.result import Code, Result, Verdict


@dataclass(frozen=True)
class Request:
    """Only a PLC's request has an id. Any other never reaches the PLC's result block or the robot."""

    command: int
    request_id: int | None = None
    recipe_id: int = 0  # 0 keeps the active recipe
    serial: str = ""
    robot_pose: tuple[float, float, float] | None = None
    await_stored: Callable[[], object] = lambda: None  # returns once a restart could not run this request again
    who: str = "operator"  # for the audit trail, unless it is a PLC's

    @property
    def from_plc(self) -> bool:
        return self.request_id is not None


@dataclass(frozen=True)
class Answer:
    task: "Task"
    result: Result
    recipe: "ActiveRecipe"
    cycle_ms: float  # from acceptance, so with lights, stage and camera

    @property
    def request(self) -> Request:
        return self.task.request

    def to_json(self) -> dict[str, Any]:
        return {
            "source": self.task.record_id and f"record {self.task.record_id}",
            "record": self.task.record_id,
            "request_id": self.request.request_id,
            "command": int(self.request.command),
            "serial": self.request.serial,
            "recipe_id": self.recipe.id,
            "revision": self.recipe.revision,
            **self.result.to_json(),
            "cycle_ms": round(self.cycle_ms, 3),
        }


@dataclass(frozen=True)
class Alarm:
    code: Code
    message: str


@dataclass(frozen=True)
class ActiveRecipe:
    id: int = 0
    revision: int = 0
    deadline_s: float = 0.0


@dataclass(frozen=True)
class Status:
    """The whole station at one instant."""

    state: State
    recipe: ActiveRecipe
    alarm: Alarm | None
    heartbeat: int
    simulated: bool
    exposures_done: bool
    held: Answer | None  # the answer that waits for the PLC
    manual: str | None = None  # who has manual control


@dataclass(eq=False)
class Task:
    """An accepted request. Once `void` is set, nothing more may be done for it, and its pose may not be used."""

    request: Request
    accepted_s: float
    due_s: float
    void: threading.Event = field(default_factory=threading.Event)
    record_id: int | None = None

    def proceed(self) -> None:
        """Raise, if a halt, a fault or the deadline has ended the task."""
        if self.void.is_set():
            raise CommandError(Cause.HALTED, "The command was abandoned.")


def error(reason: Code, message: str) -> Result:
    return Result(Verdict.ERROR, reason, message)


def done(message: str = "") -> Result:
    return Result(Verdict.DONE, message=message)

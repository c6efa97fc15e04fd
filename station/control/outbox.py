"""The answer that waits for the PLC, and the life of its pose."""

import threading
from dataclasses import dataclass, replace

from station.control.codes import Cause
from station.control.messages import Answer, Task, error


@dataclass
class Outbox:
    """A part of the machine, used only under its lock."""

    changed: threading.Condition
    pose_ttl_s: float
    held: Answer | None = None
    posed: Task | None = None  # the request whose pose may still be used, even once it is acknowledged
    _pose_due_s: float = 0.0

    def put(self, answer: Answer, now_s: float) -> None:
        if answer.request.from_plc:
            self.held = answer
        if answer.request.from_plc and answer.result.target:
            self.posed, self._pose_due_s = answer.task, now_s + self.pose_ttl_s
        else:
            answer.task.void.set()

    def acknowledge(self, request_id: int) -> None:
        if self.held and self.held.request.request_id == request_id:
            self.held = None

    def clear(self) -> None:
        self.expire_pose("A newer request replaced the pose.")
        self.held = None

    def tick(self, now_s: float) -> None:
        if now_s >= self._pose_due_s:
            self.expire_pose(f"The pose was not taken within {self.pose_ttl_s:g} s.")

    def expire_pose(self, why: str) -> None:
        if self.posed:
            self.posed.void.set()
            self.posed = None
            if self.held:
                self.held = replace(self.held, result=error(Cause.EXPIRED, why))
            self.changed.notify_all()

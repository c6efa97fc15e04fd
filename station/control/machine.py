"""The state machine: which requests are taken, and how each is answered. It has no threads, devices or Modbus.

    starting --started--> ready <--halt, start--> halted       any state --fault--> error --reset--> as before
    ready, halted or error --accepted request--> busy --answer--> back
    halted --begin_manual--> halted, with a session --start, halt, reset, home, fault or silence--> no session

Every method is one step under one lock, and none of them waits for anything else.
"""

import threading
from collections.abc import Callable
from dataclasses import replace

from imaging.clock import SYSTEM_CLOCK, Clock
from station.control.admission import ENDING_MANUAL, EXPOSING, admit_manual, decide_at_once
from station.control.codes import Cause, Command, State, StationFault, raises_alarm
from station.control.messages import ActiveRecipe, Alarm, Answer, Request, Status, Task, error
from station.control.session import LEASE_S, Session
from station.pipeline.result import Code, Result

COMMAND_DEADLINE_S = 60.0  # for all but a cycle: loading a recipe, reconnecting devices, homing
HEARTBEAT_HZ = 10


class Machine:
    def __init__(self, pose_ttl_s: float = 10.0, simulated: bool = False, clock: Clock = SYSTEM_CLOCK) -> None:
        self.changed = threading.Condition()
        self.clock = clock
        self.listeners: list[Callable[[Answer | Alarm], None]] = []  # called inside a step, so they must not wait
        self.unsafe = False  # a halt or fault has not yet been followed by stopping the devices
        self.session: Session | None = None  # the latest, even once it has ended
        self._pose_ttl_s, self._simulated = pose_ttl_s, simulated
        self._started = self._halted = self._closed = self._exposures_done = False
        self._recipe = ActiveRecipe()
        self._alarm: Alarm | None = None
        self._pending: Task | None = None  # accepted and not yet answered
        self._running: Task | None = None  # in the worker's hands, even if answered already
        self._posed: Task | None = None  # the PLC's request whose pose may still be used
        self._pose_due_s = 0.0
        self._held: Answer | None = None
        self._alive_s, self._ticked_s = 0.0, clock.now_s()

    @property
    def status(self) -> Status:
        with self.changed:
            self.tick()
            beats = int(self._alive_s * HEARTBEAT_HZ)
            manual = self._manual.who if self._manual else None
            return Status(
                self._state, self._recipe, self._alarm, beats, self._simulated, self._exposures_done, self._held, manual
            )

    @property
    def working(self) -> bool:
        return self._running is not None

    @property
    def _manual(self) -> Session | None:
        return None if self.session is None or self.session.ended else self.session

    @property
    def _state(self) -> State:
        if not self._started:
            return State.STARTING
        if self._pending:
            return State.BUSY
        if self._alarm:
            return State.ERROR
        return State.HALTED if self._halted else State.READY

    # The ways in

    def submit(self, request: Request) -> bool:
        """Whether the request is accepted. If so it will be answered; if not it will never run."""
        with self.changed:
            busy = self._pending is not None and request.command != Command.HALT
            if not self._started or self._closed or busy:
                return False
            if request.command == Command.HALT:
                self._halt("The station was halted.")
            if request.command in ENDING_MANUAL:
                self.end_manual(f"The station was told to {Command(request.command).word}.")
            if request.from_plc:
                self._expire_pose("A newer request replaced the pose.")
                self._held = None
            if request.command in EXPOSING:
                self._exposures_done = False
            plain_cycle = request.command == Command.RUN and request.recipe_id in (0, self._recipe.id)
            now_s = self.clock.now_s()
            self._pending = Task(
                request, now_s, now_s + (self._recipe.deadline_s if plain_cycle else COMMAND_DEADLINE_S)
            )
            if result := decide_at_once(request.command, self._alarm, self._halted):
                self._answer(result)
            self.changed.notify_all()
            return True

    def begin_manual(self, who: str) -> Session:
        """The state stays `halted`, so a PLC is answered as ever. A person's second session replaces their first."""
        with self.changed:
            starting = self._pending and self._pending.request.command in ENDING_MANUAL
            halted = self._halted and self._started and not (self._closed or starting)
            admit_manual(who, self._manual.who if self._manual else None, self._alarm, halted)
            self.end_manual("Manual control was taken in another window.")
            self.session = Session(who, self.clock.now_s() + LEASE_S)
            return self.session

    def end_manual(self, why: str) -> None:
        with self.changed:
            if self._manual:
                self._manual.end(why)
                self.unsafe = True
                self.changed.notify_all()

    def acknowledge(self, request_id: int) -> None:
        with self.changed:
            if self._held and self._held.request.request_id == request_id:
                self._held = None

    def fault(self, code: Code, message: str) -> None:
        """Raise an alarm, and end the command in progress. The first cause stays until a reset."""
        with self.changed:
            if self._alarm is None:
                self._raise(Alarm(code, message))
                self._abandon(error(code, message))

    def tick(self) -> None:
        """Let time act: on deadlines, on the pose's life and on the heartbeat."""
        with self.changed:
            now_s = self.clock.now_s()
            if now_s >= self._pose_due_s:
                self._expire_pose(f"The pose was not taken within {self._pose_ttl_s:g} s.")
            if self._manual and now_s >= self._manual.due_s:
                self.end_manual("The web interface fell silent.")
            if any(task and now_s >= task.due_s for task in (self._pending, self._running)):
                message = "A command ran past its deadline. Reset the fault; if the heartbeat stays still, restart."
                self.fault(StationFault.WORKER_HUNG, message)
                if self._pending and now_s >= self._pending.due_s:
                    self._abandon(error(StationFault.WORKER_HUNG, message))
            else:
                self._alive_s += now_s - self._ticked_s
            self._ticked_s = now_s

    def started(self, recipe: ActiveRecipe) -> None:
        with self.changed:
            self._started, self._recipe = True, recipe

    def revise(self, recipe: ActiveRecipe) -> None:
        """Show a new revision of the active recipe, unless that would disturb a cycle or take a pose away."""
        with self.changed:
            if recipe.id == self._recipe.id and not (self._pending or self._posed):
                self._recipe = recipe

    def close(self) -> None:
        with self.changed:
            self._closed = True
            self._halt("The station is shutting down.")

    # The worker's side

    def take(self) -> Task | None:
        """The task to work on, if there is one. The worker hands it back through `finish`."""
        with self.changed:
            self._running = None if self.unsafe else self._pending
            if self._manual and not (self.unsafe or self._running):
                self._running = self._manual.take(self.clock.now_s())
            return self._running

    def activate(self, task: Task, recipe: ActiveRecipe) -> None:
        """Make the recipe that the task has loaded the active one. A cycle's own deadline starts here."""
        with self.changed:
            if task is self._pending:
                self._expire_pose("The recipe or the calibration changed.")
                self._recipe = recipe
                if task.request.command == Command.RUN:
                    task.due_s = self.clock.now_s() + recipe.deadline_s

    def exposed(self, task: Task) -> None:
        with self.changed:
            self._exposures_done |= task is self._pending

    def finish(self, task: Task, result: Result) -> None:
        """Publish the result, unless the task has been answered meanwhile."""
        with self.changed:
            self._running = None
            if task is self._pending:
                if result.reason and raises_alarm(result.reason):
                    if self._alarm is None or task.request.command == Command.RESET:
                        self._raise(Alarm(result.reason, result.message))
                elif task.request.command == Command.RESET and result.reason is None:
                    self._alarm = None
                elif task.request.command == Command.START and result.reason is None:
                    self._halted = False
                self._answer(result)
            self.changed.notify_all()

    # Parts of a step

    def _answer(self, result: Result) -> None:
        assert self._pending
        task, self._pending, now_s = self._pending, None, self.clock.now_s()
        answer = Answer(task, result, self._recipe, 1e3 * (now_s - task.accepted_s))
        self._exposures_done |= task.request.command in EXPOSING
        if task.request.from_plc:
            self._held = answer
        if task.request.from_plc and result.target:
            self._posed, self._pose_due_s = task, now_s + self._pose_ttl_s
        else:
            task.void.set()
        self._tell(answer)

    def _abandon(self, result: Result) -> None:
        if self._pending:
            self._answer(result)

    def _halt(self, why: str) -> None:
        self._halted = self.unsafe = True
        self.end_manual(why)
        self._expire_pose(why)
        self._abandon(error(Cause.HALTED, why))
        self.changed.notify_all()

    def _raise(self, alarm: Alarm) -> None:
        self._alarm, self.unsafe = alarm, True
        self.end_manual(alarm.message)
        self._expire_pose(alarm.message)
        self._tell(alarm)
        self.changed.notify_all()

    def _expire_pose(self, why: str) -> None:
        if self._posed:
            self._posed.void.set()
            self._posed = None
            if self._held:
                self._held = replace(self._held, result=error(Cause.EXPIRED, why))
            self.changed.notify_all()

    def _tell(self, news: Answer | Alarm) -> None:
        for listener in self.listeners:
            listener(news)

"""The state machine: which requests are taken, and how each is answered. It has no threads, devices or Modbus.

    starting --started--> ready <--halt, start--> halted       any state --fault--> error --reset--> as before
    ready, halted or error --accepted request--> busy --answer--> back
    halted --begin_manual--> halted, with a session --start, halt, reset, home, fault or silence--> no session

Every method is one step under one lock, and none of them waits for anything else.
"""

import logging
import threading
from collections.abc import Callable

from imaging.clock import SYSTEM_CLOCK, Clock
from station.control.codes import Cause, Command, StationFault
from station.control.messages import ActiveRecipe, Alarm, Answer, Request, Status, Task, error
from station.control.mode import ENDING_MANUAL, EXPOSING, Mode
from station.control.outbox import Outbox
from station.control.session import LEASE_S, Session
from station.pipeline.result import Code, Result

COMMAND_DEADLINE_S = 60.0  # for all but a cycle: loading a recipe, reconnecting devices, homing
HEARTBEAT_HZ = 10
log = logging.getLogger(__name__)


class Machine:
    def __init__(self, pose_ttl_s: float = 10.0, simulated: bool = False, clock: Clock = SYSTEM_CLOCK) -> None:
        self.changed, self.clock = threading.Condition(), clock
        self.listeners: list[Callable[[Answer | Alarm], None]] = []  # called inside a step, so they must not wait
        self.unsafe = False  # a halt or fault has not yet been followed by stopping the devices
        self.hung = False  # at the last tick, a command was past its deadline
        self.session: Session | None = None  # the latest, even once it has ended
        self._mode, self._outbox, self._recipe = Mode(), Outbox(self.changed, pose_ttl_s), ActiveRecipe()
        self._simulated, self._exposures_done = simulated, False
        self._pending: Task | None = None  # accepted and not yet answered
        self._running: Task | None = None  # in the worker's hands, even if answered already
        self._alive_s, self._ticked_s = 0.0, clock.now_s()

    @property
    def status(self) -> Status:
        with self.changed:
            self.tick()
            state, beats = self._mode.state(self._pending is not None), int(self._alive_s * HEARTBEAT_HZ)
            flags, manual = (self._simulated, self._exposures_done), self._manual.who if self._manual else None
            return Status(state, self._recipe, self._mode.alarm, beats, *flags, self._outbox.held, manual)

    @property
    def working(self) -> bool:
        return self._running is not None

    @property
    def _manual(self) -> Session | None:
        return None if self.session is None or self.session.ended else self.session

    # The ways in

    def submit(self, request: Request) -> bool:
        """Whether the request is accepted. If so it will be answered; if not it will never run."""
        with self.changed:
            if not self._mode.accepts(request.command, self._pending is not None):
                return False
            if request.command == Command.HALT:
                self._halt("The station was halted.")
            if request.command in ENDING_MANUAL:
                self.end_manual(f"The station was told to {Command(request.command).word}.")
            if request.from_plc:
                self._outbox.clear()
            self._exposures_done &= request.command not in EXPOSING
            plain_cycle = request.command == Command.RUN and request.recipe_id in (0, self._recipe.id)
            now_s, allowed_s = self.clock.now_s(), self._recipe.deadline_s if plain_cycle else COMMAND_DEADLINE_S
            self._pending = Task(request, now_s, now_s + allowed_s)
            if result := self._mode.answer_at_once(request.command):
                self._answer(result)
            self.changed.notify_all()
            return True

    def begin_manual(self, who: str) -> Session:
        """The state stays `halted`, so a PLC is answered as ever. A person's second session replaces their first."""
        with self.changed:
            command = self._pending.request.command if self._pending else None
            self._mode.admit_manual(who, self._manual.who if self._manual else None, command)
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
            self._outbox.acknowledge(request_id)

    def fault(self, code: Code, message: str) -> None:
        """Raise an alarm, and end the command in progress. The first cause stays until a reset."""
        with self.changed:
            if self._mode.alarm is None:
                self._raise(Alarm(code, message))
                self._answer(error(code, message))

    def tick(self) -> None:
        """Let time act: on deadlines, on the pose's life and on the heartbeat."""
        with self.changed:
            now_s = self.clock.now_s()
            self._outbox.tick(now_s)
            if self._manual and now_s >= self._manual.due_s:
                self.end_manual("The web interface fell silent.")
            self.hung = any(task and now_s >= task.due_s for task in (self._pending, self._running))
            if self.hung:
                message = "A command ran past its deadline. Reset the fault; if the heartbeat stays still, restart."
                self.fault(StationFault.WORKER_HUNG, message)
                if self._pending and now_s >= self._pending.due_s:
                    self._answer(error(StationFault.WORKER_HUNG, message))
            else:
                self._alive_s += now_s - self._ticked_s
            self._ticked_s = now_s

    def started(self, recipe: ActiveRecipe) -> None:
        with self.changed:
            self._mode.started, self._recipe = True, recipe

    def revise(self, recipe: ActiveRecipe) -> None:
        """Show a new revision of the active recipe, unless that would disturb a cycle or take a pose away."""
        with self.changed:
            if recipe.id == self._recipe.id and not (self._pending or self._outbox.posed):
                self._recipe = recipe

    def close(self) -> None:
        with self.changed:
            self._mode.closed = True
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
        """Make the recipe that the task has loaded the active one. After a change, a cycle's deadline starts here."""
        with self.changed:
            if task is self._pending:
                self._outbox.expire_pose("The recipe or the calibration changed.")
                if task.request.command == Command.RUN:
                    start_s = task.accepted_s if recipe.id == self._recipe.id else self.clock.now_s()
                    task.due_s = start_s + recipe.deadline_s
                self._recipe = recipe

    def exposed(self, task: Task) -> None:
        with self.changed:
            self._exposures_done |= task is self._pending

    def finish(self, task: Task, result: Result) -> None:
        """Publish the result, unless the task has been answered meanwhile."""
        with self.changed:
            self._running = None
            if task is self._pending:
                if alarm := self._mode.follow(task.request.command, result):
                    self._raise(alarm)
                self._answer(result)
            self.changed.notify_all()

    # Parts of a step

    def _answer(self, result: Result) -> None:
        """Answer the pending request, if there is one."""
        if task := self._pending:
            self._pending, now_s = None, self.clock.now_s()
            answer = Answer(task, result, self._recipe, 1e3 * (now_s - task.accepted_s))
            self._exposures_done |= task.request.command in EXPOSING
            self._outbox.put(answer, now_s)
            self._tell(answer)

    def _halt(self, why: str) -> None:
        self._mode.halted = True
        self._stop(why)
        self._answer(error(Cause.HALTED, why))

    def _raise(self, alarm: Alarm) -> None:
        self._mode.alarm = alarm
        self._stop(alarm.message)
        self._tell(alarm)

    def _stop(self, why: str) -> None:
        self.unsafe = True
        self.end_manual(why)
        self._outbox.expire_pose(why)
        self.changed.notify_all()

    def _tell(self, news: Answer | Alarm) -> None:
        for listener in self.listeners:
            try:
                listener(news)
            except Exception:  # it would leave the step half done, and end whichever thread took it
                log.exception("A listener failed.")

"""Whether the station is started, halted or in alarm, and what that lets it do."""

from dataclasses import dataclass

from station.control.codes import Cause, Command, State, raises_alarm
from station.control.messages import Alarm, done, error
from station.control.session import ManualError
from station.pipeline.result import Result

EXPOSING = (Command.RUN, Command.CALIBRATION_POINT)
ENDING_MANUAL = (Command.START, Command.RESET, Command.HOME)  # they need the devices


@dataclass
class Mode:
    """A part of the machine, used only under its lock."""

    started: bool = False
    closed: bool = False
    halted: bool = False
    alarm: Alarm | None = None

    def state(self, busy: bool) -> State:
        if not self.started:
            return State.STARTING
        if busy:
            return State.BUSY
        if self.alarm:
            return State.ERROR
        return State.HALTED if self.halted else State.READY

    def accepts(self, command: int, busy: bool) -> bool:
        return self.started and not self.closed and (not busy or command == Command.HALT)

    def answer_at_once(self, command: int) -> Result | None:
        """None if the command needs the worker."""
        if command not in list(Command):
            return error(Cause.UNKNOWN_COMMAND, f"There is no command {command}. They are 1 to {max(Command)}.")
        if self.alarm and command not in (Command.SELECT, Command.RESET, Command.HALT):
            return error(Cause.ALARM_ACTIVE, f"{self.alarm.message} Then reset the fault (command 3).")
        if self.halted and command in EXPOSING:
            return error(Cause.HALTED, "The station is halted. Start it (command 5).")
        # Start goes by way of the worker, so that it is not answered while an abandoned command still runs.
        return done() if command == Command.HALT else None

    def follow(self, command: int, result: Result) -> Alarm | None:
        """Take in what the worker made of a command. Returns an alarm that is to be raised."""
        if result.reason is None:
            self.alarm = None if command == Command.RESET else self.alarm
            self.halted &= command != Command.START
        elif raises_alarm(result.reason) and (self.alarm is None or command == Command.RESET):
            return Alarm(result.reason, result.message)
        return None

    def admit_manual(self, who: str, holder: str | None, pending_command: int | None) -> None:
        if self.alarm:
            raise ManualError("Manual control needs the fault reset, and the station halted.")
        if not (self.halted and self.started) or self.closed or pending_command in ENDING_MANUAL:
            raise ManualError("Manual control needs the station halted. Halt it first.")
        if holder not in (None, who):
            raise ManualError(f"{holder} has manual control. Ask them to end it, or halt again.")

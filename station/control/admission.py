"""What the state machine refuses or answers without the worker."""

from station.control.codes import Cause, Command
from station.control.messages import Alarm, done, error
from station.control.session import ManualError
from station.pipeline.result import Result

EXPOSING = (Command.RUN, Command.CALIBRATION_POINT)
ENDING_MANUAL = (Command.START, Command.RESET, Command.HOME)  # they need the devices


def decide_at_once(command: int, alarm: Alarm | None, halted: bool) -> Result | None:
    if command not in list(Command):
        return error(Cause.UNKNOWN_COMMAND, f"There is no command {command}. They are 1 to {max(Command)}.")
    if alarm and command not in (Command.SELECT, Command.RESET, Command.HALT):
        return error(Cause.ALARM_ACTIVE, f"{alarm.message} Then reset the fault (command 3).")
    if halted and command in EXPOSING:
        return error(Cause.HALTED, "The station is halted. Start it (command 5).")
    # Start goes by way of the worker, so that it is not answered while an abandoned command still runs.
    return done() if command == Command.HALT else None


def admit_manual(who: str, holder: str | None, alarm: Alarm | None, halted: bool) -> None:
    if alarm:
        raise ManualError("Manual control needs the fault reset, and the station halted.")
    if not halted:
        raise ManualError("Manual control needs the station halted. Halt it first.")
    if holder not in (None, who):
        raise ManualError(f"{holder} has manual control. Ask them to end it, or halt again.")

"""Puts what the controller does on record: every cycle, every alarm, and every command that changes something."""

from weakref import WeakKeyDictionary

from calibration import Calibration
from station.control.codes import Command
from station.control.library import Loaded
from station.control.machine import Machine
from station.control.messages import Alarm, Answer, Task
from station.pipeline.result import Result, Verdict
from station.records.provenance import describe
from station.records.recorder import Entry, Recorder
from station.records.revisions import STATION
from station.records.tape import Tape

_AUDITED = (Command.SELECT, Command.RESET, Command.HALT, Command.START, Command.HOME, Command.CALIBRATION_FINISH)


class Scribe:
    def __init__(self, machine: Machine, recorder: Recorder) -> None:
        self._machine, self._recorder, self._simulated = machine, recorder, machine.status.simulated
        self._entries: WeakKeyDictionary[Task, Entry] = WeakKeyDictionary()
        self._setups: WeakKeyDictionary[Loaded, tuple[Calibration | None, int]] = WeakKeyDictionary()
        self._recipe_id = 0
        machine.listeners.append(self._hear)

    def started(self, loaded: Loaded) -> None:
        self._recipe_id = loaded.revision.recipe_id
        self._setup_id(loaded)
        setup = describe(loaded.job, loaded.revision.digest, self._simulated).to_json()
        note = f"Source {setup['software']['source']}, calibration {(setup['calibration'] or 'none')[:12]}."
        self._recorder.note_change(STATION, "start-up", str(loaded.revision), note)

    def commit(self, task: Task, loaded: Loaded, result: Result, tape: Tape) -> None:
        """Return once the cycle's record is on disk, or raise a StationError."""
        entry = self._entry(task, loaded.revision.recipe_id, loaded.revision.number)
        entry.cycle_ms = 1e3 * (self._machine.clock.now_s() - task.accepted_s)
        self._recorder.commit(entry, self._setup_id(loaded), loaded.job.recipe, result, tape)
        task.record_id = entry.id

    def _setup_id(self, loaded: Loaded) -> int:
        calibration = loaded.job.calibration  # its first use may add to it
        if loaded not in self._setups or self._setups[loaded][0] is not calibration:
            setup = describe(loaded.job, loaded.revision.digest, self._simulated)
            self._setups[loaded] = calibration, self._recorder.enrol(setup)
        return self._setups[loaded][1]

    def _entry(self, task: Task, recipe_id: int, revision: int) -> Entry:
        return self._entries.setdefault(task, Entry(task.request.serial, task.request.request_id, recipe_id, revision))

    def _hear(self, news: Answer | Alarm) -> None:
        if isinstance(news, Alarm):
            self._recorder.note_alarm(news.code, news.message)
            return
        request, result = news.request, news.result
        reselected = request.command == Command.SELECT and news.recipe.id == self._recipe_id  # some PLCs do, each part
        if request.command == Command.RUN:
            entry = self._entry(news.task, news.recipe.id, news.recipe.revision)
            if result is not entry.decided:
                entry.cycle_ms = news.cycle_ms
                self._recorder.note_answer(entry, result)
        elif request.command in _AUDITED and result.verdict is Verdict.DONE and not reselected:
            who, subject = "PLC" if request.from_plc else request.who, f"recipe {news.recipe.id}"
            self._recorder.note_change(who, Command(request.command).word, subject, result.message)
        self._recipe_id = news.recipe.id

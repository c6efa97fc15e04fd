"""The soak itself: lay a part, break something, trigger, judge, mend, and go on."""

import time
from collections.abc import Generator, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from pathlib import Path

from imaging.clock import Deadline
from imaging.errors import StationError
from station.control.codes import Command, State
from station.pipeline.result import Verdict
from station.plc.registers import Reg
from station.records.reader import Records
from station.records.record import Images, Record
from station.soak import plan
from station.soak.computer import DISK_CAN_FILL
from station.soak.judge import Breach, Evidence, Promise, judge_command, judge_cycle
from station.soak.plan import Trouble, Turn
from station.soak.plc import PATIENCE_S, WatchfulPlc
from station.soak.remote import RemoteFloor
from station.soak.report import Report, Row
from station.soak.vitals import SAMPLE_EVERY, measure

UNKNOWN_RECIPE = 999


@dataclass
class Soak:
    data: Path
    seed: int
    deadline_s: float
    report: Report = field(default_factory=Report)
    _last_record: int = 0
    _record_count: int = 0

    def run(self, numbers: range) -> Generator[Row, None, None]:
        """A row for each cycle and each breach. It ends early if the station cannot be brought back."""
        with ExitStack() as parts:
            self._floor = parts.enter_context(RemoteFloor(self.data))
            self._plc = parts.enter_context(WatchfulPlc(self._floor.call("open", self.data, self.deadline_s)))
            self._records = parts.enter_context(Records(self.data))
            self._plc.request(Command.HOME)
            for number in numbers:
                turn = _possible(plan.turn(self.seed, number))
                breaches: list[Breach] = []
                stuck = False
                try:
                    yield self._cycle(turn, breaches)
                    breaches += self._audit() if number == numbers[-1] else ()
                except StationError as error:
                    breaches.append((Promise.LINE_RUNS, f"{error} The soak ends here."))
                    stuck = True
                yield from (self.report.breach(turn, breach, numbers.start) for breach in breaches)
                if stuck:
                    return

    def _cycle(self, turn: Turn, breaches: list[Breach]) -> Row:
        floor, change = self._floor, turn.troubles.get(Trouble.RECIPE_CHANGE)
        if change == "select":
            breaches += judge_command(self._plc.command(Command.SELECT, turn.recipe_id))
        if change == "unknown":
            breaches += judge_command(self._plc.command(Command.SELECT, UNKNOWN_RECIPE), Verdict.ERROR)
        floor.call("begin", turn)
        at_answer: list[Record] = []
        exchange = self._plc.cycle(
            turn, self.deadline_s, lambda: floor.call("let_expose"), lambda: at_answer.extend(self._new_records())
        )
        truth = floor.call("mend")
        if (
            not exchange.answer
            or exchange.answer[Reg.VERDICT] == Verdict.ERROR
            or Trouble.STALLED_STAGE in truth.struck
        ):
            for command in (Command.RESET, Command.HOME):
                breaches += judge_command(self._plc.command(command))
            floor.call("settle")
        evidence = Evidence(turn, exchange, truth, at_answer, records := self._new_records())
        self._last_record = max((record.id for record in records), default=self._last_record)
        self._record_count += len(records)
        breaches += judge_cycle(evidence)
        if (state := State(self._plc.read()[Reg.STATE])) is not State.READY:
            raise StationError(f"With everything mended, the station's state is {state.word}.")
        if self.report.warm and turn.number % SAMPLE_EVERY == 0:
            self.report.vitals.samples.append(measure(floor.process))
        return self.report.cycle(evidence)

    def _new_records(self) -> list[Record]:
        return self._records.following(self._last_record)

    def _audit(self) -> Iterator[Breach]:
        """Whether the records are all still there, and whole."""
        database = self._records.database
        if (count := self._records.count()) != self._record_count:
            yield Promise.NONE_LOST, f"{self._record_count} records were written, and {count} are there at the end."
        if (health := database.value("PRAGMA integrity_check")) != "ok":
            yield Promise.NONE_LOST, f"The database is damaged: {health}"
        patience, sql = Deadline.after(PATIENCE_S), "SELECT count(*) FROM cycles WHERE images = ?"
        while (pending := database.value(sql, [Images.PENDING])) and not patience.expired:
            time.sleep(0.1)  # the disk may have been full a moment ago
        if pending:
            yield Promise.NONE_LOST, f"{pending} records never say what became of their images."


def _possible(turn: Turn) -> Turn:
    troubles = {kind: way for kind, way in turn.troubles.items() if DISK_CAN_FILL or kind is not Trouble.FULL_DISK}
    return replace(turn, troubles=troubles)

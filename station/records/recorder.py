"""Writing records. Only the controller does, while it holds the data folder."""

import json
import logging
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from typing import Self

from imaging.errors import StationError
from recipes.schema import Recipe
from station.pipeline.result import Code, PoseSource, Result, Verdict
from station.records.archivist import Archivist, Parcel
from station.records.changes import Changes
from station.records.crops import cut_crops
from station.records.database import Database
from station.records.folder import DataFolder
from station.records.record import Images, Setup, Take
from station.records.retention import Retention
from station.records.schema import RECORDS
from station.records.settings import RecordSettings
from station.records.tape import Tape
from station.records.times import now_us

MAX_ERRANDS = 1000
log = logging.getLogger(__name__)


@dataclass(eq=False)
class Entry:
    """One request's record. The worker writes what it decided; a halt or a fault may answer in its place."""

    serial: str
    request_id: int | None
    recipe_id: int
    revision: int
    time_us: int = field(default_factory=now_us)
    cycle_ms: float = 0.0
    id: int | None = None
    decided: Result | None = None
    answered: Result | None = None
    takes: tuple[Take, ...] = ()


class Recorder:
    def __init__(self, folder: DataFolder, settings: RecordSettings) -> None:
        self.folder, self._settings = folder, settings
        self._turn = threading.Lock()
        self._errands = threading.Semaphore(MAX_ERRANDS)

    def __enter__(self) -> Self:
        with ExitStack() as parts:
            parts.enter_context(self.folder.claimed())
            self.changes = parts.enter_context(Changes(self.folder))
            self.database = parts.enter_context(Database(self.folder.records, RECORDS, write=True))
            # The archivist's own connections. What a power cut takes of its writes, the next start works out again.
            unhurried = parts.enter_context(Database(self.folder.records, RECORDS, write=True))
            unhurried.rows("PRAGMA synchronous = NORMAL")
            for database in (self.database, unhurried):
                database.rows("PRAGMA wal_autocheckpoint = 0")  # the archivist does it, off the cycle's path
            retention = Retention(unhurried, self._turn, parts.enter_context(Changes(self.folder)), self._settings)
            retention.take_over()
            self.archivist = Archivist(retention)
            self.archivist.start()
            parts.callback(self.archivist.close)
            self._clerk = parts.enter_context(ThreadPoolExecutor(1, "clerk"))
            self._parts = parts.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._parts.close()

    def enrol(self, setup: Setup) -> int:
        """The number by which cycles name a setup."""
        row = {**vars(setup), "models": json.dumps(setup.models), "software": json.dumps(setup.software)}
        with self._turn:
            return self.database.intern("setups", row)

    def commit(self, entry: Entry, setup_id: int, recipe: Recipe, result: Result, tape: Tape) -> None:
        """Return once the record is on disk, or raise. Its images follow."""
        images = Images.NONE if not tape.frames else Images.SHED_SLOW_DISK if self.archivist.swamped else Images.PENDING
        with self._turn:
            with self.database.transaction():
                routine = _is_routine(recipe, entry.answered or result)
                state = {"setup_id": setup_id, "images": images, "routine": routine, "frame_count": len(tape.frames)}
                record_id = self._write(entry, result, tuple(tape.takes), **state)
                if routine and self._settings.sample_every and record_id % self._settings.sample_every == 0:
                    routine = False
                    self.database.rows("UPDATE cycles SET routine = 0 WHERE id = ?", [record_id])
            entry.id, entry.decided, entry.takes = record_id, result, tuple(tape.takes)
        if images is Images.PENDING:
            self.archivist.post(Parcel(record_id, list(tape.frames), cut_crops(recipe, result, tape), routine))

    # These three never wait, and never raise.

    def note_answer(self, entry: Entry, result: Result) -> None:
        """The station gave this error without the worker, or in place of what the worker decided."""

        def write() -> None:
            with self._turn:
                entry.answered = result
                state = {} if entry.id else {"images": Images.NONE, "frame_count": 0}
                with self.database.transaction():
                    record_id = self._write(entry, entry.decided, entry.takes, routine=False, **state)
                entry.id = record_id

        self._later(write)

    def note_alarm(self, code: Code, message: str) -> None:
        row = {"time_us": now_us(), "code": int(code), "name": code.word, "message": message}

        def write() -> None:
            with self._turn:
                self.database.put("alarms", **row)

        self._later(write)

    def note_change(self, who: str, action: str, subject: str = "", note: str = "") -> None:
        time_us = now_us()
        self._later(lambda: self.changes.note(who, action, subject, note, time_us))

    def await_written(self, timeout_s: float = 60.0) -> None:
        """Return once all that was handed in so far is on disk."""
        self._clerk.submit(lambda: None).result(timeout_s)
        self.archivist.await_written(timeout_s)

    def _write(self, entry: Entry, decided: Result | None, takes: tuple[Take, ...], **state: object) -> int:
        result = entry.answered or decided
        assert result
        answer = result.to_json()
        outcome = {"recipe_id": entry.recipe_id, "revision": entry.revision}
        outcome |= {key: answer[key] for key in ("verdict", "reason", "pose_source")}
        record_id = self.database.put(
            "cycles",
            id=entry.id,
            time_us=entry.time_us,
            serial=entry.serial,
            request_id=entry.request_id,
            outcome_id=self.database.intern("outcomes", outcome),
            score=result.score,
            ms=answer["ms"] or None,
            cycle_ms=round(entry.cycle_ms, 3),
            **state,
        )
        self.database.put(
            "details",
            id=record_id,
            result=_compact(answer),
            overridden=_compact(decided.to_json()) if decided and decided is not result else None,
            takes=_compact([vars(take) for take in takes]),
        )
        return record_id

    def _later(self, write: Callable[[], object]) -> None:
        def errand() -> None:
            try:
                write()
            except StationError as error:
                log.warning("A note for the records was lost. %s", error)
            finally:
                self._errands.release()

        if self._errands.acquire(blocking=False):
            with suppress(RuntimeError):  # closed, while a hung command is still being answered for
                self._clerk.submit(errand)


def _is_routine(recipe: Recipe, result: Result) -> bool:
    """A pass that needed no more than the recipe always does."""
    always_fused = recipe.locate is not None and recipe.locate.recovery.always_fuse and len(result.steps) == 1
    return result.verdict is Verdict.PASS and (result.pose_source in (PoseSource.DIRECT, None) or always_fused)


def _compact(value: object) -> str:
    return json.dumps(value, separators=(",", ":"))

"""Reading records, from any process, while the station runs. No read holds the database for longer than a page."""

import json
import sqlite3
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any, Literal, Self

from imaging.errors import InputError, StationError
from station.records.changes import Changes
from station.records.database import Database
from station.records.folder import DataFolder
from station.records.query import EVERYTHING, Filter
from station.records.record import Images, Json, Record, Setup, Take
from station.records.schema import RECORDS
from station.records.times import to_text

PAGE = 500


class Records:
    def __init__(self, data: Path) -> None:
        self.folder = DataFolder(data)
        self.database = Database(self.folder.records, RECORDS, write=False)
        try:
            self.changes = Changes(self.folder, write=False)
        except StationError:
            self.database.close()
            raise
        self._setup = lru_cache(64)(self._read_setup)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.database.close()
        self.changes.close()

    def get(self, record_id: int) -> Record:
        if not (found := self.page(Filter(ids=(record_id,)))):
            raise InputError(f"There is no record {record_id} in {self.folder.path}. It may have expired.")
        return found[0]

    def page(
        self, only: Filter = EVERYTHING, size: int = 50, after: Record | None = None, *, newest_first: bool = True
    ) -> list[Record]:
        """Give the last record of a page as `after` to get the next."""
        selection, values, order = self._beyond(only, after, newest_first)
        rows = self.database.rows(
            f"""SELECT c.*, o.recipe_id, o.revision, d.result, d.overridden, d.takes
            FROM cycles c NOT INDEXED JOIN outcomes o ON o.id = c.outcome_id JOIN details d ON d.id = c.id
            WHERE c.id IN (SELECT c.id {selection} {order} LIMIT ?) {order}""",
            [*values, size],
        )
        pinned = self.changes.pinned_among([row["id"] for row in rows])
        return [self._record(row, row["id"] in pinned) for row in rows]

    def _beyond(self, only: Filter, after: Record | None, newest_first: bool) -> tuple[str, list[Any], str]:
        beyond, way = ("<", "DESC") if newest_first else (">", "ASC")
        if only == EVERYTHING:  # by number, so that the latest parts stay on top when the clock is set back
            where = f"WHERE c.id {beyond} {after.id:d}" if after else ""
            return f"FROM cycles c {where}", [], f"ORDER BY c.id {way}"
        if after:  # as bounds of the filter, which the index can seek to
            only = only.within(until_us=after.time_us + 1) if newest_first else only.within(since_us=after.time_us)
        selection, values = only.selection(self.database, self.changes)
        if after:
            selection += f" AND (c.time_us != ? OR c.id {beyond} ?)"
            values += [after.time_us, after.id]
        return selection, values, f"ORDER BY c.time_us {way}, c.id {way}"

    def following(self, record_id: int, only: Filter = EVERYTHING, size: int = 50) -> list[Record]:
        """In the order of their numbers, so that whoever polls misses none, even if the clock is set back."""
        rows = self.select("c.id", replace(only, after_id=record_id), f"ORDER BY c.id LIMIT {size:d}")
        found = self.page(Filter(ids=tuple(row[0] for row in rows)), size) if rows else []
        return sorted(found, key=lambda record: record.id)

    def each(self, only: Filter = EVERYTHING) -> Iterator[Record]:
        """Oldest first, and none newer than the newest at the start, so that it ends while the line runs."""
        only = only.within(until_us=(self.database.value("SELECT max(time_us) FROM cycles") or 0) + 1)
        page: list[Record] = []
        while page := self.page(only, PAGE, page[-1] if page else None, newest_first=False):
            yield from page

    def count(self, only: Filter = EVERYTHING) -> int:
        return int(self.select("count(*)", only)[0][0])

    def select(self, columns: str, only: Filter, rest: str = "") -> list[sqlite3.Row]:
        """SQL of the caller's own on the chosen rows of `cycles c`."""
        selection, values = only.selection(self.database, self.changes)
        return self.database.rows(f"SELECT {columns} {selection} {rest}", values)

    def log(self, table: Literal["alarms", "audit"], only: Filter = EVERYTHING, size: int = 100) -> list[Json]:
        """The newest alarms or changes within the filter's times, newest first."""
        rows = (self.database if table == "alarms" else self.changes).rows(
            f"SELECT * FROM {table} WHERE time_us >= ? AND time_us < ? ORDER BY time_us DESC, id DESC LIMIT ?",
            [only.since_us or 0, 2**62 if only.until_us is None else only.until_us, size],
        )
        entries: list[dict[str, Any]] = [dict(row) for row in rows]
        return [{"time": to_text(entry.pop("time_us")), **entry} for entry in entries]

    def reasons(self) -> list[str]:
        """All that any cycle was given."""
        return [row[0] for row in self.database.rows("SELECT DISTINCT reason FROM outcomes WHERE reason NOT NULL")]

    def last_calibration(self) -> str | None:
        """The JSON of the one that the newest cycle ran with."""
        newest = "SELECT setup_id FROM cycles WHERE setup_id NOT NULL ORDER BY id DESC LIMIT 1"
        calibration: str | None = self.database.value(f"SELECT calibration FROM setups WHERE id = ({newest})")
        return calibration

    def pin(self, record_id: int, who: str, note: str = "", *, pinned: bool = True) -> Record:
        """Keep a record, and the images that it still has, whatever their age. Or let it go again."""
        with Changes(self.folder) as changes, changes.pins_held():
            record = self.get(record_id)
            sql = "INSERT OR IGNORE INTO pins VALUES (?)" if pinned else "DELETE FROM pins WHERE id = ?"
            changes.rows(sql, [record_id])
            changes.note(who, "pin" if pinned else "unpin", f"record {record_id}", note)
        return replace(record, pinned=pinned)

    def _record(self, row: sqlite3.Row, pinned: bool) -> Record:
        return Record(
            *(row[key] for key in ("id", "time_us", "serial", "request_id", "recipe_id", "revision", "cycle_ms")),
            result=json.loads(row["result"]),
            overridden=row["overridden"] and json.loads(row["overridden"]),
            takes=tuple(Take(**take) for take in json.loads(row["takes"])),
            setup=row["setup_id"] and self._setup(row["setup_id"]),
            images=Images(row["images"]),
            has_crops=row["crop_bytes"] > 0,
            pinned=pinned,
        )  # type: ignore[misc]

    def _read_setup(self, setup_id: int) -> Setup:
        row = self.database.rows("SELECT * FROM setups WHERE id = ?", [setup_id])[0]
        models, software = json.loads(row["models"]), json.loads(row["software"])
        return Setup(row["recipe_digest"], row["calibration"], models, software, bool(row["simulated"]))

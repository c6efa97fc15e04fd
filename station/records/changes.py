"""What people decided: the audit trail, pins and reviews. Any process may write here."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from station.records.database import AMONG, Database
from station.records.folder import DataFolder
from station.records.schema import CHANGES
from station.records.times import now_us


class Changes(Database):
    def __init__(self, folder: DataFolder, *, write: bool = True) -> None:
        if not write and _outdated(folder.changes):  # a reader may update it, as it needs no running station
            Changes(folder).close()
        super().__init__(folder.changes, CHANGES, write=write)
        self.folder = folder

    def note(self, who: str, action: str, subject: str = "", note: str = "", time_us: int | None = None) -> None:
        self.put("audit", time_us=time_us or now_us(), who=who, action=action, subject=subject, note=note)

    def pins(self) -> str:
        """As a JSON array, which SQL reads with json_each."""
        return str(self.value("SELECT json_group_array(id) FROM pins"))

    def reviewed(self, decision: str | None = None) -> str:
        """The records whose latest review says so, or that have any, as a JSON array."""
        latest = "SELECT record_id, decision, max(id) FROM reviews GROUP BY record_id"
        sql = f"SELECT json_group_array(record_id) FROM ({latest}) WHERE decision = coalesce(?, decision)"
        return str(self.value(sql, [decision]))

    def pinned_among(self, record_ids: list[int]) -> set[int]:
        sql = f"SELECT id FROM pins WHERE id {AMONG}"
        return {row[0] for row in self.rows(sql, [json.dumps(record_ids)])}

    @contextmanager
    def pins_held(self) -> Iterator[str]:
        """The pins, which cannot change meanwhile. Whatever deletes does so in here."""
        with self.transaction():
            yield self.pins()


def _outdated(path: Path) -> bool:
    if path.is_file():
        with suppress(sqlite3.Error), closing(sqlite3.connect(path)) as connection:  # opening it says what is wrong
            return bool(0 < connection.execute("PRAGMA user_version").fetchone()[0] < len(CHANGES))
    return False

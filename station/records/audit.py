"""Reading the audit trail, a page at a time."""

from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from station.records.changes import Changes


class Entry(NamedTuple):
    id: int
    time_us: int
    who: str
    action: str
    subject: str
    note: str


@dataclass(frozen=True)
class Search:
    """An entry has to meet every part that is given."""

    since_us: int | None = None
    until_us: int | None = None  # exclusive
    who: str | None = None
    action: str | None = None
    text: str | None = None  # anywhere in the subject or the note


def entries(changes: Changes, only: Search, size: int, before: Entry | None = None) -> list[Entry]:
    """Newest first. A page starts after the last one's end, so entries that arrive meanwhile shift nothing."""
    tests: list[tuple[str, Any]] = [
        ("time_us >= ?", only.since_us),
        ("time_us < ?", only.until_us),
        ("who = ?", only.who),
        ("action = ?", only.action),
        ("instr(lower(subject || char(10) || note), lower(?))", only.text),
    ]
    where = " AND ".join(test for test, value in tests if value is not None) or "1"
    end = (before.time_us, before.id) if before else (2**62, 0)
    sql = f"SELECT * FROM audit WHERE {where} AND (time_us, id) < (?, ?) ORDER BY time_us DESC, id DESC LIMIT ?"
    return [Entry(*row) for row in changes.rows(sql, [*(value for _, value in tests if value is not None), *end, size])]


def choices(changes: Changes, column: Literal["who", "action"], most: int = 1000) -> list[str]:
    return [row[0] for row in changes.rows(f"SELECT DISTINCT {column} FROM audit ORDER BY 1 LIMIT ?", [most])]

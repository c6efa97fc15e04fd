"""Which records are meant."""

import json
from dataclasses import dataclass, replace
from typing import Any, Literal, Self

from station.records.changes import Changes
from station.records.database import AMONG, Database


@dataclass(frozen=True)
class Filter:
    """A record has to meet every part that is given."""

    since_us: int | None = None
    until_us: int | None = None  # exclusive
    serial: str | None = None
    recipe_id: int | None = None
    revision: int | None = None
    verdicts: tuple[str, ...] = ()
    reason: str | None = None
    pose_source: str | None = None
    pinned: bool = False
    with_frames: bool = False
    ids: tuple[int, ...] = ()
    but_reasons: tuple[str, ...] = ()
    after_id: int | None = None
    review: Literal["confirmed", "overruled", "open"] | None = None  # an open record has had none

    def within(self, since_us: int | None = None, until_us: int | None = None) -> Self:
        """With those bounds as well as its own."""
        return replace(
            self,
            since_us=max((us for us in (self.since_us, since_us) if us is not None), default=None),
            until_us=min((us for us in (self.until_us, until_us) if us is not None), default=None),
        )

    def selection(self, records: Database, changes: Changes) -> tuple[str, list[Any]]:
        """`FROM ... WHERE ...` on `cycles c`, and its values.

        It names the index: with no statistics, SQLite may walk a million rows in time order to find nothing.
        """
        outcomes = self._outcomes(records)
        ids = json.dumps(self.ids) if self.ids else None
        pins = changes.pins() if self.pinned else None
        rows = "frames" if self.with_frames else "cycles"
        reviewed = changes.reviewed(self.review) if self.review and self.review != "open" else None
        if ids or pins or reviewed or (self.after_id is not None and self.serial is None):
            index = "NOT INDEXED"  # by id
        elif outcomes is None:
            index = "INDEXED BY cycles_by_time"
        else:
            index = f"INDEXED BY {rows}_by_{'outcome' if self.serial is None else 'serial'}"
        tests = [
            ("c.time_us >= ?", self.since_us),
            ("c.time_us < ?", self.until_us),
            ("c.serial = ?", self.serial),
            (f"c.outcome_id {AMONG}", outcomes),
            (f"c.id {AMONG}", ids),
            (f"c.id {AMONG}", pins),
            (f"c.id {AMONG}", reviewed),
            (f"c.id NOT {AMONG}", changes.reviewed() if self.review == "open" else None),
            ("c.id > ?", self.after_id),
        ]
        where, values = _all_given(tests)
        return f"FROM cycles c {index} WHERE {where}" + " AND c.frame_bytes > 0" * self.with_frames, values

    def _outcomes(self, records: Database) -> str | None:
        tests = [(f"{key} = ?", getattr(self, key)) for key in ("recipe_id", "revision", "reason", "pose_source")]
        verdicts = json.dumps(self.verdicts) if self.verdicts else None
        others = json.dumps(self.but_reasons) if self.but_reasons else None
        where, values = _all_given(
            [*tests, (f"verdict {AMONG}", verdicts), (f"ifnull(reason, '') NOT {AMONG}", others)]
        )
        if not values and not self.with_frames and self.serial is None:
            return None
        return str(records.value(f"SELECT json_group_array(id) FROM outcomes WHERE {where}", values))


def _all_given(tests: list[tuple[str, Any]]) -> tuple[str, list[Any]]:
    given = [(test, value) for test, value in tests if value is not None]
    return " AND ".join(test for test, _ in given) or "1", [value for _, value in given]


EVERYTHING = Filter()

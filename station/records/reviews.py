"""What people made of a reject. A review stands beside the station's verdict, which never changes."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

from imaging.errors import InputError
from station.records.changes import Changes
from station.records.database import AMONG
from station.records.reader import Records
from station.records.record import Json, Record
from station.records.times import now_us, to_text

MAX_NOTE = 500


class Decision(StrEnum):
    CONFIRMED = "confirmed"
    OVERRULED = "overruled"


@dataclass(frozen=True)
class Review:
    time_us: int
    who: str
    decision: Decision
    note: str

    def to_json(self) -> Json:
        return {"decision": self.decision.value, "who": self.who, "time": to_text(self.time_us), "note": self.note}


def review(changes: Changes, record: Record, decision: Decision, who: str, note: str = "") -> None:
    """Earlier reviews stay. An overruled record is pinned, as its frames are the evidence."""
    note, verdict = note.strip(), record.result["verdict"]
    if verdict == "pass":
        raise InputError("Only a reject can be confirmed or overruled.")
    if decision is Decision.OVERRULED and not note:
        raise InputError("Say why the verdict is overruled.")
    if len(note) > MAX_NOTE:
        raise InputError(f"A note has at most {MAX_NOTE} characters.")
    with changes.transaction():
        changes.put("reviews", record_id=record.id, time_us=now_us(), who=who, decision=decision.value, note=note)
        if decision is Decision.OVERRULED:
            changes.rows("INSERT OR IGNORE INTO pins VALUES (?)", [record.id])
        action = "confirm" if decision is Decision.CONFIRMED else "overrule"
        changes.note(who, action, f"record {record.id}", f"The verdict was {verdict}. {note}".strip())


def reviews_of(changes: Changes, record_ids: Sequence[int]) -> dict[int, list[Review]]:
    """Oldest first, so that the last stands."""
    found: dict[int, list[Review]] = {}
    sql = f"SELECT * FROM reviews WHERE record_id {AMONG} ORDER BY id"
    for row in changes.rows(sql, [json.dumps(list(record_ids))]):
        made = Review(row["time_us"], row["who"], Decision(row["decision"]), row["note"])
        found.setdefault(row["record_id"], []).append(made)
    return found


def with_reviews(records: Records, page: Sequence[Record]) -> list[Json]:
    reviews = reviews_of(records.changes, [record.id for record in page])
    return [{**r.to_json(), "review": reviews[r.id][-1].to_json() if r.id in reviews else None} for r in page]

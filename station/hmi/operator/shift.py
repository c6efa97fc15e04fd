"""The counts and the recent rejects, from the records, so that they outlast any restart."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, time, timedelta

from station.hmi.wording import REJECTS
from station.link.client import Json
from station.records.query import Filter
from station.records.reader import Records
from station.records.record import Record
from station.records.reviews import Decision, reviews_of
from station.records.stats import counts

STRIP = 5
_NEVER_SEEN = ("halted", "alarm_active")  # a PLC that goes on asking would fill the strip with these


def shift_start(starts: Sequence[time], now: datetime) -> datetime:
    days = now.date(), now.date() - timedelta(days=1)
    moments = (datetime.combine(day, start, tzinfo=None) for day in days for start in starts)
    return max(moment for moment in moments if moment <= now)


@dataclass(frozen=True)
class Shift:
    start: datetime
    counts: Json
    rejects: tuple[tuple[Record, Decision | None], ...]

    @classmethod
    def read(cls, records: Records, starts: Sequence[time], recipe_id: int) -> "Shift":
        # Both have an end, or records from a clock that was set ahead would stay on the screen until their day came.
        start = shift_start(starts, now := datetime.now())
        since_us, now_us, end_us = (round(each.timestamp() * 1e6) for each in (start, now, start + timedelta(days=1)))
        rejects = records.page(Filter(until_us=now_us + 1, verdicts=REJECTS, but_reasons=_NEVER_SEEN), STRIP)
        reviews = reviews_of(records.changes, [record.id for record in rejects])
        return cls(
            start,
            counts(records, Filter(since_us, max(end_us, now_us + 1), recipe_id=recipe_id)),
            tuple((record, reviews[record.id][-1].decision if record.id in reviews else None) for record in rejects),
        )

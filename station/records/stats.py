"""Yield, reasons, recoveries, cycle times and score drift. SQLite does the counting, so memory stays flat."""

import bisect
import itertools
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime, timedelta
from enum import StrEnum

from station.records.query import Filter
from station.records.reader import Records
from station.records.record import Json

PERCENTILES = (50, 95, 99, 100)
DRIFT_WINDOW = 500  # direct passes, at each end of the period


class Grouping(StrEnum):
    RECIPE = "recipe"
    REVISION = "revision"
    DAY = "day"
    HOUR = "hour"


def summaries(records: Records, only: Filter, by: Grouping = Grouping.RECIPE) -> Iterator[Json]:
    """One for each recipe, as their scores and times do not compare; within it, one for each revision or period."""
    pairs = records.database.rows("SELECT DISTINCT recipe_id, revision FROM outcomes ORDER BY 1, 2")
    for recipe_id, revision in dict.fromkeys((r, n if by is Grouping.REVISION else only.revision) for r, n in pairs):
        if only.recipe_id in (None, recipe_id) and only.revision in (None, revision):
            for period, part in _periods(records, replace(only, recipe_id=recipe_id, revision=revision), by):
                yield {"recipe_id": recipe_id, "revision": revision, "period": period, **summarise(records, part)}


def _periods(records: Records, only: Filter, by: Grouping) -> Iterator[tuple[str | None, Filter]]:
    """Those that have records."""
    while first := records.page(only, 1, newest_first=False):
        if by not in (Grouping.DAY, Grouping.HOUR):
            yield None, only
            return
        start = datetime.fromtimestamp(first[0].time_us // 10**6).replace(minute=0, second=0)
        if by is Grouping.DAY:
            label, end_s = f"{start:%Y-%m-%d}", (start.replace(hour=0) + timedelta(days=1)).timestamp()
        else:
            label, end_s = f"{start:%Y-%m-%d %H:00}", start.timestamp() + 3600
        end_us = round(end_s) * 10**6
        yield label, only.within(until_us=end_us)
        only = replace(only, since_us=end_us)


def summarise(records: Records, only: Filter) -> Json:
    return {
        **counts(records, only),
        **_percentiles(records, only, "ms"),
        **_percentiles(records, only, "cycle_ms"),
        **_drift(records, only),
    }


def counts(records: Records, only: Filter) -> Json:
    """From an index alone, if the filter names a recipe."""
    outcomes = {row["id"]: row for row in records.database.rows("SELECT * FROM outcomes")}
    tallies: dict[str, Counter[str]] = {"verdict": Counter(), "reason": Counter(), "pose_source": Counter()}
    for outcome_id, count in records.select("c.outcome_id, count(*)", only, "GROUP BY c.outcome_id"):
        for key, tally in tallies.items():
            if outcome_id in outcomes and outcomes[outcome_id][key]:
                tally[outcomes[outcome_id][key]] += count
    verdicts, sources = tallies["verdict"], tallies["pose_source"]
    return {
        "cycles": verdicts.total(),
        "yield": _share(verdicts["pass"], verdicts.total()),
        "recovery_share": _share(sources.total() - sources["direct"], sources.total()),
        **{f"{key}s": dict(tally.most_common()) for key, tally in tallies.items()},
    }


def _share(part: int, whole: int) -> float | None:
    return part / whole if whole else None


def _percentiles(records: Records, only: Filter, column: str) -> Json:
    """By nearest rank, to 0.1 ms, of the cycles that reached the pipeline."""
    bins = records.select(f"CAST(10 * c.{column} + 0.5 AS INTEGER), count(*)", only, "AND c.ms NOT NULL GROUP BY 1")
    ranks = list(itertools.accumulate(count for _, count in bins))
    return {
        f"{column}_{'max' if p == 100 else f'p{p}'}": bins[bisect.bisect_left(ranks, p * ranks[-1] / 100)][0] / 10
        if bins
        else None
        for p in PERCENTILES
    }


def _drift(records: Records, only: Filter) -> Json:
    """Of direct poses alone: a recovery's score is another measure."""
    direct = replace(only, pose_source="direct")
    count = records.count(direct) if only.pose_source in (None, "direct") else 0
    if not count:
        return {"score_first": None, "score_last": None, "score_drift": None}
    window = max(1, min(DRIFT_WINDOW, count // 2))
    first, last = (
        sum(row[0] for row in records.select("c.score", direct, f"ORDER BY c.time_us {way} LIMIT {window}")) / window
        for way in ("ASC", "DESC")
    )
    return {"score_first": first, "score_last": last, "score_drift": last - first if count > 1 else None}

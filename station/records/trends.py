"""A recipe's figures step by step through a period. Counts are exact; scores and times of a full step are sampled."""

import itertools
import random
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from station.records.query import Filter
from station.records.reader import Records
from station.records.record import Json
from station.records.stats import counts

SAMPLE = 1000


@dataclass(frozen=True)
class Step:
    start_us: int
    counts: Json  # as `stats.counts` gives them
    score: tuple[float, float] | None  # of direct poses: the median, and the 5th percentile
    cycle_ms: tuple[float, float] | None  # the median, and the 99th percentile


def trend(records: Records, recipe_id: int, edges_us: Sequence[int]) -> list[Step]:
    steps = []
    for start_us, end_us in itertools.pairwise(edges_us):
        only = Filter(start_us, end_us, recipe_id=recipe_id)
        counted = counts(records, only)
        rows = _sample(records, only, counted["cycles"]) if counted["cycles"] else []
        scores = [score for score, _ in rows if score is not None]
        times_ms = [ms for _, ms in rows if ms is not None]
        steps.append(Step(start_us, counted, _ranks(scores, 5), _ranks(times_ms, 99)))
    return steps


def total(steps: Sequence[Step], key: str) -> Counter[str]:
    """Of "verdicts", "reasons" or "pose_sources"."""
    return sum((Counter(step.counts[key]) for step in steps), Counter())


def _sample(records: Records, only: Filter, count: int) -> list[tuple[float | None, float | None]]:
    direct = "SELECT id FROM outcomes WHERE pose_source = 'direct'"
    columns = f"iif(c.outcome_id IN ({direct}), c.score, NULL), iif(c.ms NOT NULL, c.cycle_ms, NULL)"
    if count > SAMPLE:
        anyone = Filter(only.since_us, only.until_us)
        ends = [row[0] for way in ("ASC", "DESC") for row in records.select("c.id", anyone, _first_by_time(way))]
        ids = range(min(ends, default=0), max(ends, default=0) + 1)
        # At random, as every nth could fall in step with a line that mixes products.
        chosen = random.Random(only.since_us).sample(ids, min(len(ids), SAMPLE * len(ids) // count, 20 * SAMPLE))
        only = replace(only, ids=tuple(sorted(chosen)))
    return [(score, ms) for score, ms in records.select(columns, only)]


def _first_by_time(way: str) -> str:
    return f"ORDER BY c.time_us {way} LIMIT 1"


def _ranks(values: list[float], percent: int) -> tuple[float, float] | None:
    if not values:
        return None
    median, other = np.percentile(values, (50, percent), method="inverted_cdf")
    return float(median), float(other)

"""The table's rows. Each is a function of the `Inputs`, which gives our figure, or ours and the peer's."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum

from benchmarks.timing import STATION, median_ms, run_command
from benchmarks.wide.inputs import Inputs

FEATURES = (
    *("start-up", "teach", "find", "locate", "recovery", "restoration", "fusion", "detection", "classifier"),
    *("gauges", "calibration", "data sets", "evaluation", "synthesis", "records", "export", "replay"),
)
PATIENCE_S = 0.5

Measure = Callable[[Inputs], float | tuple[float, float]]


class Way(StrEnum):
    """In the order in which they are timed: a station runs for the last two alone."""

    PYTHON = "Python"
    COMMAND = "command"
    MODBUS = "Modbus"
    HMI = "HMI"


@dataclass(frozen=True)
class Row:
    feature: str
    way: Way
    job: str  # with a usual count in it, that count is what grows; else the frame does
    peer: str | None
    measure: Measure


ROWS: list[Row] = []


def row(feature: str, way: Way, job: str, peer: str | None = None) -> Callable[[Measure], Measure]:
    def add(measure: Measure) -> Measure:
        ROWS.append(Row(feature, way, job, peer, measure))
        return measure

    return add


def typical_ms(work: Callable[[], object]) -> float:
    return median_ms(work, 9, PATIENCE_S)


def command_ms(*words: object) -> float:
    return 1e3 * run_command(STATION, *words).seconds

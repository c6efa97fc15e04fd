"""What differs between a record's result and its replay."""

import json
import math
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from enum import StrEnum

from imaging.geometry import wrap_deg
from station.records.record import Json

SAME_PX = 0.01
LEVER_PX = 100  # a turn counts as the move that it gives this far from the pick point


class Change(StrEnum):
    """The gravest first."""

    FAIL_TO_PASS = "fail_to_pass"
    PASS_TO_FAIL = "pass_to_fail"
    POSE_MOVED = "pose_moved"
    OTHER_REASON = "other_reason"
    OTHER_FINDINGS = "other_findings"
    OTHER_SOURCE = "other_source"
    NOT_JUDGED = "not_judged"
    NONE = "none"

    @property
    def changed(self) -> bool | None:
        return None if self is Change.NOT_JUDGED else self is not Change.NONE


def moved_px(was: Json, now: Json, px_per_mm: float | None) -> float | None:
    """The largest move of the pose, in the image or for the robot."""
    moves = []
    for x, y, angle, scale in (("x_px", "y_px", "angle_deg", 1.0), ("x_mm", "y_mm", "rz_deg", px_per_mm)):
        if scale and was[x] is not None and now[x] is not None:
            moves.append(scale * math.hypot(now[x] - was[x], now[y] - was[y]))
            moves.append(LEVER_PX * math.radians(abs(wrap_deg(now[angle] - was[angle]))))
    return max(moves, default=None)


def classify(was: Json, now: Json, moved: bool) -> Change:
    if (was["verdict"] == "pass") != (now["verdict"] == "pass"):
        return Change.FAIL_TO_PASS if now["verdict"] == "pass" else Change.PASS_TO_FAIL
    if moved:
        return Change.POSE_MOVED
    if (was["verdict"], was["reason"]) != (now["verdict"], now["reason"]):
        return Change.OTHER_REASON
    if _findings(was) != _findings(now):
        return Change.OTHER_FINDINGS
    return Change.NONE if was["pose_source"] == now["pose_source"] else Change.OTHER_SOURCE


def _findings(result: Json) -> tuple[list[tuple[str, str, bool]], list[str]]:
    """Which defects there are and which gauges fail, but not their figures."""
    defects = ((each["label"], each["region"] or "", each["rejects"]) for each in result.get("defects", ()))
    return sorted(defects), sorted(gauge["name"] for gauge in result.get("gauges", ()) if not gauge["passed"])


def identical(was: Json, now: Json) -> bool:
    """To the last bit, in every level and step, but for the times. An older record may lack keys."""
    return bool(_untimed(was) == _untimed({key: value for key, value in now.items() if value or key in was}))


def _untimed(value: object) -> object:
    if isinstance(value, dict):
        return {key: _untimed(inner) for key, inner in value.items() if key != "ms"}
    return [_untimed(inner) for inner in value] if isinstance(value, list | tuple) else value


def gravest_first(rows: Iterable[Json]) -> Iterator[Json]:
    """The rows by their `change`, and else in their order. All but the gravest wait on disk."""
    with ExitStack() as files:
        spools = {change: files.enter_context(tempfile.TemporaryFile("w+")) for change in list(Change)[1:]}
        for row in rows:
            if spool := spools.get(row["change"]):
                print(json.dumps(row), file=spool)
            else:
                yield row
        for spool in spools.values():
            spool.seek(0)
            yield from map(json.loads, spool)

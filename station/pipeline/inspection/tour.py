"""Going round the views: one is inspected while the next is taken, and then all are judged together."""

import math
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import replace

from imaging.clock import Deadline, DeadlineError
from station.pipeline.frames import FrameSource, Shot
from station.pipeline.inspection.inspector import Inspector
from station.pipeline.inspection.looking import Look, Looker
from station.pipeline.inspection.merging import merge
from station.pipeline.inspection.rules import apply_rules, gauge_breaches
from station.pipeline.result import Reason, Result, Verdict

_MOST_REASONS = 3  # in the message; `broken_rules` has them all


def inspect_part(
    inspector: Inspector, located: Result | None, frames: FrameSource, deadline: Deadline, release: Callable[[], object]
) -> Result:
    """`located` with the findings added, and their time. Every view is taken, so that a replay asks for the same."""
    looker, helper = Looker(inspector, located), ThreadPoolExecutor(1, "inspect")
    try:
        pending = []
        for plan in inspector.views.values():
            taken = {ev: frames.take(Shot(plan.name, ev), deadline) for ev in (0.0, *plan.settings.bracket_ev)}
            pending.append(helper.submit(looker.look, plan, taken))
        release()
        if wait(pending, None if math.isinf(deadline.at_s) else deadline.remaining_s).not_done:
            raise DeadlineError("No time was left to inspect every view. Raise the recipe's deadline_s.")
    finally:
        helper.shutdown(wait=False, cancel_futures=True)
    looks, began = [future.result() for future in pending], time.perf_counter()
    result = _judge(inspector, located or Result(Verdict.PASS), looks)
    return replace(result, ms=result.ms + sum(look.view.ms for look in looks) + 1e3 * (time.perf_counter() - began))


def _judge(inspector: Inspector, result: Result, looks: Sequence[Look]) -> Result:
    gauges = tuple(reading for look in looks for reading in look.gauges)
    defects, breaches = apply_rules(merge([spot for look in looks for spot in look.spots]), inspector.rules)
    breaches += gauge_breaches(gauges)
    views = tuple(look.view for look in looks)
    result = replace(result, views=views, defects=tuple(defects), gauges=gauges, broken_rules=tuple(breaches))
    if refusal := next((look.refusal for look in looks if look.refusal), None):
        return result.refused(refusal)
    if not breaches:
        return result
    said = [breach.message for breach in breaches[:_MOST_REASONS]]
    said += [f"And {more} more."] if (more := len(breaches) - len(said)) else []
    return replace(result, verdict=Verdict.FAIL, reason=Reason[breaches[0].reason.upper()], message=" ".join(said))

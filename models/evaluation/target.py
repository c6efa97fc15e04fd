"""The threshold that keeps escapes under a chosen rate, and whether the parts at hand can prove it."""

import math
from dataclasses import dataclass

import numpy as np

from models.evaluation.rates import CONFIDENCE, Outcomes, Rate


@dataclass(frozen=True)
class Target:
    """By part. `min_score` is None if no threshold meets the rate."""

    escape_rate: float
    min_score: float | None
    escapes: Rate
    false_rejects: Rate
    bound: float  # at `min_score`, the true escape rate is below this with CONFIDENCE
    observed_score: float | None  # the highest threshold that meets the rate on these parts, with no margin

    @property
    def proven(self) -> bool:
        return self.min_score is not None and self.bound <= self.escape_rate

    @property
    def parts_needed(self) -> int | None:
        """The fewest defective parts that can prove the rate, if none of them escapes."""
        return math.ceil(math.log(1 - CONFIDENCE) / math.log1p(-self.escape_rate)) if self.escape_rate else None

    def __str__(self) -> str:
        goal, escapes, rejects = f"{100 * self.escape_rate:g}% of escapes", self.escapes, self.false_rejects
        passed = f"{escapes.count} of {escapes.of} defective parts"
        if not escapes.of:
            return "No part is defective, so no threshold can be chosen for an escape rate."
        if self.min_score is None:
            return f"No threshold gives {goal}: nothing at all is found on {passed}."
        cost = f"rejects {rejects.count} of {rejects.of} good ones" if rejects.of else "no part is good"
        words = [f"For {goal}, a threshold of {self.min_score:g} passes {passed}, and {cost}."]
        if self.proven:
            words.append(f"That proves the rate with {CONFIDENCE:.0%} confidence.")
        else:
            words.append(f"That is no proof: the true rate may be {self.bound:.1%}.")
        if not self.proven and self.parts_needed:
            words.append(f"Proof takes {self.parts_needed} defective parts, and more if any escapes.")
        if self.observed_score != self.min_score:
            words.append(f"With no margin for chance, {self.observed_score:g} would meet the rate on these.")
        return " ".join(words)


def threshold_for(escape_rate: float, parts: Outcomes, least_score: float) -> Target:
    """The highest threshold that proves the rate. Failing that, the highest with as few escapes as can be had."""
    from scipy.special import betaincinv

    scores = np.sort(parts.top[parts.defective])
    passed = np.arange(len(scores))
    meeting = np.flatnonzero((scores >= least_score) & (passed <= escape_rate * len(scores) + 1e-9))
    if not len(meeting):
        return Target(escape_rate, None, parts.escapes(least_score), parts.false_rejects(least_score), 1.0, None)
    # Of a line's defective parts, the share that scores below the k-th lowest of n follows Beta(k, n - k + 1).
    bounds = betaincinv(passed + 1, len(scores) - passed, CONFIDENCE)
    at = max(meeting[bounds[meeting] <= escape_rate], default=meeting[0])
    min_score, observed = (math.floor(scores[index] * 1e4) / 1e4 for index in (at, meeting[-1]))
    escapes, rejects = parts.escapes(min_score), parts.false_rejects(min_score)
    return Target(escape_rate, min_score, escapes, rejects, float(bounds[at]), observed)

"""What a line cares about: defective parts that pass, and good ones that are rejected."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
from numpy.typing import NDArray

from models.datasets.sample import Sample
from models.defects import Defect
from models.evaluation.precision import Floats

CONFIDENCE = 0.95

Unit = Literal["part", "image"]
UNITS: tuple[Unit, ...] = ("part", "image")


@dataclass(frozen=True)
class Rate:
    """So many of so many, and the interval that holds the true share. With nothing to count, it spans 0 to 1."""

    count: int
    of: int
    low: float
    high: float

    @property
    def share(self) -> float | None:
        return self.count / self.of if self.of else None


@dataclass(frozen=True)
class Outcomes:
    """For each part, or each image: the highest score found on it, and whether it truly has a defect."""

    top: Floats
    defective: NDArray[np.bool_]
    parts: NDArray[np.intp]

    @classmethod
    def by(cls, unit: Unit, samples: Sequence[Sample], found: Sequence[Sequence[Defect]]) -> Self:
        top = np.array([max((defect.score for defect in defects), default=0.0) for defects in found])
        defective = np.array([bool(sample.marks) for sample in samples], bool)
        names, parts = np.unique([sample.part for sample in samples], return_inverse=True)
        if unit == "image":
            return cls(top, defective, parts)
        highest = np.zeros(len(names))
        np.maximum.at(highest, parts, top)
        return cls(highest, np.bincount(parts, defective) > 0, np.arange(len(names)))

    def escapes(self, min_score: float) -> Rate:
        return rate(self.top[self.defective] < min_score, self.parts[self.defective])

    def false_rejects(self, min_score: float) -> Rate:
        return rate(self.top[~self.defective] >= min_score, self.parts[~self.defective])

    def sweep(self, min_scores: Floats) -> tuple[Floats, Floats]:
        """The shares of escapes and of false rejects at each threshold."""
        bad, good = np.sort(self.top[self.defective]), np.sort(self.top[~self.defective])
        passed_bad, passed_good = np.searchsorted(bad, min_scores), np.searchsorted(good, min_scores)
        return passed_bad / max(len(bad), 1), (len(good) - passed_good) / max(len(good), 1)


def rate(wrong: NDArray[np.bool_], parts: NDArray[np.intp]) -> Rate:
    """Clopper and Pearson's interval. Images of one part tend to fail together, so they count for fewer."""
    from scipy.special import betaincinv

    count, of = int(wrong.sum()), len(wrong)
    if not of:
        return Rate(0, 0, 0.0, 1.0)
    trials = _independent_trials(wrong, parts)
    events, tail = count / of * trials, (1 - CONFIDENCE) / 2
    low = float(betaincinv(events, trials - events + 1, tail)) if count else 0.0
    high = float(betaincinv(events + 1, trials - events, 1 - tail)) if count < of else 1.0
    return Rate(count, of, low, high)


def _independent_trials(wrong: NDArray[np.bool_], parts: NDArray[np.intp]) -> float:
    """As many as would give the spread seen between the parts; with no spread to go by, as many as there are parts."""
    from scipy.special import stdtrit

    count, share = len(np.unique(parts)), float(wrong.mean())
    if count in (1, len(wrong)) or share in (0, 1):
        return count
    variance = count / (count - 1) * float((np.bincount(parts, wrong - share) ** 2).sum()) / len(wrong) ** 2
    quantile = (1 + CONFIDENCE) / 2
    # Few parts tell a spread badly.
    doubt = float(stdtrit(len(wrong) - 1, quantile) / stdtrit(count - 1, quantile)) ** 2
    return max(count, min(share * (1 - share) / max(variance, 1e-12), len(wrong)) * doubt)

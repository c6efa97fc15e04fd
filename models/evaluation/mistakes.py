"""A model's worst mistakes, of each kind."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, get_args

from models.datasets.sample import Sample
from models.defects import Defect, Extent
from models.evaluation.precision import OVERLAPS, claim, overlaps

Kind = Literal["escape", "false_reject", "missed", "false_box"]


@dataclass(frozen=True)
class Mistake:
    kind: Kind
    sample: Sample
    shown: list[Defect]  # the detections to draw
    focus: Extent
    gravity: float  # higher is worse
    words: str


def worst_mistakes(
    samples: Sequence[Sample], found: Sequence[Sequence[Defect]], min_score: float
) -> dict[Kind, list[Mistake]]:
    """Worst first, and at most one of a kind for each image. A part's second mistake comes after every part's first."""
    by_kind: dict[Kind, list[Mistake]] = {kind: [] for kind in get_args(Kind)}
    for sample, defects in zip(samples, found, strict=True):
        own = _mistakes(sample, sorted(defects, key=lambda defect: -defect.score), min_score)
        for mistake in {one.kind: one for one in sorted(own, key=lambda one: one.gravity)}.values():
            by_kind[mistake.kind].append(mistake)
    for mistakes in by_kind.values():
        mistakes.sort(key=lambda one: -one.gravity)
        first = {one.sample.part: one for one in reversed(mistakes)}
        mistakes.sort(key=lambda one: first[one.sample.part] is not one)
    return by_kind


def _mistakes(sample: Sample, defects: list[Defect], min_score: float) -> Iterator[Mistake]:
    taken = [defect for defect in defects if defect.score >= min_score]
    if not sample.marks:
        if taken:
            yield Mistake("false_reject", sample, taken, taken[0].box, taken[0].score, f"Found {_named(taken[0])}.")
        return
    if not taken:
        largest = max(sample.marks, key=lambda mark: mark.box.width * mark.box.height)
        best = f"Its best find is {_named(defects[0])}." if defects else "Nothing is found."
        top = defects[0].score if defects else 0.0
        yield Mistake("escape", sample, defects[:1], largest.box, -top, f"Has {largest.label}. {best}")
        return
    for label in dict.fromkeys(one.label for group in (sample.marks, taken) for one in group):
        truth = [mark.box for mark in sample.marks if mark.label == label]
        own = [defect for defect in taken if defect.label == label]
        claims = claim([defect.box for defect in own], truth)[0].tolist()
        for defect in (defect for defect, index in zip(own, claims, strict=True) if index < 0):
            yield Mistake("false_box", sample, taken, defect.box, defect.score, f"No label fits {_named(defect)}.")
        for box in (box for index, box in enumerate(truth) if index not in claims):
            shared = overlaps([defect.box for defect in taken], [box])[:, 0]
            closest, overlap = taken[int(shared.argmax())], float(shared.max())
            how = "is taken for" if overlap >= OVERLAPS[0] else f"is overlapped only {overlap:.0%} by"
            words = f"{label} {how} {_named(closest)}." if overlap else f"{label} is not found."
            yield Mistake("missed", sample, taken, box, -overlap, words)


def _named(defect: Defect) -> str:
    return f"{defect.label} at {defect.score:.3f}"

"""Choosing the score at which a detection rejects a part."""

from collections.abc import Sequence

import numpy as np

from models.datasets.sample import Sample
from models.defects import Defect
from models.evaluation.precision import Floats, match
from models.evaluation.rates import Outcomes

USUAL_SCORE = 0.25
NOISE_SCORE = 0.02  # below this a detector's boxes are noise, however they fall on a small sample
ESCAPE_COST = 3.0  # a point of escape rate weighs this many points of false rejects
MAX_FALSE_REJECTS = 0.25
MIN_GOOD_IMAGES = 3


def choose_threshold(samples: Sequence[Sample], found: Sequence[Sequence[Defect]]) -> float:
    """A model's default: few escapes without drowning in false rejects, or with no good images, the best box F1."""
    images = Outcomes.by("image", samples, found)
    if not images.defective.any() or not (images.top > NOISE_SCORE).any():
        return USUAL_SCORE
    if (~images.defective).sum() < MIN_GOOD_IMAGES:
        return _best_f1(samples, found)
    levels = np.unique(np.append(images.top.clip(NOISE_SCORE), NOISE_SCORE))
    # Midway in ratio between two scores that were seen, which leaves more room on the side of the defects.
    candidates = np.sqrt(levels[:-1] * levels[1:])
    escapes, rejects = images.sweep(candidates)
    cost = ESCAPE_COST * escapes + rejects + 10 * ESCAPE_COST * (rejects - MAX_FALSE_REJECTS).clip(0)
    return float(candidates[cost.argmin()])


def _best_f1(samples: Sequence[Sample], found: Sequence[Sequence[Defect]]) -> float:
    labels = {mark.label for sample in samples for mark in sample.marks}
    labels |= {defect.label for defects in found for defect in defects}
    matches = [match(label, samples, found) for label in sorted(labels)]
    scores: Floats = np.concatenate([one.scores for one in matches])
    order = np.argsort(-scores, kind="stable")
    true = np.cumsum(np.concatenate([one.hits[0] for one in matches])[order])
    f1 = 2 * true / (np.arange(1, len(true) + 1) + sum(int(one.marks.sum()) for one in matches))
    return max(float(scores[order][f1.argmax()]), NOISE_SCORE) if f1.any() else USUAL_SCORE

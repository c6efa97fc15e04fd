"""AP with 95% intervals that count both kinds of luck, the test's parts and the training's seeds; and what follows."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy.special import stdtrit

from models.datasets import Sample
from models.evaluation.precision import Floats, Matches
from models.synthesis.proof.arms import ORDINARY, PLAIN

DRAWS = 400
LEAST_SEEDS, LEAST_PARTS = 2, 2  # to tell any spread

Row = dict[str, Any]
Runs = Sequence[Mapping[str, Matches]]  # for each seed, by class


@dataclass(frozen=True)
class _Scores:
    ap50: Floats  # seeds x classes
    ap50_95: Floats
    drawn: Floats  # draws x classes: the mean over the seeds, with the parts weighted anew

    def __sub__(self, other: Self) -> "_Scores":
        return _Scores(self.ap50 - other.ap50, self.ap50_95 - other.ap50_95, self.drawn - other.drawn)


def judge(results: Mapping[str, Runs], test: Sequence[Sample], labels: Sequence[str]) -> list[Row]:
    """Rows of kind "ap" for each arm, then "gain" over ordinary augmentation and "verdict" for each synthetic one."""
    names, numbers = np.unique([sample.part for sample in test], return_inverse=True)
    # The Bayesian bootstrap, as the usual one would often draw no part of a rare class.
    weights = np.random.default_rng(0).exponential(size=(DRAWS, len(names)))[:, numbers]
    parts = np.array([len({one.part for one in test if any(m.label == label for m in one.marks)}) for label in labels])
    scores = {arm: _score(runs, labels, weights) for arm, runs in results.items()}
    rows = [row for arm in scores for row in _rows("ap", arm, scores[arm], labels, parts)]
    gains = {
        arm: list(_rows("gain", arm, scores[arm] - scores[ORDINARY], labels, parts))
        for arm in scores
        if arm not in (PLAIN, ORDINARY)
    }
    return [*rows, *(row for each in gains.values() for row in each), *map(_verdict, gains.values())]


def _score(runs: Runs, labels: Sequence[str], weights: Floats) -> _Scores:
    curves = np.array([[run[label].curves() for label in labels] for run in runs])
    drawn = [[_drawn(run[label], weights) for label in labels] for run in runs]
    return _Scores(curves[:, :, 0].mean(2), curves.mean((2, 3)), np.mean(drawn, axis=0).T)


def _drawn(matches: Matches, weights: Floats) -> list[float]:
    useful = int(np.flatnonzero(matches.hits[0]).max(initial=-1)) + 1  # false boxes after the last true one cost no AP
    short = replace(matches, hits=matches.hits[:1, :useful], images=matches.images[:useful])
    return [float(short.curves(each).mean()) for each in weights]


def _rows(kind: str, arm: str, scores: _Scores, labels: Sequence[str], parts: Floats) -> Iterator[Row]:
    # The bootstrap understates the spread of a few parts by this factor.
    drawn = (scores.drawn - scores.drawn.mean(0)) * np.sqrt((parts + 1) / np.maximum(parts - 1, 1))
    for label, chosen in (*((label, [number]) for number, label in enumerate(labels)), (None, [*range(len(labels))])):
        by_seed = scores.ap50[:, chosen].mean(1)
        mean, low, high = float(by_seed.mean()), None, None
        if parts[chosen].min() >= LEAST_PARTS:
            shares = drawn[:, chosen].var(0) + 1e-12
            variances = [drawn[:, chosen].mean(1).var() + 1e-12]
            freedoms = [_freedom(shares, parts[chosen] - 1)]
            if len(by_seed) >= LEAST_SEEDS:
                variances.append(by_seed.var(ddof=1) / len(by_seed))
                freedoms.append(len(by_seed) - 1)
            reach = float(stdtrit(_freedom(np.array(variances), np.array(freedoms)), 0.975) * np.sqrt(sum(variances)))
            low, high = max(mean - reach, 0.0 if kind == "ap" else -1.0), min(mean + reach, 1.0)
        figures = {"ap50": mean, "low": low, "high": high, "ap50_95": float(scores.ap50_95[:, chosen].mean())}
        rounded = {name: None if value is None else round(value, 4) for name, value in figures.items()}
        yield {"kind": kind, "arm": arm, "label": label, **rounded, "by_seed": by_seed.round(4).tolist()}


def _freedom(variances: Floats, freedoms: Floats) -> float:
    """Of a sum of variances, by Welch and Satterthwaite."""
    return float(variances.sum() ** 2 / (variances**2 / freedoms).sum())


def _verdict(gains: Sequence[Row]) -> Row:
    *classes, mean = gains
    change = f"{100 * mean['ap50']:+.1f} points of mAP50 over ordinary augmentation"
    if mean["low"] is not None:
        change += f" (95% interval {100 * mean['low']:+.1f} to {100 * mean['high']:+.1f})"
    if lone := [row["label"] for row in classes if row["low"] is None]:
        verdict, advice = "unproven", f"Only one test part shows {', '.join(lone)}. Test on more parts."
    elif len(mean["by_seed"]) < LEAST_SEEDS:
        verdict, advice = "unproven", "One seed cannot tell that from luck in training. Add --seeds 3 --resume."
    elif mean["low"] > 0:
        hurt = [row["label"] for row in classes if row["high"] < 0]
        verdict, advice = "use", f"But it harms {', '.join(hurt)}: make it anew without that class." if hurt else ""
    elif mean["high"] < 0:
        verdict, advice = "harmful", ""
    else:
        verdict, advice = "unproven", "That could be luck. Train without it, or test on more parts and seeds."
    opening = {"use": "Use {}", "harmful": "Do not use {}", "unproven": "{} is not shown to help"}[verdict]
    message = f"{opening.format(repr(mean['arm']))}: {change}. {advice}".strip()
    return {**mean, "kind": "verdict", "verdict": verdict, "message": message}

"""AP against an independent implementation, and intervals and thresholds against what they promise."""

from pathlib import Path

import numpy as np
import pytest
from faster_coco_eval import COCO, COCOeval_faster
from scipy.stats import binomtest

from models.datasets import Mark, Sample
from models.defects import Defect, Extent
from models.evaluation import average_precision, choose_threshold
from models.evaluation.precision import match
from models.evaluation.rates import Outcomes, rate
from models.evaluation.target import threshold_for

BOX = Extent(0, 0, 10, 10)
LABELS = ("a", "b", "c")


def scene(rng):
    """Crowded boxes on whole pixels with rounded scores, so that ties occur. No image truly has a "c"."""
    samples, found = [], []
    for number in range(25):
        boxes = np.hstack([rng.integers(0, 30, (4, 2)), rng.integers(8, 30, (4, 2))])[: rng.integers(5)]
        marks = tuple(Mark(str(rng.choice(LABELS[:2])), Extent(*box.tolist())) for box in boxes)
        guesses = [(mark.label, mark.box + rng.integers(-2, 3, 4)) for mark in marks for _ in range(rng.integers(3))]
        guesses += [(str(rng.choice(LABELS)), rng.integers(5, 30, 4)) for _ in range(rng.choice([0, 3, 3, 400]))]
        samples.append(Sample(Path(), (64, 64), marks, str(number), "val"))
        found.append([Defect(label, round(rng.random(), 2), Extent(*box.tolist())) for label, box in guesses])
    return samples, found


def scored(*images):
    """From (part, defective, highest score)."""
    samples = [Sample(Path(), (64, 64), (Mark("a", BOX),) * bad, str(part), "val") for part, bad, _ in images]
    return samples, [[Defect("a", score, BOX)] if score else [] for _, _, score in images]


@pytest.mark.parametrize("seed", range(4))
def test_average_precision_is_cocos(seed):
    samples, found = scene(np.random.default_rng(seed))

    def entries(groups):
        flat = [(image, one) for image, group in enumerate(groups) for one in group]
        return [
            {"id": number, "image_id": image, "category_id": LABELS.index(one.label), "bbox": list(one.box)}
            | {"area": one.box.width * one.box.height, "iscrowd": 0, "score": getattr(one, "score", 1)}
            for number, (image, one) in enumerate(flat, 1)
        ]

    images, categories = [{"id": n} for n in range(len(samples))], [{"id": n, "name": s} for n, s in enumerate(LABELS)]
    truth = COCO({"images": images, "categories": categories, "annotations": entries(s.marks for s in samples)})
    oracle = COCOeval_faster(truth, truth.loadRes(entries(found)), "bbox")
    oracle.run()
    ours = average_precision(LABELS, samples, found)
    assert (ours.map50_95, ours.map50) == pytest.approx(oracle.stats[:2], abs=1e-9) and ours.map50 > 0
    assert ours.classes["b"].ap50 == pytest.approx(oracle.eval["precision"][0, :, 1, 0, -1].mean(), abs=1e-9)
    assert list(ours.classes) == ["a", "b"]


def test_weights_give_the_ap_of_a_resampled_set():
    rng = np.random.default_rng(1)
    samples, found = scored(*((n, int(rng.integers(2)), rng.random()) for n in range(30)))
    drawn = rng.integers(30, size=30)
    again = average_precision("a", [samples[n] for n in drawn], [found[n] for n in drawn])
    assert match("a", samples, found).curves(np.bincount(drawn, minlength=30)).mean() == pytest.approx(again.map50_95)


def test_a_part_is_rejected_by_any_of_its_images():
    images = scored((1, 1, 0.1), (1, 0, 0.5), (2, 1, 0.4), (2, 1, 0), (3, 0, 0.9), (3, 0, 0), (4, 0, 0.2))
    rates = [
        (one.count, one.of)
        for outcomes in (Outcomes.by("part", *images), Outcomes.by("image", *images))
        for one in (outcomes.escapes(0.5), outcomes.false_rejects(0.5))
    ]
    assert rates == [(1, 2), (1, 2), (3, 3), (2, 4)]


@pytest.mark.parametrize(("count", "of"), [(0, 7), (3, 20), (5, 5), (0, 1)])
def test_intervals_by_part_are_exact(count, of):
    ours = rate(np.arange(of) < count, np.arange(of))
    assert (ours.low, ours.high) == pytest.approx(tuple(binomtest(count, of).proportion_ci()))


def test_intervals_by_image_hold_though_a_parts_images_fail_together():
    rng, parts = np.random.default_rng(0), np.repeat(np.arange(15), 8)
    rates = [rate(rng.random(120) < rng.beta(0.3, 1.2, 15)[parts], parts) for _ in range(400)]
    assert np.mean([one.low <= 0.2 <= one.high for one in rates]) >= 0.93
    assert np.median([one.high - one.low for one in rates]) < 0.4


def test_a_proven_threshold_keeps_its_promise():
    rng = np.random.default_rng(0)
    lines = (Outcomes(rng.uniform(0.01, 1, 200), np.ones(200, bool), np.arange(200)) for _ in range(300))
    targets = [threshold_for(0.05, parts, 0.001) for parts in lines]
    true_rates = np.array([(target.min_score - 0.01) / 0.99 for target in targets])
    assert all(target.proven for target in targets) and (true_rates <= 0.05).mean() >= 0.93
    assert true_rates.mean() > 0.02 and targets[0].observed_score > targets[0].min_score


def test_few_parts_prove_nothing_and_say_how_many_would():
    parts = Outcomes.by("part", *scored((1, 1, 0.375), (2, 1, 0.8), (3, 0, 0.5), (4, 0, 0.1)))
    target = threshold_for(0.01, parts, 0.001)
    assert (target.min_score, target.proven, target.false_rejects.count) == (0.375, False, 1)
    assert "no proof" in str(target) and "299 defective parts" in str(target)
    blind = threshold_for(0.01, Outcomes.by("part", *scored((1, 1, 0), (2, 1, 0.8))), 0.001)
    assert blind.min_score is None and "nothing at all is found on 1 of 2" in str(blind)


def test_the_default_threshold_spends_some_false_rejects_on_an_escape_but_not_many():
    good = [(f"g{n}", 0, 0.05 + n / 100) for n in range(20)]
    bad = [(f"b{n}", 1, 0.9) for n in range(4)]
    assert 0.24 < choose_threshold(*scored(*good, *bad)) < 0.9
    assert 0.21 < choose_threshold(*scored(*good, *bad, ("weak", 1, 0.215))) < 0.215
    assert 0.24 < choose_threshold(*scored(*good, *bad, ("hopeless", 1, 0.06))) < 0.9


def test_with_no_good_images_the_default_threshold_is_the_best_f1():
    samples, found = scored((1, 1, 0.9), (2, 1, 0.6), (3, 1, 0.05))
    found[0] += [Defect("a", 0.3, Extent(20 + n, 20, 5, 5)) for n in range(5)]
    assert choose_threshold(samples, found) == 0.6 and choose_threshold(samples, [[], [], []]) == 0.25

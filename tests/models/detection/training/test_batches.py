from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from models.datasets import load_dataset
from models.datasets.sample import Mark, Sample
from models.defects import Extent
from models.detection.training.batches import ORDINARY, Batches, Jitter
from models.detection.training.framing import Framing, choose_framing


def sample(size, *sides):
    return Sample(Path("a.png"), size, tuple(Mark("dent", Extent(0, 0, *each)) for each in sides), "a", "train")


@pytest.mark.parametrize("jitter", [Jitter(), replace(ORDINARY, light=1.0)])
@pytest.mark.parametrize(("framing", "channels"), [(Framing(1.0, 64), 1), (Framing(1.5, 192), 3)])
def test_boxes_stay_on_their_defects(blots, jitter, framing, channels):
    dataset = load_dataset([blots])
    batches = Batches(dataset.samples, dataset.labels, framing, channels, jitter)
    images, boxes = batches.draw(np.random.default_rng(1), 60, 0.0)
    assert images.shape == (60, channels, framing.crop_px, framing.crop_px) and len(boxes) > 30
    for number, kind, left, top, right, bottom in boxes:
        plate = images[int(number), 0]
        defect = plate < 0.26 if kind else plate > 0.74
        inside = defect[round(top) : round(bottom), round(left) : round(right)]
        assert inside[1:-1, 1:-1].all() and inside.mean() > 0.8


def test_a_rare_small_defect_is_still_drawn_often(blots):
    dataset = load_dataset([blots])
    good = [each for each in dataset.samples if not each.marks]
    rare = next(each for each in dataset.samples if each.marks)
    batches = Batches([rare, *good * 20], dataset.labels, Framing(4.0, 192), 1, ORDINARY)
    _, boxes = batches.draw(np.random.default_rng(0), 50, 1.0)
    assert 20 < len(boxes) < 40


def test_a_defect_larger_than_a_crop_is_sometimes_seen_whole(blots):
    dataset = load_dataset([blots])
    framing = choose_framing(dataset.samples, 7.0)  # bars of 392 x 126
    assert (framing.crop_px, framing.wide) == (256, (416, 256))
    batches = Batches(dataset.samples, dataset.labels, framing, 1, Jitter())
    drawn = [batches.draw(np.random.default_rng(seed), 8, 0.0) for seed in range(24)]
    assert {images.shape for images, _ in drawn} == {(8, 1, 256, 256), (5, 1, 256, 416)}
    assert max((boxes[:, 4] - boxes[:, 2]).max(initial=0) for _, boxes in drawn) == pytest.approx(392, abs=1)
    assert choose_framing(dataset.samples, 1.0).wide is None


@pytest.mark.parametrize(
    ("samples", "scale"),
    [
        ([sample((200, 200), (80, 40))], 0.96),  # to whole cells
        ([sample((2000, 1500), (10, 8)), sample((2001, 1500))], 1.0),
        ([sample((2000, 1500), (300, 60)), sample((2001, 1500))], 0.5),
        ([sample((5000, 4000), (2048, 900)), sample((5001, 4000))], 0.25),
    ],
)
def test_the_scale_suits_the_defects(samples, scale):
    framing = choose_framing(samples)
    assert framing.scale == pytest.approx(scale) and framing.crop_px % 32 == 0
    assert choose_framing(samples, 0.7).scale == 0.7

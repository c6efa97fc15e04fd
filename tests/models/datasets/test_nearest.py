import numpy as np
import pytest

from benchmarks.look_alikes import KINDS, planted
from models.datasets.nearest import nearest, pack
from models.datasets.similar import candidates


def test_a_small_set_gets_its_true_neighbours():
    signs = np.random.default_rng(0).integers(-1, 2, (40, 128)).astype(np.float32)
    units = signs / np.linalg.norm(signs, axis=1, keepdims=True)
    truth = units @ units.T - 9 * np.eye(40)
    others, likeness = nearest(np.array([pack(row) for row in signs]), 5)
    assert np.sort(likeness) == pytest.approx(np.sort(truth)[:, -5:], abs=1e-5)
    assert likeness == pytest.approx(np.take_along_axis(truth, others, axis=1), abs=1e-5)


@pytest.mark.parametrize("kind", KINDS)
def test_a_large_set_gives_its_copies_and_nothing_else(kind):
    looks, copies = planted(2000, *KINDS[kind])
    assert set(candidates(looks)) == copies and len(copies) > 10

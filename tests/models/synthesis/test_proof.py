from pathlib import Path

import numpy as np
import pytest

from imaging.errors import InputError
from models.datasets import Dataset, Mark, Sample
from models.defects import Defect, Extent
from models.evaluation import average_precision
from models.evaluation.precision import match
from models.synthesis.proof import verdict
from models.synthesis.proof.cut import cut_down

BOX = Extent(0, 0, 10, 10)


def shots(labels, each):
    return [
        Sample(Path(f"{part}-{shot}.png"), (20, 20), (Mark(label, BOX),) * bool(label), f"p{part}", "test")
        for part, label in enumerate(labels)
        for shot in range(each)
    ]


def run(test, found_parts):
    found = [[Defect("a", 0.9, BOX)] * (int(one.part[1:]) in found_parts) for one in test]
    return {"a": match("a", test, found)}, average_precision("a", test, found).map50


def mean_rows(test, ordinary, made):
    results = {"ordinary": [run(test, each)[0] for each in ordinary], "made": [run(test, each)[0] for each in made]}
    return [row for row in verdict.judge(results, test, ["a"]) if row["label"] is None]


@pytest.fixture(autouse=True)
def few_draws(monkeypatch):
    monkeypatch.setattr(verdict, "DRAWS", 150)


@pytest.mark.parametrize(
    ("parts", "ordinary", "made", "word", "advice"),
    [
        (40, [10, 11, 12], [30, 31, 29], "use", "Use 'made': +4"),
        (40, [30, 31, 29], [10, 11, 12], "harmful", "Do not use"),
        (40, [10, 11, 12], [9, 38, 14], "unproven", "could be luck"),
        (4, [1, 1, 1], [2, 2, 2], "unproven", "could be luck"),
        (40, [10], [30], "unproven", "One seed"),
        (1, [0, 0], [1, 1], "unproven", "Only one test part"),
    ],
)
def test_the_verdict_needs_more_than_luck(parts, ordinary, made, word, advice):
    *_, last = mean_rows(shots("a" * parts, 2), map(range, ordinary), map(range, made))
    assert last["verdict"] == word and advice in last["message"]


def test_intervals_are_by_part_so_more_shots_of_a_part_prove_nothing():
    for each in (1, 6):
        test = shots("a" * 30, each)
        row = mean_rows(test, [range(15)], [range(15)])[0]
        assert row["ap50"] == pytest.approx(run(test, range(15))[1], abs=1e-4)
        assert row["high"] - row["low"] == pytest.approx(2 * 2.05 * np.sqrt(0.25 / 29), rel=0.2)


@pytest.mark.parametrize("seed", range(4))
def test_a_cut_keeps_parts_whole_and_leaves_half_of_each_class(seed):
    dataset = Dataset("set", ("a", "b", "c"), tuple(shots([*"a" * 20, *"b" * 5, "c", *[""] * 30], 6)))
    few, test = cut_down(dataset, 8, 20, ["A", "b"], seed)
    labels = [[one.marks[0].label if one.marks else "" for one in side] for side in (few, test)]
    assert [labels[0].count(label) for label in ("a", "b", "c", "")] == [8, 8, 0, 20]
    assert [labels[1].count(label) for label in ("a", "b", "c", "")] == [12 * 6, 3 * 6, 0, 26 * 6]
    assert not {one.part for one in few} & {one.part for one in test}
    for classes, words in ((["d"], 'shows "d"'), ([], 'Fewer than two parts show "c"')):
        with pytest.raises(InputError, match=words):
            cut_down(dataset, 8, 20, classes, seed)

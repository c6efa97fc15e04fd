import numpy as np
import pytest

from imaging.geometry import Pose
from models.defects import Extent
from recipes.inspection import Rule
from station.pipeline.findings import Glimpse
from station.pipeline.inspection.areas import UNMOVED, corners, to_local
from station.pipeline.inspection.merging import Spot, merge
from station.pipeline.inspection.rules import apply_rules, counts


def spot(label="pit", size=10, score=0.9, regions=("face",), view="main", at=(0, 0), placement=UNMOVED, side="main"):
    box = Extent(at[0] - size / 2, at[1] - size / 2, size, size)
    return Spot(label, Glimpse(view, score, box), 0, 0.5, regions, size / 10, side, to_local(placement, corners(box)))


def judge(spots, *rules):
    rules = [Rule(**rule) for rule in rules]
    return apply_rules(merge([each for each in spots if counts(each, rules)]), rules)


@pytest.mark.parametrize(
    ("spots", "rules", "reasons"),
    [
        ([spot()], [], ["defect"]),
        ([spot(score=0.4)], [], []),
        ([spot()], [{"label": "scratch", "ignore": True}], ["defect"]),
        ([spot()], [{"label": "pit", "ignore": True}], []),
        ([spot(), spot()], [{"max_count": 2}], []),
        ([spot()] * 3, [{"max_count": 2}], ["too_many_defects"]),
        ([spot(size=10)] * 9, [{"max_size_mm": 1}], []),
        ([spot(size=11)], [{"max_size_mm": 1}], ["defect_too_large"]),
        ([spot(size=9)], [{"min_size_px": 10}], []),
        ([spot(size=10)], [{"min_size_px": 10}], ["defect"]),
        ([spot(score=0.7)], [{"min_score": 0.8}], []),
        ([spot(score=0.3)], [{"label": "pit", "min_score": 0.2}], ["defect"]),
        ([spot("chip", score=0.3)], [{"label": "pit", "min_score": 0.2}], []),
        ([spot(score=0.3, regions=("face", "seal"))], [{"region": "face", "min_score": 0.2, "max_count": 1}], []),
        ([spot(regions=("face", "seal"))], [{"region": "face", "ignore": True}], ["defect"]),
        ([spot(), spot("chip")], [{"label": "pit", "max_count": 1}, {"max_count": 1}], ["too_many_defects"]),
        ([spot(size=8), spot(size=14, score=0.6, view="b")], [{"max_size_px": 12}], ["defect_too_large"]),
    ],
)
def test_rules_say_what_is_tolerated(spots, rules, reasons):
    defects, breaches = judge(spots, *rules)
    assert [breach.reason for breach in breaches] == reasons
    assert any(defect.rejects for defect in defects) == bool(reasons)


def test_reasons_are_in_plain_words_and_the_guilty_come_first():
    spots = [spot(), spot(size=25, score=0.8), spot("chip", score=0.99, regions=("rim",))]
    defects, breaches = judge(
        spots, {"name": "pits", "label": "pit", "max_size_mm": 2}, {"label": "chip", "max_count": 1}
    )
    assert [(each.rule, each.message) for each in breaches] == [
        ("pits", "1 defect (pit), of up to 2.5 mm. The limit is 2 mm.")
    ]
    assert [defect.size_px for defect in defects] == [25, 10, 10]


@pytest.mark.parametrize("seed", range(10))
def test_defects_count_once_however_the_views_are_turned_and_whichever_show_them(seed):
    rng = np.random.default_rng(seed)
    places = [(40 * (n % 5), 40 * (n // 5)) for n in rng.choice(25, 8, replace=False)]
    spots, seen = [], set()
    for view in "abcd":
        placement = Pose(*rng.uniform(0, 500, 2), rng.uniform(-180, 180))
        for place in (place for place in places if rng.random() < 0.6):
            at = np.add(placement.to_image(*place), rng.uniform(-1, 1, 2))
            spots.append(
                spot(size=rng.uniform(8, 16), score=rng.uniform(0.5, 1), view=view, at=at, placement=placement)
            )
            seen.add(place)
    groups = merge(spots)
    assert len(groups) == len(seen) and sum(map(len, groups)) == len(spots)


def test_what_is_not_known_to_be_one_defect_stays_apart():
    assert len(merge([spot(), spot(view="b")])) == 1
    for other in (spot(at=(3, 0)), spot("chip", view="b"), spot(view="b", side="b"), spot(view="b", at=(12, 0))):
        assert len(merge([spot(), other])) == 2

import cv2
import numpy as np
import pytest

from imaging.badlight import expose
from imaging.errors import InputError
from imaging.geometry import Box
from imaging.surface.flaws import Hollow, Kind, Scratch, Surface, carve
from imaging.surface.lights import Dome, Finish, reflectance, shade
from imaging.surface.textures import brushed
from models.classifier import HeatMap, PatchClassifier, grading
from models.finders import load_finder
from models.runtime import SHIPPED, ModelError

FLAWS = (
    Scratch((400, 150), 80, 90, 5, 0.35),
    Hollow(Kind.DENT, (150, 300), 0, 11, 0.3, 1.5),
    Hollow(Kind.PIT, (700, 340), 0, 3, 0.45),
)


@pytest.fixture(scope="module")
def classifier():
    return PatchClassifier.load(provider="cpu")


def steel(flaws=FLAWS, shape=(421, 803)):
    rng = np.random.default_rng(3)
    surface = Surface(brushed(rng, shape, 1.5, 0.03, 20), np.ones(shape, np.float32))
    for flaw in flaws:
        carve(surface, flaw)
    return expose(cv2.GaussianBlur(170 * shade(surface, reflectance(Dome(dimmed=0.9), Finish())), (0, 0), 0.6), rng)


def middles(defects, scale=1):
    return {each.label: tuple((np.add(each.box[:2], np.divide(each.box[2:], 2)) / scale).tolist()) for each in defects}


def test_the_shipped_model_finds_and_names_each_flaw_and_nothing_else(classifier):
    found = classifier.find(steel())
    assert len(found) == 3 and not classifier.find(steel(()))
    assert middles(found) == {flaw.kind: pytest.approx(flaw.centre, abs=9) for flaw in FLAWS}
    assert (SHIPPED / "classifier.onnx").stat().st_size < 5e6
    assert classifier.card.command.startswith("station train classifier --steps")


def test_tiles_and_regions_leave_no_seam(classifier, monkeypatch):
    image = steel()
    whole = classifier.heat_map(image).chances
    monkeypatch.setattr(grading, "TILE_CELLS", 13)
    assert classifier.heat_map(image).chances == pytest.approx(whole, abs=1e-4)
    part = classifier.heat_map(image, [Box(381, 90, 50, 70), Box(390, 120, 30, 100)]).chances
    assert part[part > 0] == pytest.approx(whole[part > 0], abs=1e-4)


def test_only_regions_are_graded_and_a_defect_in_two_counts_once(classifier):
    found = classifier.find(steel(), [Box(340, 80, 80, 140), Box(380, -50, 100, 300), Box(600, 0, 500, 100)])
    assert [defect.label for defect in found] == ["scratch"]
    for outside in (Box(803, 0, 9, 9), Box(-20, 0, 20, 9), Box(5, 5, 0, 9)):
        with pytest.raises(InputError, match="outside the image"):
            classifier.find(steel(), [outside])


def test_colour_depth_and_scale_change_nothing(classifier):
    image = steel()
    expected = classifier.find(image)
    assert classifier.find(cv2.cvtColor(image, cv2.COLOR_GRAY2BGR)) == expected
    assert classifier.find(image.astype(np.uint16) * 257) == expected
    large = cv2.resize(image, None, fx=3, fy=3, interpolation=cv2.INTER_NEAREST)
    assert middles(load_finder(SHIPPED / "classifier.onnx", "cpu", scale=0.333).find(large), 3) == middles(expected)


@pytest.mark.parametrize("shape", [(1, 1), (5, 300), (63, 65)])
def test_an_image_smaller_than_a_patch_is_graded(classifier, shape):
    image = np.full(shape, 120, np.uint8)
    assert classifier.find(image) == [] and classifier.heat_map(image).over(image).shape == (*shape, 3)


def test_a_wrong_model_or_scale_is_refused():
    with pytest.raises(ModelError, match="not a classifier"):
        PatchClassifier.load(SHIPPED / "fusion.onnx")
    with pytest.raises(InputError, match="scale lies from"):
        PatchClassifier.load(scale=0)


def test_a_lower_threshold_only_adds_defects_and_boxes_stay_in_the_image():
    chances = np.zeros((2, 6, 9), np.float32)
    chances[0, 1, 1:4], chances[1, 5, 8], chances[0, 4, 1] = (0.5, 0.9, 0.2), 0.3, 0.005
    heat_map = HeatMap(("a", "b"), chances, 10, (85, 52))
    found = heat_map.defects(0.001)
    assert [(each.label, each.box) for each in found] == [
        ("a", (10, 10, 20, 10)),
        ("b", (80, 50, 5, 2)),
        ("a", (10, 40, 10, 10)),
    ]
    assert [heat_map.defects(least) for least in (0.25, 0.8, 0.95)] == [found[:2], found[:1], []]

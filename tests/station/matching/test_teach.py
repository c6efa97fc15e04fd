import math

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from imaging.errors import InputError
from imaging.geometry import Pose
from station import Template
from station.matching import selftest
from station.matching.overlap import covered_share
from station.matching.planes import borrow
from station.matching.pyramid import patch_around
from station.matching.refine import Limits, refine
from tests.station.matching.pictures import block, bumps, comb, draw, off_by, upright

PICTURE = upright(bumps(1), 64, 56)


def test_fine_detail_gets_a_shallower_pyramid_and_a_finer_angle_step():
    speckle = cv2.GaussianBlur(np.random.default_rng(0).integers(0, 256, (160, 160), np.uint8), (0, 0), 1.5)
    bold, fine = (Template.teach(image).report for image in (upright(bumps(2, 80), 160, 160), speckle))
    assert bold.passed_self_test and fine.passed_self_test
    assert bold.pyramid[0] > 2 * fine.pyramid[0] and bold.pyramid[-1] == fine.pyramid[-1] == 1
    assert bold.angle_step_deg > fine.angle_step_deg
    assert fine.warnings == []


def test_fine_texture_is_scanned_on_some_of_its_cells_and_still_found():
    scene = cv2.GaussianBlur(np.random.default_rng(1).integers(0, 256, (240, 240), np.uint8), (0, 0), 1.0)
    template = Template.teach(scene[90:150, 70:170])
    bank, cells = template._model.bank, 60 * 100 / template.report.pyramid[0] ** 2
    assert np.diff(bank.tap_starts).max() < cells / 2
    (match,) = template.find(np.rot90(scene))
    assert max(off_by(match, Pose(119.5, 119.5, 90))) < 0.1


@pytest.mark.parametrize("method", ["intensity", "gradient", "contrast"])
def test_a_large_template_is_tried_shrunk_and_found_at_full_size(method, monkeypatch):
    tried, trials = [], selftest._trials
    monkeypatch.setattr(
        selftest, "_trials", lambda pattern, *rest, **keys: tried.append(pattern) or trials(pattern, *rest, **keys)
    )
    cells = np.random.default_rng(2).integers(40, 220, (9, 9), np.uint8)
    scene = cv2.GaussianBlur(cells.repeat(140, 0).repeat(140, 1), (0, 0), 1.5)
    template = Template.teach(scene[200:1101, 200:1001], method=method)
    assert tried[0].image.size < 901 * 801 / 4 and template.report.passed_self_test
    (match,) = template.find(np.rot90(scene))
    assert max(off_by(match, Pose(650, 659, 90))) < 0.1


def test_a_fit_climbs_a_long_gentle_slope_to_its_top():
    shape, pose = bumps(3, 60, 5), Pose(150.0, 150.0)
    model = Template.teach(upright(shape, 120, 120, noise=0), coarsest_cells=3000)._model
    scene, start = draw((300, 300), (shape, pose), noise=0), (pose.x + 7 * model.top_factor, pose.y, 0.0, 1.0)
    plane = patch_around(borrow(scene), model.ladder, 0, (pose.x, pose.y, 0.0, 1.5))
    fit = refine(plane, model.ladder, 0, start, Limits(0.0, 0.0, 1.0, 1.0, 0.5), 0.0)
    assert math.dist(fit.pose[:2], (pose.x, pose.y)) < 0.5


@pytest.mark.parametrize(
    ("half_v", "at", "turns"), [(12, (0, 0), {180}), (24, (0, 0), {90, 180, 270}), (12, (6, 4), {180})]
)
def test_symmetry_is_reported(half_v, at, turns):
    report = Template.teach(upright(block(24, half_v, 100, at), 80, 80)).report
    assert {round(like.turn_deg) % 360 for like in report.symmetries if like.score > 0.95} == turns
    assert "symmetric" in report.warnings[0]


def test_a_symmetry_that_the_range_rules_out_is_not_reported():
    assert Template.teach(upright(block(24, 12, 100), 80, 80), angle_range=(-10, 10)).report.warnings == []


def test_a_repeat_is_reported_with_its_pitch():
    report = Template.teach(upright(comb(7.0), 110, 120), angle_range=(0, 0)).report
    assert (abs(report.repeats[0].u), abs(report.repeats[0].v)) == pytest.approx((0, 7), abs=0.4)
    assert "repeats" in report.warnings[0]


def test_a_stripe_can_slide():
    report = Template.teach(upright(block(500, 10, 100), 80, 80), angle_range=(0, 0)).report
    assert abs(math.remainder(report.slide_direction_deg, 180)) < 2


@pytest.mark.parametrize(
    ("image", "options", "cause"),
    [
        (np.full((50, 50), 255, np.uint8), {}, "flat"),
        (upright(bumps(1), 64, 56, noise=0, background=400), {}, "flat"),
        (np.random.default_rng(0).normal(90, 2, (60, 60)).astype(np.uint8), {}, "flat"),
        (PICTURE[:5], {}, "sides of 6 px"),
        (np.zeros((5001, 5001), np.uint8), {}, "25 megapixels"),
        (
            np.random.default_rng(0).integers(0, 256, (2, 200), np.uint8).repeat(10, 0).repeat(15, 1),
            {},
            "long and thin",
        ),
        (PICTURE.astype(float), {}, "uint8 or uint16"),
        (None, {}, "not NoneType"),
        (PICTURE, {"mask": np.ones((3, 3))}, "template's shape"),
        (PICTURE, {"mask": np.zeros(PICTURE.shape)}, "too few pixels"),
        (PICTURE, {"angle_range": (0, math.nan)}, "finite"),
        (PICTURE, {"scale_range": (1.2, 0.8)}, "must rise"),
        (PICTURE, {"method": "edges"}, "method must be"),
    ],
)
def test_teaching_refuses(image, options, cause):
    with pytest.raises(InputError, match=cause):
        Template.teach(image, **options)


@pytest.mark.parametrize(
    "options", [{"min_score": 70}, {"max_count": 0}, {"max_overlap": math.nan}, {"angle_range": (-30, 30)}]
)
def test_finding_refuses(options):
    with pytest.raises(InputError, match=next(iter(options))):
        Template.teach(PICTURE, angle_range=(-10, 10)).find(PICTURE, **options)


poses = st.builds(Pose, st.floats(-80, 80), st.floats(-80, 80), st.floats(-180, 180), st.floats(0.8, 1.25))


@given(poses, poses)
def test_overlap_agrees_with_opencv(below, above):
    area, _ = cv2.intersectConvexConvex(np.float32(below.corners(100, 60)), np.float32(above.corners(99, 59)))
    placements = ((pose.x, pose.y, math.radians(pose.angle_deg), pose.scale) for pose in (below, above))
    assert covered_share(*placements, 50.0, 30.0) == pytest.approx(area / (6000 * below.scale**2), abs=1e-3)

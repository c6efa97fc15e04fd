import math
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest

from imaging.clock import Deadline
from imaging.geometry import Pose
from recipes.folder import assemble
from station.pipeline.cycle import run_cycle
from station.pipeline.frames import Frame, HeldFrames, Shot
from station.pipeline.job import Job
from station.pipeline.result import PoseSource, Reason, Verdict
from tests.station.pipeline.parts import (
    HOME,
    LEVELS,
    SIZE,
    cycle,
    error_px,
    make_job,
    photograph,
    recipe,
    scene,
    shapes,
    usual_job,
)

POSE = Pose(420.2, 400.6, 25.0)
POSE_KEYS = ("pose_source", "x_px", "y_px", "angle_deg", "x_mm", "y_mm", "rz_deg", "score", "uncertainty_px")


def assert_refused(result, reason, level):
    assert (result.verdict, result.reason, result.failed_level) == (Verdict.NOT_LOCATED, reason, level)
    assert f'"{level}"' in result.message
    assert all(result.to_json()[key] is None for key in POSE_KEYS)


@pytest.mark.parametrize("seed", range(8))
def test_the_pick_follows_the_last_level(seed):
    rng = np.random.default_rng(seed)
    pose, bend_deg = Pose(*rng.uniform((430, 370), (470, 390)), rng.uniform(-180, 180)), rng.uniform(-6, 6)
    result = cycle(usual_job(), scene(*shapes(pose, bend_deg=bend_deg)))
    assert (result.verdict, result.pose_source, result.steps) == (Verdict.PASS, PoseSource.DIRECT, ())
    assert error_px(result, pose) < result.uncertainty.px < 0.2
    assert abs(math.remainder(result.pick.angle_deg - pose.angle_deg - bend_deg, 360)) < 0.08
    assert [(level.name, level.found) for level in result.levels] == [(level["name"], True) for level in LEVELS]
    assert all(level.score > 0.95 and level.ms > 0 for level in result.levels)
    assert 0.7 < result.levels[-1].runner_up < result.score - 0.05


def test_an_empty_frame_and_a_torn_cable():
    assert_refused(cycle(usual_job(), scene()), Reason.ABSENT, "body")
    torn = cycle(usual_job(), scene(*shapes(POSE, pins=False)), -2, 2)
    assert torn.pick is None and torn.failed_level in ("cable", "pins") and torn.levels[0].found


def test_a_level_looks_only_where_the_one_before_puts_it():
    stray_comb = shapes(POSE.moved(-100, 220))[1]
    assert cycle(usual_job(), scene(*shapes(POSE, pins=False), stray_comb)).pick is None
    assert error_px(cycle(usual_job(), scene(*shapes(POSE), stray_comb)), POSE) < 0.1


def test_two_parts_are_ambiguous():
    result = cycle(usual_job(), scene(*shapes(Pose(200, 200)), *shapes(Pose(700, 560, 180))))
    assert_refused(result, Reason.AMBIGUOUS, "body")
    assert result.steps == ()


@pytest.mark.parametrize(("pose", "level"), [(Pose(70, 380), "body"), (Pose(640, 380), "cable")])
def test_a_part_at_the_edge_is_cut_off(pose, level):
    assert_refused(cycle(usual_job(), scene(*shapes(pose))), Reason.CUT_OFF, level)


def test_a_cable_bent_past_its_range_gives_no_pose():
    assert cycle(usual_job(), scene(*shapes(POSE, bend_deg=13))).pick is None


@pytest.mark.parametrize("angle", [10, -170])
def test_later_levels_settle_a_symmetric_first_one(angle):
    pose = Pose(450, 380, angle)
    assert error_px(cycle(make_job(marked=False), scene(*shapes(pose, marked=False))), pose) < 0.1


def test_a_symmetric_part_is_ambiguous_unless_the_recipe_says_either_way_will_do():
    lit, options = scene(shapes(Pose(450, 380, 160), marked=False)[0]), {"levels": LEVELS[:1], "pick": None}
    assert_refused(cycle(make_job(marked=False, **options), lit), Reason.AMBIGUOUS, "body")
    pick = cycle(make_job(marked=False, symmetry=2, **options), lit).pick
    assert (pick.x, pick.y, pick.angle_deg) == pytest.approx((450, 380, -20), abs=0.1)


def test_a_box_with_edges_one_way_never_gives_a_pose():
    plain_cable = {"name": "cable", "box": [410, 320, 60, 120], "search_margin": 10}
    result = cycle(make_job(levels=(LEVELS[0], plain_cable)), scene(*shapes(POSE)))
    assert result.pick is None and result.reason in (Reason.UNCERTAIN, Reason.AMBIGUOUS)


def test_a_tolerance_that_the_pixels_cannot_meet_is_refused():
    assert_refused(cycle(make_job(tolerance_px=0.01), scene(*shapes(POSE))), Reason.UNCERTAIN, "pins")


def test_later_levels_grow_with_the_first():
    pose = replace(POSE, scale=1.08)
    job = make_job(levels=({**LEVELS[0], "scale_range": [0.9, 1.1]}, *LEVELS[1:]))
    assert error_px(cycle(job, scene(*shapes(pose))), pose) < 0.15


def test_gradient_levels_and_ignored_boxes():
    levels = [{**level, "method": "gradient"} for level in LEVELS]
    levels[0]["ignore"] = [[320, 380, 40, 40]]
    assert error_px(cycle(make_job(levels=levels), scene(*shapes(POSE))), POSE) < 0.1


def run_on_image(job, image):
    return run_cycle(job, HeldFrames({Shot(): Frame(image)}), Deadline.never())


def test_depth_and_colour_do_not_change_the_answer():
    image = photograph(scene(*shapes(POSE)) * 2.2)
    expected = run_on_image(usual_job(), image).pick
    for form in (image.astype(np.uint16) * 257, image.astype(np.uint16) * 16, np.dstack([image] * 3)):
        pick = run_on_image(usual_job(), form).pick
        assert (pick.x, pick.y) == pytest.approx((expected.x, expected.y), abs=0.02)


def test_a_frame_of_another_size_is_an_error():
    result = run_on_image(usual_job(), photograph(scene())[:700])
    assert (result.verdict, result.reason) == (Verdict.ERROR, Reason.WRONG_FRAME_SIZE)
    assert "900 x 700" in result.message and "900 x 760" in result.message


def test_parts_whose_fine_texture_differs_are_still_located():
    def textured(pose, seed):
        grain = cv2.GaussianBlur(np.random.default_rng(seed).normal(0, 60, SIZE[::-1]), (0, 0), 1).astype(np.float32)
        body = scene(shapes(pose)[0])
        return body + grain * (body > 90)

    job = Job.prepare(assemble(recipe(LEVELS[:1], pick=None, tolerance_deg=1), Path(), photograph(textured(HOME, 1))))
    result = cycle(job, textured(POSE, 2))
    assert math.dist((result.pick.x, result.pick.y), (POSE.x, POSE.y)) < result.uncertainty.px < 1

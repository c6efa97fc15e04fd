import os
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from imaging.geometry import Box, Pose
from station import Template
from station.matching import cores
from tests.station.matching.pictures import block, bumps, comb, draw, off_by, plain_ncc, upright

PART = bumps(1)
PICTURE = upright(PART, 64, 56)
POSE = Pose(130.3, 88.6, 37.0)
SCENE = draw((260, 200), (PART, POSE))


@cache
def taught(**options):
    return Template.teach(PICTURE, **options)


def assert_at(matches, *poses, px=0.1, deg=0.3):
    assert len(matches) == len(poses)
    for pose in poses:
        assert any(np.all(np.less(off_by(match, pose), (px, deg))) for match in matches), (pose, matches)


@given(st.floats(50, 210), st.floats(50, 150), st.floats(-180, 180), st.sampled_from(["intensity", "gradient"]))
def test_finds_any_pose_to_a_fraction_of_a_pixel(x, y, angle, method):
    pose = Pose(x, y, angle)
    matches = taught(method=method).find(draw((260, 200), (PART, pose)))
    assert_at(matches, pose, px=0.15, deg=0.4)
    assert -180 < matches[0].angle <= 180


@pytest.mark.parametrize("angle_range", [(170, -170), (170, 190), (-190, -170)])
def test_a_range_may_cross_180(angle_range):
    template = taught(angle_range=angle_range)
    for angle in (173, 180, -174):
        assert_at(template.find(draw((260, 200), (PART, Pose(120, 90, angle)))), Pose(120, 90, angle))
    assert template.find(draw((260, 200), (PART, Pose(120, 90, 0))), min_score=0.8) == []


def test_a_match_never_leaves_the_range():
    assert taught(angle_range=(0, 0)).find(draw((260, 200), (PART, Pose(120, 90, 3))))[0].angle == 0
    assert taught().find(SCENE, angle_range=(0, 35))[0].angle == pytest.approx(35)


@pytest.mark.parametrize("scale", [0.82, 1.0, 1.22])
def test_finds_the_scale(scale):
    pose = Pose(130, 100, -70, scale)
    matches = taught(scale_range=(0.8, 1.25)).find(draw((260, 200), (PART, pose)))
    assert_at(matches, pose)
    assert matches[0].scale == pytest.approx(scale, abs=0.005)


def test_gradients_find_a_part_whose_contrast_is_reversed():
    assert_at(taught(method="gradient").find(255 - SCENE), POSE, px=0.15)


def test_masked_pixels_count_for_nothing():
    mask, scribbled = np.ones(PICTURE.shape, bool), PICTURE.copy()
    mask[10:30, 20:45], scribbled[10:30, 20:45] = False, 255
    scene = draw((260, 200), (PART, POSE), (block(9, 6, 150, (1, -8)), POSE))
    matches = Template.teach(PICTURE, mask).find(scene)
    assert matches == Template.teach(scribbled, mask * np.uint8(255)).find(scene)
    assert_at(matches, POSE, px=0.15, deg=0.4)
    assert matches[0].score == pytest.approx(plain_ncc(PICTURE, scene, matches[0].pose, mask), abs=1e-4)
    assert matches[0].score > 0.99 > taught().score(scene, POSE) + 0.02


def test_many_instances_come_best_first():
    poses = [Pose(50 + 90 * i + 0.3 * j, 50 + 90 * j, 41 * (i + 5 * j)) for i in range(5) for j in range(4)]
    scene = draw((460, 370), *((PART, pose) for pose in poses), noise=3)
    matches = taught().find(scene, 0.8, max_count=50)
    assert_at(matches, *poses, px=0.25, deg=0.8)
    assert [match.score for match in matches] == sorted((match.score for match in matches), reverse=True)
    assert taught().find(scene, 0.8, max_count=7) == matches[:7]


def test_thousands_of_touching_instances():
    tile = upright(bumps(5, 12), 24, 24)
    matches = Template.teach(tile, angle_range=(0, 0)).find(np.tile(tile, (50, 60)), 0.95, max_count=5000)
    assert sorted((round(m.x - 11.5), round(m.y - 11.5)) for m in matches) == [
        (24 * i, 24 * j) for i in range(60) for j in range(50)
    ]


@pytest.mark.parametrize(("max_overlap", "count"), [(0.0, 1), (0.1, 1), (0.25, 2)])
def test_overlap_is_the_share_that_a_better_match_covers(max_overlap, count):
    scene = draw((260, 200), (PART, Pose(100, 100)), (PART, Pose(152, 100)))  # 12 of 64 px
    assert len(taught().find(scene, 0.8, 5, max_overlap)) == count


@pytest.mark.parametrize("pose", [Pose(17, 100, 0), Pose(243, 80, 100), Pose(90, 14, -160), Pose(235, 178, 45)])
def test_a_part_partly_out_of_the_frame_is_scored_on_what_shows(pose):
    scene = draw((260, 200), (PART, pose))
    matches = taught().find(scene)
    assert_at(matches, pose, px=0.2, deg=0.5)
    assert matches[0].visible == pytest.approx(pose.share_inside(64, 56, (260, 200)), abs=0.04)
    assert matches[0].score == pytest.approx(plain_ncc(PICTURE, scene, matches[0].pose), abs=2e-4)
    assert taught().find(scene, min_visible=1) == []


def test_a_region_holds_the_centre():
    scene = draw((260, 200), (PART, Pose(60, 100)), (PART, Pose(190, 100)))
    assert_at(taught().find(scene, max_count=2, region=Box(185, 95, 10, 10)), Pose(190, 100))
    assert taught().find(scene, region=Box(-500, -500, 100, 100)) == []


def read_only(image):
    image = image.copy()
    image.flags.writeable = False
    return image


@pytest.mark.parametrize(
    "form",
    [
        lambda image: image.astype(np.uint16) * 257,
        lambda image: image.astype(np.uint16) * 16,
        lambda image: image.astype(np.uint16) + 60000,
        lambda image: cv2.cvtColor(image, cv2.COLOR_GRAY2BGR),
        lambda image: cv2.cvtColor(image, cv2.COLOR_GRAY2BGRA),
        lambda image: np.pad(image, 9)[9:-9, 9:-9],
        lambda image: image[::-1].copy()[::-1],
        lambda image: image.repeat(2, axis=1)[:, ::2],
        lambda image: np.dstack([image] * 3)[..., ::-1],
        np.asfortranarray,
        read_only,
    ],
)
def test_every_form_of_the_same_pixels_gives_the_same_match(form):
    (expected,) = taught().find(SCENE)
    for (match,) in (taught().find(form(SCENE)), Template.teach(form(PICTURE)).find(form(SCENE))):
        assert off_by(match, expected.pose) < (0.03, 0)
        assert match.score == pytest.approx(expected.score, abs=2e-4)


@given(st.floats(-20, 280), st.floats(0, 200), st.floats(-180, 180), st.floats(0.5, 2), st.booleans())
def test_a_score_is_the_plain_ncc(x, y, angle, scale, deep):
    pose, scene = Pose(x, y, angle, scale), np.clip(SCENE * 2.0, 0, 255).astype(np.uint16 if deep else np.uint8)
    if pose.share_inside(64, 56, (260, 200)) > 0.2:
        assert taught().score(scene, pose) == pytest.approx(plain_ncc(PICTURE, scene, pose), abs=5e-3)


def test_a_template_of_megapixels_scores_exactly_on_any_number_of_cores(monkeypatch):
    rng = np.random.default_rng(0)
    world = cv2.resize(rng.integers(120, 400, (60, 70)).astype(np.float32), (2600, 2300), interpolation=cv2.INTER_CUBIC)
    picture = np.clip(world[350:1950, 400:2200], 0, 255).astype(np.uint8)  # half of it saturated
    turned = cv2.warpAffine(world, cv2.getRotationMatrix2D((1299.5, 1149.5), 12, 1), (2600, 2300))
    scene = np.clip(turned + 9 * rng.standard_normal(turned.shape, np.float32), 0, 255).astype(np.uint8)
    template = Template.teach(picture, angle_range=(-20, 20))
    matches = template.find(scene)
    assert_at(matches, Pose(1299.5, 1149.5, 12), px=0.3, deg=0.03)
    assert matches[0].score == pytest.approx(plain_ncc(picture, scene, matches[0].pose), abs=1e-5)
    for core_count in (1, 5):
        monkeypatch.setattr(cores, "local_cores", lambda count=core_count: count)
        assert template.find(scene) == matches


@pytest.mark.parametrize("level", [0, 90, 255])
def test_a_flat_scene_scores_zero(level):
    scene = np.full((200, 260), level, np.uint8)
    assert taught().find(scene, min_score=0) == []
    assert taught().score(scene, POSE) == 0


@given(st.integers(1, 90), st.integers(1, 90), st.sampled_from(["intensity", "gradient"]), st.booleans())
def test_any_small_scene_gives_sane_matches(width, height, method, deep):
    scene = SCENE[60 : 60 + height, 100 : 100 + width].astype(np.uint16 if deep else np.uint8)
    for match in taught(method=method).find(scene, min_score=0.1, max_count=5, max_overlap=1):
        assert 0.1 <= match.score <= 1
        assert -0.5 <= match.x <= width and -0.5 <= match.y <= height


def test_a_scene_that_is_the_template_and_the_smallest_template():
    assert_at(taught().find(PICTURE), Pose(31.5, 27.5), px=0.01)
    speckle = cv2.GaussianBlur(np.random.default_rng(2).integers(0, 256, (40, 40), np.uint8), (0, 0), 0.8)
    assert_at(Template.teach(speckle[20:26, 9:15], angle_range=(0, 0)).find(speckle), Pose(11.5, 22.5))


@pytest.mark.parametrize("seed", range(6))
def test_a_comb_never_slips_a_pitch(seed):
    rng = np.random.default_rng(seed)
    pose = Pose(*rng.uniform(180, 220, 2), rng.uniform(-180, 180))
    shaded = draw((400, 400), (comb(), pose), (lambda u, v: v / 6, pose), noise=2, seed=seed)
    assert_at(Template.teach(upright(comb(), 110, 120)).find(shaded), pose, px=0.5)


def test_a_template_survives_pickling():
    expected = (template := Template.teach(PICTURE)).find(SCENE)
    copy = pickle.loads(pickle.dumps(template))
    del template
    assert copy.find(SCENE) == expected


def test_threads_share_a_template():
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(taught().find, [SCENE] * 40)) == [taught().find(SCENE)] * 40


def test_a_processor_with_narrow_vectors_gives_the_same_match(tmp_path):
    np.savez(tmp_path / "pair.npz", PICTURE, SCENE)
    script = (
        "import sys, numpy, station; picture, scene = numpy.load(sys.argv[1]).values();"
        "(m,) = station.Template.teach(picture).find(scene); print(m.x, m.y, m.angle, m.score)"
    )
    generic = {**os.environ, "NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": ""}
    printed = subprocess.check_output([sys.executable, "-c", script, tmp_path / "pair.npz"], env=generic)
    (match,) = taught().find(SCENE)
    assert list(map(float, printed.split())) == pytest.approx([match.x, match.y, match.angle, match.score], abs=2e-3)


def test_rivals_may_stop_at_a_coarse_level_where_fine_grain_no_longer_counts():
    shape, pose = bumps(4, 100), Pose(190.3, 170.6, 40)
    template, scene = Template.teach(upright(shape, 200, 200)), draw((380, 340), (shape, pose), noise=25)
    (exact,), (rough,) = (template.rivals(scene, 0.2, 1, 0.1, None, None, cell_px=size) for size in (1, 8))
    assert rough.score > exact.score + 0.1
    assert max(off_by(rough, pose)) < 1

import math

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from imaging.surface.flaws import MASK_DEPTH, Floor, Hollow, Kind, Scratch, Surface, carve
from imaging.surface.lights import FLAT, Dome, Finish, Ring, reflectance, shade
from imaging.surface.scenes import random_flaw, random_scene
from imaging.surface.textures import brushed, grain

MIRROR = Finish(gloss=1, roughness=0.01)


def flat(side=120):
    return Surface(np.zeros((side, side), np.float32), np.ones((side, side), np.float32))


def tilted(slope, heading_deg):
    surface, (y, x) = flat(9), np.indices((9, 9))
    surface.height[:] = slope * (x * math.cos(math.radians(heading_deg)) + y * math.sin(math.radians(heading_deg)))
    return surface


@given(st.integers(0, 2**32))
def test_a_mask_is_exactly_what_was_sunk_even_at_the_border(seed):
    surface = flat()
    box, inside = carve(surface, random_flaw(np.random.default_rng(seed), (120, 120)))
    mask = np.zeros((120, 120), bool)
    mask[box.slices] = inside
    assert mask.any() and np.array_equal(mask, surface.height / surface.height.min() > MASK_DEPTH)


def test_a_flaw_beside_the_surface_changes_nothing():
    surface = flat()
    assert carve(surface, Hollow(Kind.PIT, (-40, 300), 0, 3, 0.3))[1].size == 0 and not surface.height.any()


def test_the_three_scratches_differ_in_their_floors():
    floors = {}
    for floor in Floor:
        surface = flat()
        _, mask = carve(surface, Scratch((60, 60), 0, 100, 8, 0.3, floor))
        floors[floor] = -surface.height[60, 30:90]
        assert cv2.boundingRect(mask.view(np.uint8))[2:] == (pytest.approx(94, abs=4), pytest.approx(7, abs=1))
    assert np.ptp(floors[Floor.FLAT]) < 1e-6
    assert (np.diff(floors[Floor.GRADIENT]) < 0).all()
    assert np.count_nonzero(np.diff(np.sign(np.diff(floors[Floor.MICRO_TEXTURE])))) > 5


def test_textures_have_the_slope_asked_for_and_brushing_has_a_direction():
    rng = np.random.default_rng(0)
    even, along_x, along_y = grain(rng, (200, 300), 3, 0.1), *(brushed(rng, (200, 300), 2, 0.1, a) for a in (0, 90))
    slopes = np.array([[np.diff(each, axis=axis).std() for axis in (1, 0)] for each in (even, along_x, along_y)])
    assert even.shape == along_y.shape == (200, 300)
    assert slopes == pytest.approx(np.array([[0.1, 0.1], [0, 0.1], [0.1, 0]]), abs=0.01)


def test_a_mirror_shows_what_the_law_of_reflection_says():
    def seen(light, slope, heading_deg=0.0, turn_deg=0.0):
        return shade(tilted(slope, heading_deg), reflectance(light, MIRROR, turn_deg))[4, 4]

    ring, dome = Ring(elevation_deg=40, width_deg=10), Dome(port_deg=8, dimmed=1)
    assert seen(ring, math.tan(math.radians(25))) > 20 * max(seen(ring, 0), seen(ring, math.tan(math.radians(35))))
    assert seen(dome, 0) < 0.15 and seen(dome, 0.12) == pytest.approx(1, abs=0.01)
    for heading_deg, turn_deg, dark in ((0, 0, True), (180, 0, True), (60, 0, False), (60, 60, True), (60, -60, False)):
        assert (seen(dome, 0.4, heading_deg, turn_deg) < 0.2) == dark


def test_a_matte_surface_hardly_minds_its_slope():
    table = reflectance(Dome(dimmed=1), Finish(gloss=0))
    assert np.ptp(table[FLAT - 10 : FLAT + 10, FLAT - 10 : FLAT + 10]) < 0.1


@pytest.mark.parametrize("light", [None, Dome(), Ring(bars=4, coaxial=1)])
def test_a_scene_repeats_from_its_seed_and_shows_only_inside_its_mask(light):
    scenes = [random_scene(np.random.default_rng(seed), (96, 130), 4, light) for seed in (0, 0, *range(1, 9))]
    assert np.array_equal(scenes[0].image, scenes[1].image) and not np.array_equal(scenes[0].image, scenes[2].image)
    assert all(scene.image.shape == scene.mask.shape == (96, 130) and scene.mask.max() <= 4 for scene in scenes)
    assert not any(scene.shown[scene.mask == 0].any() for scene in scenes)
    assert 0 < sum(scene.shown.sum() for scene in scenes) < sum((scene.mask > 0).sum() for scene in scenes)

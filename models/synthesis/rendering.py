"""Rendered surfaces as a labelled set. No real defect is needed."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Literal

import cv2
import numpy as np
from numpy.typing import NDArray

from imaging.errors import InputError
from imaging.files import read_image
from imaging.surface.flaws import Kind, Scratch
from imaging.surface.lights import Light
from imaging.surface.scenes import Scene, random_dome, random_ring, random_scene
from models.datasets import Sample
from models.detection.prepare import eight_bits
from models.synthesis.marks import mark_of
from models.synthesis.output import Made

MOST_FLAWS = 2
LEAST_SHOWN_PX = 8
SHOWN_SPAN = 0.7  # of a flaw's length must show, or its box would teach a detector to guess
TRIES = 500
LEVEL_RANGE = 20, 235


@dataclass(frozen=True)
class Look:
    side_px: int = 300  # the paper's
    light: Literal["any", "dome", "ring"] = "any"
    surface: Literal["any", "plastic", "metal"] = "any"
    kinds: Sequence[Kind] = (Kind.SCRATCH,)
    good_share: float = 0.25
    label: str | None = None  # for every flaw, in place of its kind


def render(look: Look, count: int, seed: int, real: Sequence[Sample] = ()) -> Iterator[Made]:
    """Each image takes the grey level of one of the `real` ones, if there are any."""
    level_of = cache(lambda sample: float(np.clip(np.median(eight_bits(read_image(sample.path), 1)), *LEVEL_RANGE)))
    for number in range(count):
        rng = np.random.default_rng([seed, number])
        sources = [real[int(rng.integers(len(real)))]] if real else []
        level = level_of(sources[0]) if real else None
        good = int((number + 1) * look.good_share) > int(number * look.good_share)
        for scene_seed in rng.integers(2**63, size=TRIES).tolist():
            scene = _scene(look, scene_seed, int(rng.integers(MOST_FLAWS)) + 1, level)
            if all(_shows(scene, scene.mask == flaw) for flaw in range(1, len(scene.flaws) + 1)):
                break
        else:
            raise InputError(f"No flaw showed in {TRIES} renders. Choose another --light, --surface or --kind.")
        if good:  # the same surface and light, or the textures that hide flaws would be a sign of a good part
            scene = _scene(look, scene_seed, 0, level)
        marks = (mark_of(look.label or flaw.kind.value, scene.mask == n) for n, flaw in enumerate(scene.flaws, 1))
        note = ", ".join(f"{flaw.floor} scratch" if isinstance(flaw, Scratch) else flaw.kind for flaw in scene.flaws)
        yield Made(scene.image, tuple(marks), sources, note, mask=(scene.mask > 0) * np.uint8(255))


def _scene(look: Look, seed: int, flaws: int, level: float | None) -> Scene:
    rng = np.random.default_rng(seed)
    light: Light | None = (
        None if look.light == "any" else random_dome(rng) if look.light == "dome" else random_ring(rng)
    )
    metal = None if look.surface == "any" else look.surface == "metal"
    return random_scene(rng, (look.side_px, look.side_px), flaws, light, metal=metal, kinds=look.kinds, level=level)


def _shows(scene: Scene, flaw: NDArray[np.bool_]) -> bool:
    shown = scene.shown & flaw
    whole_px, shown_px = (math.hypot(*cv2.boundingRect(mask.view(np.uint8))[2:]) for mask in (flaw, shown))
    return bool(np.count_nonzero(shown) >= LEAST_SHOWN_PX and shown_px >= SHOWN_SPAN * whole_px)

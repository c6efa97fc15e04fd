"""Learning where the stage turns in the image, from a part that is located in each of its views."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from imaging.clock import Deadline
from imaging.errors import InputError
from imaging.geometry import Point
from recipes.folder import RecipeFiles
from station.pipeline.frames import FrameSource, Shot
from station.pipeline.inspection.areas import corners, to_image
from station.pipeline.job import Job

MOST_MISS_PX = 3.0
_LEAST_TURN_DEG = 10.0


class StageCentre(NamedTuple):
    centre: Point
    clockwise: bool
    worst_px: float  # at the corners of the anchor's box


def learn_stage_centre(files: RecipeFiles, leader: str, parts: Sequence[FrameSource]) -> StageCentre:
    recipe = files.recipe
    if leader not in recipe.view_names or recipe.leader(leader) != leader or not recipe.levels_of(leader):
        raise InputError(f'The recipe has no view "{leader}" with levels of its own to locate the part by.')
    alike = (name for name in recipe.view_names if recipe.view(name).camera == recipe.view(leader).camera)
    views = [name for name in alike if recipe.leader(name) == leader and abs(recipe.turn_deg(name)) >= _LEAST_TURN_DEG]
    if not views:
        raise InputError(f'No view follows "{leader}" with its camera and the stage turned by {_LEAST_TURN_DEG:g} deg.')
    locator = Job.locator(files, leader)
    outline, moves = corners(locator.anchor.settings.box), []
    for number, part in enumerate(parts, 1):
        seen = {}
        for name in (leader, *views):
            if (frame := part.take(Shot(name), Deadline.never())) is None:
                raise InputError(f'Part {number} has no view "{name}". Name its file like p1@{name}.png.')
            if (located := locator.locate(frame.image)).pick is None:
                raise InputError(f'Part {number} was not located in view "{name}". {located.message}')
            seen[name] = to_image(locator.placement(located), outline)
        moves += [(seen[leader], seen[name], np.full(4, recipe.turn_deg(name))) for name in views]
    before, after, turns_deg = (np.concatenate(column) for column in zip(*moves, strict=True))
    fits = []
    for clockwise in (False, True):
        turns = np.exp((1j if clockwise else -1j) * np.radians(turns_deg))
        # after = centre + turn * (before - centre)
        centre = np.vdot(1 - turns, after - turns * before) / np.vdot(1 - turns, 1 - turns)
        worst_px = float(abs(centre + turns * (before - centre) - after).max())
        fits.append(StageCentre((round(float(centre.real), 2), round(float(centre.imag), 2)), clockwise, worst_px))
    best = min(fits, key=lambda fit: fit.worst_px)
    if best.worst_px > MOST_MISS_PX:
        raise InputError(
            f"No turn about one centre explains these views: the best misses by {best.worst_px:.1f} px. "
            "The part slips, a stage_deg is wrong, or the camera is tilted. "
            "Leave stage_centre out, and the part is located in each view."
        )
    return best

"""Ways to guess a level's pose under bad light. A guess proves nothing: `cross_examine` decides."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

from imaging.geometry import Pose
from imaging.pixels import Image
from models.fusion import Fuser
from models.restoration import CONTEXT_PX, Restorer, context_scale, cut_context
from station.matching.template import Template
from station.pipeline.level import SearchArea, TaughtLevel

Cut = Callable[[Image], Image]

_LEAST_SCORE, _COUNT, _WITHIN = 0.2, 3, 0.15
_MOST_PEAKS = 24  # at so low a score, every frame is full of them


def by_local_contrast(level: TaughtLevel, area: SearchArea, image: Image) -> list[Pose]:
    """A match in which every neighbourhood counts alike, however bright or dark."""
    return _search(level, area, lambda cut: cut(image))


def by_restoration(level: TaughtLevel, area: SearchArea, image: Image, restorer: Restorer) -> list[Pose]:
    """The plain match, on the expected region repainted."""
    if level.restorer_patch is None:
        return []
    scale, middle = context_scale(level.settings.box) * area.expected.scale, (CONTEXT_PX - 1) / 2
    restored = restorer.restore(cut_context(image, replace(area.expected, scale=scale)), level.restorer_patch)
    upright = cut_context(restored, Pose(middle, middle, 0, 1 / scale), round(CONTEXT_PX * scale))
    return _search_crop(level.template, area, replace(area.expected, scale=1.0), upright)


def by_fusion(level: TaughtLevel, area: SearchArea, images: Sequence[Image], fuser: Fuser) -> list[Pose]:
    """The local-contrast match, on a fusion of just the region that the level can lie in."""
    return _search(level, area, lambda cut: fuser.fuse([cut(image) for image in images]))


def _search(level: TaughtLevel, area: SearchArea, picture: Callable[[Cut], Image]) -> list[Pose]:
    """Search the picture that is made from whatever cut of the frames this level needs."""
    if (template := level.robust_template) is None:
        return []
    if area.margin_px is None:
        # A guess need be no finer than its witness, and an empty frame would take each chance peak to full size.
        frame, cell_px = picture(lambda image: image), level.witness.factor
        matches = template.rivals(frame, _LEAST_SCORE, _COUNT, _WITHIN, None, None, _MOST_PEAKS, cell_px)
        return [match.pose for match in matches]
    box, turn = level.settings.box, 1 if level.first else math.sin(math.radians(min(45, area.reach_deg)))
    reach = min(level.rim_px, (max(box.width, box.height) + turn * min(box.width, box.height)) / 2)
    side = 2 * math.ceil(reach * area.expected.scale + area.margin_px + 8)
    # The first level was taught with its angles in the frame, and later ones with theirs from the level before.
    origin = Pose(area.expected.x, area.expected.y, 0 if level.first else area.expected.angle_deg)
    return _search_crop(template, area, origin, picture(lambda image: cut_context(image, origin, side)))


def _search_crop(template: Template, area: SearchArea, origin: Pose, crop: Image) -> list[Pose]:
    """Search a crop whose middle and axes are those of `origin`."""
    middle = (len(crop) - 1) / 2
    local = replace(area, expected=Pose(middle, middle, area.expected.angle_deg - origin.angle_deg))
    matches = template.rivals(crop, _LEAST_SCORE, _COUNT, _WITHIN, local.bounds(), local.angle_range, _MOST_PEAKS)
    return [replace(origin.moved(m.x - middle, m.y - middle, m.angle), scale=m.scale) for m in matches]

"""A recipe's own reference images as a frame source, to try it with no part and no camera."""

from dataclasses import dataclass

import cv2
import numpy as np

from imaging.clock import Deadline
from imaging.geometry import Pose
from imaging.pixels import Image, white_level
from recipes.folder import RecipeFiles
from station.pipeline.frames import Frame, Shot
from station.pipeline.inspection.areas import UNMOVED


@dataclass(frozen=True)
class ReferenceFrames:
    """A view gets the reference that it is drawn on, turned as the stage would, for each exposure of its bracket."""

    files: RecipeFiles

    def take(self, shot: Shot, deadline: Deadline) -> Frame | None:
        recipe = self.files.recipe
        image = self.files.pictures.get(recipe.leader(shot.view))
        if image is None or shot.ev not in (0, *recipe.view(shot.view).bracket_ev):
            return None
        turned = recipe.placing(shot.view) == "turned"
        return Frame(carried(image, recipe.turned(shot.view, UNMOVED)) if turned else image)


def carried(image: Image, origin: Pose) -> Image:
    """The image as it looks once its origin has gone to that pose."""
    warp = cv2.getRotationMatrix2D((0, 0), origin.angle_deg, origin.scale)
    warp[:, 2] = origin.x, origin.y
    moved = cv2.warpAffine(image, warp, image.shape[1::-1], None, cv2.INTER_CUBIC, cv2.BORDER_REPLICATE)
    return np.minimum(moved, white_level(image), out=moved)  # a cubic overshoots, which would pass for more bits

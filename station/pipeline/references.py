"""A recipe's own reference images as a frame source, to try it with no part and no camera."""

from dataclasses import dataclass

import cv2
import numpy as np

from imaging.clock import Deadline
from imaging.geometry import Pose
from recipes.folder import RecipeFiles
from station.pipeline.frames import Frame, Shot
from station.pipeline.inspection.areas import UNMOVED, axis


@dataclass(frozen=True)
class ReferenceFrames:
    """A view gets the reference that it is drawn on, turned as the stage would, for each exposure of its bracket."""

    files: RecipeFiles

    def take(self, shot: Shot, deadline: Deadline) -> Frame | None:
        recipe = self.files.recipe
        image = self.files.pictures.get(recipe.leader(shot.view))
        if image is None or shot.ev not in (0, *recipe.view(shot.view).bracket_ev):
            return None
        if recipe.placing(shot.view) == "turned":
            warp = _matrix(recipe.turned(shot.view, UNMOVED))
            image = cv2.warpAffine(image, warp, image.shape[1::-1], None, cv2.INTER_CUBIC, cv2.BORDER_REPLICATE)
        return Frame(image)


def _matrix(pose: Pose) -> np.typing.NDArray[np.float64]:
    step = axis(pose)
    return np.array([[step.real, -step.imag, pose.x], [step.imag, step.real, pose.y]])

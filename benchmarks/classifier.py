"""The patch classifier's heat map beside grading patch by patch, and the renderer, on one core.

Run with `python -m benchmarks.classifier`.
"""

from functools import partial

import cv2
import numpy as np

from benchmarks.timing import median_ms
from drivers.sim.cell import plate_cell
from imaging.pixels import Image
from imaging.surface.scenes import random_scene
from models.classifier import PatchClassifier
from models.classifier.grading import PATCH_PX, STRIDE_PX
from models.detection.prepare import to_input
from models.runtime import SHIPPED, Model


def patch_by_patch(model: Model, image: Image) -> None:
    """The same network on each patch of the same grid, as the paper runs it."""
    patches = np.lib.stride_tricks.sliding_window_view(image, (PATCH_PX, PATCH_PX))[::STRIDE_PX, ::STRIDE_PX]
    for row in patches:
        for patch in row:
            model.run(images=to_input(patch, 1, (PATCH_PX, PATCH_PX)))


if __name__ == "__main__":
    cv2.setNumThreads(1)
    rng, model = np.random.default_rng(0), Model.load(SHIPPED / "classifier.onnx", "classifier", "cpu")
    square = random_scene(rng, (512, 512), 5).image
    for name, image in (("512 x 512", square), ("4096 x 3072", np.tile(square, (6, 8)))):
        print(f"find, {name:22}{median_ms(partial(PatchClassifier(model).find, image)):8.1f} ms")
    print(f"patch by patch, 512 x 512   {median_ms(partial(patch_by_patch, model, square), 3):8.1f} ms")
    print(f"a scene of 300 x 300        {median_ms(partial(random_scene, rng, (300, 300), 3), 51):8.1f} ms")
    for size in ((5472, 3648), (1824, 1216)):
        print(f"a plate's view, {size[0]} x {size[1]} {median_ms(plate_cell(size, 0).photograph):8.1f} ms")

"""A real image as patches see it: its levels, and where the part ends inside its frame."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from imaging.files import read_image
from imaging.pixels import Floats, Image, white_level
from models.datasets import Sample
from models.synthesis.patches.poisson import to_log

Window = tuple[slice, slice]

DEEPEST_MARGIN = 0.1  # of the frame
BACKGROUND = 0.45  # of the part's brightness


@dataclass(frozen=True)
class Surface:
    sample: Sample
    image: Image  # rows x columns x 1 or 3
    white: int
    usual: float  # the median of its logarithmic levels

    @classmethod
    def read(cls, sample: Sample) -> Self:
        image = np.atleast_3d(read_image(sample.path, colour=True))[..., :3]
        if (image == image[..., :1]).all():  # grey is often saved in three channels
            image = np.ascontiguousarray(image[..., :1])
        white = white_level(image)
        return cls(sample, image, white, float(np.median(to_log(image[::4, ::4], white))))

    def levels(self, window: Window) -> Floats:
        return to_log(self.image[window], self.white)

    def window(self, low: Floats, high: Floats, margin_px: float) -> Window:
        """The pixels between two corners and a margin around them, as far as the frame has them."""
        left, top = np.clip(np.floor(low - margin_px), 0, self.sample.size).astype(int)
        right, bottom = np.clip(np.ceil(high + margin_px), 0, self.sample.size).astype(int)
        return slice(top, bottom), slice(left, right)

    def margin_px(self, axis: int, far: bool, start: float, end: float) -> int:
        """How much dark background lies between the frame and the part, along a stretch of one side."""
        rows = self.image if axis else self.image.transpose(1, 0, 2)
        first = int(np.clip(start - 10, 0, rows.shape[1] - 1))
        strip = (rows[::-1] if far else rows)[: int(DEEPEST_MARGIN * len(rows)) + 2, first : max(int(end), first) + 10]
        ranked = np.sort(strip.max(axis=2), axis=1)
        profile = ranked[:, 3 * ranked.shape[1] // 4]  # a dark defect on the edge is not background
        return int(np.argmax(profile > BACKGROUND * profile[len(profile) // 2 :].mean()))

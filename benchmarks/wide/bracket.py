"""A part that the demo does not have: a brushed bracket with a keyed socket, on a littered belt."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from imaging.files import read_image
from imaging.geometry import Box, Pose
from imaging.pixels import Image
from imaging.surface.textures import brushed, swell

BORE = 0.07  # every length is a share of the frame's width


@dataclass(frozen=True)
class Bracket:
    """The seed decides its outline, holes and grain. With `photos`, its face and the belt are photographs."""

    size: tuple[int, int]
    seed: int
    photos: Sequence[Path] = ()

    def box(self, u: float, v: float, width: float, height: float) -> Box:
        """On the reference, about a point that is given from the frame's middle."""
        unit = self.size[0]
        left, top = (u - width / 2 + 0.5) * unit, (v - height / 2) * unit + self.size[1] / 2
        return Box(round(left), round(top), round(width * unit), round(height * unit))

    @property
    def whole(self) -> Box:
        return self.box(0, 0, 0.44, 0.3)

    @property
    def face(self) -> Box:
        """Grain and a few holes, with no outline."""
        return self.box(0, 0, 0.3, 0.18)

    @property
    def socket(self) -> Box:
        return self.box(0.13, 0.02, 0.055, 0.055)

    @property
    def bore(self) -> Box:
        return self.box(-0.09, 0, BORE, BORE)

    def frame(self, placement: Pose, number: int) -> Image:
        """`placement` carries the reference's points into it. Each `number` has its own belt and noise."""
        rng, (width, height) = np.random.default_rng([self.seed, number]), self.size
        frame = self._photo(rng, self.size) // 2 if self.photos else self._belt(rng)
        face, outline = self._drawn()
        warp = cv2.getRotationMatrix2D((0, 0), placement.angle_deg, 1)
        warp[:, 2] = placement.to_image(*self.whole[:2])
        cv2.copyTo(cv2.warpAffine(face, warp, self.size), cv2.warpAffine(outline, warp, self.size), frame)
        grain = np.tile(rng.normal(0, 2, (509, width)).round().astype(np.int8), (height // 509 + 1, 1))[:height]
        return cv2.add(cv2.GaussianBlur(frame, (5, 5), 0.9), grain, dtype=cv2.CV_8U)

    def _belt(self, rng: np.random.Generator) -> Image:
        mottle = cv2.convertScaleAbs(60 + 7 * swell(rng, (256, 306), 6))
        belt = cv2.resize(mottle, self.size, interpolation=cv2.INTER_LINEAR)
        for _ in range(40):
            axes = (rng.uniform(0.003, (0.04, 0.012)) * self.size[0]).astype(int).tolist()
            place, tone = rng.integers(0, self.size).tolist(), int(rng.integers(20, 220))
            cv2.ellipse(belt, place, axes, rng.uniform(0, 180), 0, 360, tone, -1)
        return belt

    def _photo(self, rng: np.random.Generator, size: tuple[int, int]) -> Image:
        photo = cv2.resize(read_image(self.photos[rng.integers(len(self.photos))]), size, interpolation=cv2.INTER_CUBIC)
        return cv2.normalize(photo, None, 90, 230, cv2.NORM_MINMAX, cv2.CV_8U)

    def _drawn(self) -> tuple[Image, Image]:
        """The upright part in its box, and where it covers the belt."""
        rng, (left, top, width, height) = np.random.default_rng(self.seed), self.whole
        if self.photos:
            face = self._photo(rng, (width, height))
        else:
            face = cv2.convertScaleAbs(160 + 6 * (grooves := brushed(rng, (height, width), 2, 1)) / grooves.std())
        corners = np.array([(0, 0.2), (0.12, 0), (0.6, 0), (0.66, 0.1), (1, 0.1), (1, 1), (0.3, 1), (0, 0.86)])
        corners = (0.05 + 0.9 * corners + rng.uniform(-0.02, 0.02, corners.shape)) * (width, height)
        outline = cv2.fillPoly(np.zeros_like(face), [corners.astype(np.int32)], 255)
        bore = np.subtract(self.bore.centre, (left, top)).round().astype(int).tolist()
        cv2.circle(face, bore, self.bore.width // 2, 30, -1, cv2.LINE_AA)
        for place in rng.uniform((0.42, 0.25), (0.68, 0.8), (4, 2)) * (width, height):
            cv2.circle(face, place.astype(int).tolist(), round(rng.uniform(0.01, 0.025) * width), 40, -1, cv2.LINE_AA)
        socket = face[self.socket._replace(x=self.socket.x - left, y=self.socket.y - top).slices]
        cells = np.pad(rng.choice(np.uint8([45, 110, 205]), (7, 7)), 1, constant_values=45)
        rim = math.ceil(0.1 * len(socket))
        socket[rim:-rim, rim:-rim] = cv2.resize(cells, (len(socket) - 2 * rim,) * 2, interpolation=cv2.INTER_NEAREST)
        return face, outline

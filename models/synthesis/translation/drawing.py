"""Drawing defects on good images with a trained generator."""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np

from imaging.files import read_image
from imaging.geometry import Box
from imaging.pixels import Floats, Image, white_level
from models.datasets import Mark
from models.detection.tiles import cover
from models.synthesis.marks import filled, is_sound, mark_of
from models.synthesis.output import Made
from models.synthesis.translation.changes import changed_region, within
from models.synthesis.translation.subject import Subject, sketch
from models.synthesis.translation.tiles import REACH_PX, level_of, values_of

OVERLAP = 0.25  # the paper's
PLACES_TRIED = 10
DARKEST = -0.6  # below this lies the background, in which a defect would be no defect of the part


@dataclass(frozen=True)
class Drawer:
    run: Callable[[Floats], Floats]  # the generator
    subject: Subject
    guided: bool

    def attempt(self, rng: np.random.Generator) -> Made | None:
        """None if the image did not clearly change."""
        subject = self.subject
        host = subject.hosts[rng.integers(len(subject.hosts))]
        for _ in range(PLACES_TRIED):
            source, mark = subject.any_defect(rng)
            outline = sketch(mark, source, host, rng)
            if is_sound(host, outline.min(axis=0), outline.max(axis=0)):
                image = read_image(host.path, colour=True)
                drawn = self._draw(image, outline)
                if drawn and is_sound(host, *np.cumsum(np.reshape(drawn.box, (2, 2)), axis=0, dtype=np.float32)):
                    return Made(image, (drawn, *host.marks), (host, *subject.defective, *subject.hosts))
                return None
        return None

    def _draw(self, image: Image, outline: Floats) -> Mark | None:
        """In place. Only the change is resized, so the rest of the image keeps its own pixels."""
        subject, level, white = self.subject, level_of(image), white_level(image)
        side_px = round(subject.tile_px / subject.scale)
        if self.guided:
            x, y, width, height = cv2.boundingRect(outline)
            window = Box(x - side_px // 2, y - side_px // 2, width + side_px, height + side_px)
        else:
            room = np.maximum(np.subtract(image.shape[1::-1], side_px), 0)
            left, top = np.clip(outline.mean(axis=0) - side_px / 2, 0, room).astype(int).tolist()
            window = Box(left, top, side_px, side_px)
        window = window.inside(*image.shape[1::-1])
        view = np.atleast_3d(image[window.slices])[..., :3]
        before = values_of(view, level, subject.channels, subject.scale)
        guide = filled(before.shape, [(outline - np.array(window[:2], np.float32)) * subject.scale])
        if min(before.shape[:2]) < REACH_PX or not guide.any():
            return None
        # What the sensor could not show is no change.
        change = np.clip(before + self._change(before, guide), -1, white / level - 1) - before
        region = changed_region(before, change)
        if region is None or np.median(before[region]) < DARKEST:
            return None
        size = window.width, window.height
        change = np.atleast_3d(cv2.resize(within(change, region), size, interpolation=cv2.INTER_CUBIC))
        change = change if view.shape[2] == 3 else change.mean(axis=2, keepdims=True)
        view[:] = np.clip(np.rint(view + level * change), 0, white)
        return mark_of(subject.label, cv2.resize(region.astype(np.float32), size) >= 0.5, (window.x, window.y))

    def _change(self, before: Floats, guide: Image) -> Floats:
        """From tiles of the size that the generator learned on, which overlap and fade into each other."""
        side, (rows, columns) = self.subject.tile_px, guide.shape
        down, across = max(0, side - rows), max(0, side - columns)
        padded = np.pad(np.dstack([before, guide]), ((0, down), (0, across), (0, 0)), "symmetric")
        x, y, width, height = cv2.boundingRect(guide)
        area = Box(x - REACH_PX, y - REACH_PX, width + 2 * REACH_PX, height + 2 * REACH_PX).inside(columns, rows)
        tiles = cover([area], (columns + across, rows + down), (side, side), OVERLAP, (side, side))
        if self.guided:
            tiles = [tile for tile in tiles if padded[tile.slices][..., -1].any()]
        fade = np.hanning(side + 2)[1:-1].astype(np.float32)
        weight = np.outer(fade, fade)[..., None]
        total, weights = np.zeros_like(padded[..., :-1]), np.full_like(padded[..., :1], 1e-9)
        for tile in tiles:
            given = padded[tile.slices]
            drawn = self.run(np.ascontiguousarray(given.transpose(2, 0, 1)[None]))[0].transpose(1, 2, 0)
            change = (drawn - given)[..., :-1]
            if not self.guided:  # a shift in the whole tile's level is no defect
                change -= np.median(change, axis=(0, 1))
            total[tile.slices] += weight * change
            weights[tile.slices] += weight
        return np.asarray(total / weights)[:rows, :columns]

"""Inspections of a spoiled reference: an image that could hide a defect must never pass."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Any

import cv2
import numpy as np

from imaging.badlight import expose
from imaging.clock import Deadline
from imaging.pixels import Image, white_level
from recipes.folder import RecipeFiles
from station.pipeline.cycle import run_cycle
from station.pipeline.frames import Frame, FrameSource, Shot
from station.pipeline.job import Job
from station.pipeline.references import ReferenceFrames
from station.pipeline.result import Verdict

VERDICTS = tuple(verdict.word for verdict in Verdict if verdict is not Verdict.DONE)


class Spoiler(StrEnum):
    NOISE = "noise"
    DIM = "dim"
    BRIGHT = "bright"
    BLACK = "black"
    SATURATED = "saturated"
    BLURRED = "blurred"
    MISSING = "missing"


HARMLESS = (Spoiler.NOISE, Spoiler.DIM, Spoiler.BRIGHT)  # a good part should still pass
_STOPS = {Spoiler.DIM: (-0.5, -0.1), Spoiler.BRIGHT: (0.1, 0.3), Spoiler.BLACK: (-9, -7), Spoiler.SATURATED: (8, 9)}
_BLUR_PX = (10, 16)


@dataclass(frozen=True)
class _Spoiled:
    source: FrameSource
    view: str
    spoiler: Spoiler
    seed: int

    def take(self, shot: Shot, deadline: Deadline) -> Frame | None:
        frame = self.source.take(shot, deadline)
        if frame is None or shot.view != self.view:
            return frame
        return None if self.spoiler is Spoiler.MISSING else Frame(self._spoil(frame.image))

    def _spoil(self, image: Image) -> Image:
        rng, white = np.random.default_rng(self.seed), white_level(image)
        light: Image = image * np.float32(255 / white)
        if self.spoiler is Spoiler.BLURRED:
            light = cv2.GaussianBlur(light, (0, 0), rng.uniform(*_BLUR_PX))
        light += self.spoiler is Spoiler.SATURATED  # stray light reaches even what is black
        sensed = expose(light, rng, rng.uniform(*_STOPS.get(self.spoiler, (0, 0))))
        return (sensed * np.float32(white / 255)).astype(image.dtype)


def run_spoilers(job: Job, files: RecipeFiles, count: int, seed: int) -> Iterator[dict[str, Any]]:
    """A row for each kind of damage to each view: how often each verdict came, and how many passes were `wrong`."""
    job, rng = replace(job, guide=None), np.random.default_rng(seed)
    for view in job.recipe.view_names:
        for spoiler in Spoiler:
            sources = (
                _Spoiled(ReferenceFrames(files), view, spoiler, int(each)) for each in rng.integers(2**32, size=count)
            )
            results = [run_cycle(job, frames, Deadline.never()) for frames in sources]
            verdicts = Counter(result.verdict.word for result in results)
            yield {
                "view": view,
                "damage": spoiler.value,
                **{word: verdicts[word] for word in VERDICTS},
                "wrong": 0 if spoiler in HARMLESS else verdicts[Verdict.PASS.word],
                "reasons": ", ".join(dict.fromkeys(result.reason.word for result in results if result.reason)),
            }

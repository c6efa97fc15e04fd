"""From a view's pixels to millimetres."""

from dataclasses import dataclass

import numpy as np

from calibration import Calibration
from station.pipeline.frames import Frame
from station.pipeline.inspection.areas import Points


@dataclass(frozen=True)
class Ruler:
    """A stated scale, or a calibration, which also undoes tilt and distortion. By default it measures in pixels."""

    mm_per_px: float = 1.0
    calibration: Calibration | None = None
    above_mm: float = 0.0  # the calibrated plane

    def lay(self, pixels: Points) -> Points:
        """The points on a plane that is true to scale, and turns the way that the image does."""
        if self.calibration is None:
            return pixels * self.mm_per_px
        laid = self.calibration.to_mm(pixels, self.above_mm)
        return np.conj(laid) if self.calibration.mirrored else laid

    def scale(self, pixel: complex) -> float:
        return self.calibration.mm_per_px(pixel, self.above_mm) if self.calibration else self.mm_per_px

    def suits(self, frame: Frame) -> bool:
        """A calibration holds for one camera and one size of frame."""
        if self.calibration is None:
            return True
        serials = {self.calibration.camera_serial, frame.camera_serial} - {None}
        return len(serials) <= 1 and self.calibration.size in (None, frame.image.shape[1::-1])


PIXELS = Ruler()

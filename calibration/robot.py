"""A robot calibration: what it maps, how well, where, and what it is tied to."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated, ClassVar, Literal, Self

from pydantic import Field, NonNegativeFloat, PrivateAttr

from calibration.area import Area
from calibration.lens import Lens
from calibration.plane import Parallax, PlaneMap
from calibration.points import P, RobotPose, Size, turn
from calibration.stored import Stored
from imaging.geometry import Box, Point
from imaging.settings import Settings

MAX_FIDUCIALS = 4


class Mount(StrEnum):
    FIXED = "fixed"
    ARM = "arm"


class Fiducial(Settings):
    """A feature that stays put for as long as the camera does."""

    box: Box
    png_base64: str
    robot_pose: RobotPose | None = None  # where the arm stood, if its camera looks at a feature of the table


class Residual(Settings):
    name: str
    pixel: Point
    error_mm: float
    left_out_mm: float  # its error in a fit made without it
    error_px: Point  # from the pixel to where the fit expects it


class Calibration(Stored):
    KIND: ClassVar[str] = "robot"

    # What it is tied to. None is filled in at the first use.
    camera_serial: str | None = None
    size: Size | None = None
    plane_mm: float | None = None

    mount: Mount
    rz_sign: Literal[1, -1] = 1  # -1 where a positive rz turns from +y towards +x
    mark_mm: Point | None = None  # on the tool for a fixed camera, and on the table for one on the arm
    centre_bound_mm: NonNegativeFloat = 0.0  # on the tool's rotation centre
    rms_mm: float
    worst_mm: float
    loo_rms_mm: float
    loo_worst_mm: float
    parallax: Parallax | None = None
    lens: Lens | None = None
    plane: PlaneMap
    area: Area
    fiducials: Annotated[tuple[Fiducial, ...], Field(max_length=MAX_FIDUCIALS)] = ()
    residuals: tuple[Residual, ...] = ()

    _path: Path | None = PrivateAttr(None)

    @classmethod
    def load(cls, path: Path) -> Self:
        return super().load(path).kept_in(path)

    def kept_in(self, path: Path) -> Self:
        calibration = self.model_copy()
        calibration._path = path
        return calibration

    @property
    def path(self) -> Path | None:
        """The file it was loaded from, where its first use is noted."""
        return self._path

    @property
    def mirrored(self) -> bool:
        return self.plane.mirrored

    def to_mm(self, pixel: P, above_mm: float = 0.0) -> P:
        """Robot coordinates, or tool coordinates for a camera on the arm, of a point so far above the plane."""
        seen = self.plane.to_mm(self.lens.correct(pixel) if self.lens else pixel)
        if not above_mm:
            return seen
        if not self.parallax:
            raise ValueError("This calibration knows only its own plane.")
        return seen + self.parallax.slope(seen) * above_mm

    def local(self, pixel: complex, above_mm: float = 0.0) -> tuple[complex, complex, complex]:
        """The point, and the millimetres of a step of one pixel right and one down."""
        here = self.to_mm(pixel, above_mm)
        return here, self.to_mm(pixel + 1, above_mm) - here, self.to_mm(pixel + 1j, above_mm) - here

    def mm_per_px(self, pixel: complex, above_mm: float = 0.0) -> float:
        _, right, down = self.local(pixel, above_mm)
        return float(abs((right.conjugate() * down).imag) ** 0.5)

    def to_pixel(self, point_mm: complex) -> complex:
        """The inverse of `to_mm`, on the plane."""
        pixel = complex(*self.plane.centre_px)
        for _ in range(20):
            here, right, down = self.local(pixel)
            miss = (point_mm - here).conjugate()
            step = complex((miss * down).imag, -(miss * right).imag) / (right.conjugate() * down).imag
            pixel += step
            if abs(step) < 1e-4:
                break
        return pixel

    def camera_frame(self, robot: tuple[float, float, float] | None) -> tuple[complex, complex]:
        """The origin and the turn that take the answers of `to_mm` to robot coordinates."""
        if self.mount is Mount.FIXED:
            return 0j, 1 + 0j
        if robot is None:
            raise ValueError("A camera on the arm needs the robot's pose.")
        return complex(robot[0], robot[1]), turn(self.rz_sign * robot[2])

"""What every picture of a calibration shows, whether it is drawn into a file or over a frame."""

from calibration.points import Size
from calibration.robot import Calibration

USUAL_ARROW = 1 / 60  # of the image's longer side


def error_gain(rms_px: float, size: Size) -> float:
    """A round factor that makes the usual error long enough to see."""
    return float(f"{USUAL_ARROW * max(size) / max(rms_px, 0.002):.1g}")


def robot_axes(calibration: Calibration, pixel: complex) -> dict[str, complex]:
    """The robot's axes as the camera sees them there, one pixel long, so that a swapped or mirrored one shows."""
    here = calibration.to_mm(pixel)
    steps = {name: calibration.to_pixel(here + step_mm) - pixel for name, step_mm in (("+x", 1), ("+y", 1j))}
    return {name: step / abs(step) for name, step in steps.items()}

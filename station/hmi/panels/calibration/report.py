"""A robot calibration in words and figures."""

import numpy as np

from calibration import Calibration, Mount
from station.hmi.panels.calibration import drawing
from station.hmi.panels.parts import box, facts, reading
from station.hmi.words import mark, t

MOUNTS = {Mount.FIXED: mark("Fixed"), Mount.ARM: mark("On the arm")}


def legend(calibration: Calibration) -> str:
    gain = drawing.robot_gain(calibration, drawing.extent(calibration))
    return t("Arrows: each point's error, {gain} times its length. Dashed: the calibrated area.", gain=f"{gain:g}")


def figures(calibration: Calibration, in_use: Calibration | None = None) -> None:
    with box("in-line"):
        reading(t("Error left out, rms"), f"{calibration.loo_rms_mm:.4f} mm")
        reading(t("Worst point"), f"{calibration.loo_worst_mm:.4f} mm")
    rows = [
        (t("Points"), t("{count}, model {model}", count=len(calibration.residuals), model=calibration.plane.model)),
        (t("Scale"), f"{calibration.mm_per_px(complex(*calibration.plane.centre_px)):.5f} mm/px"),
        (t("Camera"), ", ".join(filter(None, (calibration.camera_serial, t(MOUNTS[calibration.mount]))))),
    ]
    if in_use and (shift_mm := shift(calibration, in_use)) is not None:
        rows.append((t("Moves poses by"), t("up to {length} mm", length=f"{shift_mm:.3f}")))
    facts(rows)


def shift(one: Calibration, other: Calibration) -> float | None:
    """How far apart the two put a corner of the calibrated area, at most."""
    if (one.mount, one.size) != (other.mount, other.size):
        return None
    corners = np.array([complex(*corner) for corner in one.area.hull_px])
    return float(abs(one.to_mm(corners) - other.to_mm(corners)).max())

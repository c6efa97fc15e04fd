"""What an engineer should know about a robot calibration that was accepted."""

import cv2
import numpy as np

from calibration.observations import USUAL_POINTS
from calibration.robot import Calibration, Mount

MIN_COVERAGE = 0.6
ROUGH_PX = 2.0


def advise(calibration: Calibration) -> list[str]:
    hull = np.array([complex(*corner) for corner in calibration.area.hull_px])
    notes = []
    ties = {"camera": calibration.camera_serial, "resolution": calibration.size, "plane": calibration.plane_mm}
    if untied := [name for name, value in ties.items() if value is None]:
        names = " and ".join(filter(None, (", ".join(untied[:-1]), untied[-1])))
        notes.append(
            f"This calibration takes its {names} from its first use, and then refuses any other. "
            "To name them now, give --camera, --size and --plane-mm."
        )
    if calibration.mark_mm is None:
        notes.append(
            "The points do not turn the tool, so they are taken as measured at its rotation centre. If the mark sat "
            "off that axis, turned picks will miss: add points at other angles, in a column rz_deg."
        )
    else:
        where = "from the tool's rotation centre" if calibration.mount is Mount.FIXED else "on the table"
        notes.append(f"The mark is at ({calibration.mark_mm[0]:.3f}, {calibration.mark_mm[1]:.3f}) mm {where}.")
    if calibration.rz_sign < 0:
        notes.append("This robot's rz turns from +y towards +x. Poses are given in that sense.")
    if parallax := calibration.parallax:
        slope = abs(parallax.slope(calibration.to_mm(hull))).max()
        notes.append(f"A part 1 mm taller than the recipe's height_mm is misplaced by up to {slope:.3f} mm.")
    else:
        notes.append("It holds for parts at the height of its points alone. For others, give a working distance.")
    if len(calibration.residuals) < USUAL_POINTS:
        notes.append(f"So few points can hide a mistyped one, and lens distortion. Take {USUAL_POINTS} or more.")
    if size := calibration.size:
        coverage = cv2.contourArea(np.array(calibration.area.hull_px, np.float32)) / (size[0] * size[1])
        if coverage < MIN_COVERAGE:
            notes.append(f"The points span {coverage:.0%} of the image. A part outside them is refused.")
    if (rough_px := calibration.loo_rms_mm / calibration.mm_per_px(hull.mean())) > ROUGH_PX:
        worst = max(calibration.residuals, key=lambda residual: residual.left_out_mm)
        notes.append(
            f"The points scatter by {rough_px:.1f} px, {worst.name} the most, and every pick's budget will carry that. "
            "Look for a loose mark, backlash or an uneven table."
        )
    return notes

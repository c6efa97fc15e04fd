"""What a reader of the README and the tutorial brings: pictures that fit the boxes on those pages."""

import cv2
import numpy as np

from imaging.files import write_image
from imaging.geometry import Pose

SIZE, MIDDLE, PICK = (1600, 1200), (799.5, 599.5), (1019.5, 599.5)
POSES = {"good": Pose(*MIDDLE), "p1": Pose(620, 700, 25), "p2": Pose(950, 520, -140), "p3": None}


def photograph(pose):
    """A bracket with two holes and a forked tip, or the empty table."""
    table = np.full(SIZE[::-1], 50, np.uint8)
    if pose:
        cv2.rectangle(table, (530, 430), (900, 770), 160, -1)
        cv2.rectangle(table, (900, 560), (1060, 640), 200, -1)
        cv2.rectangle(table, (1010, 585), (1060, 605), 50, -1)
        cv2.circle(table, (680, 600), 80, 50, -1, cv2.LINE_AA)
        cv2.circle(table, (830, 490), 25, 50, -1, cv2.LINE_AA)
        turn = cv2.getRotationMatrix2D(MIDDLE, pose.angle_deg, 1)
        turn[:, 2] += np.subtract((pose.x, pose.y), MIDDLE)
        table = cv2.warpAffine(table, turn, SIZE, borderValue=50)
    noise = np.random.default_rng(0).integers(0, 4, table.shape, np.uint8)
    return cv2.GaussianBlur(table, (0, 0), 1) + noise


def save_photographs(folder, *names):
    for name in names:
        write_image(folder / f"{name}.png", photograph(POSES[name]))


def true_pick(name):
    """x_px, y_px and angle_deg."""
    return *POSES[name].to_image(PICK[0] - MIDDLE[0], PICK[1] - MIDDLE[1]), POSES[name].angle_deg


def save_labelled(folder):
    """Spots on grain, in YOLO's format."""
    rng = np.random.default_rng(0)
    for number in range(10):
        image, (x, y) = rng.integers(120, 140, (96, 96), np.uint8), rng.integers(20, 76, 2).tolist()
        write_image(folder / f"{number}.png", cv2.circle(image, (x, y), 12, 30, -1))
        (folder / f"{number}.txt").write_text(f"0 {x / 96} {y / 96} 0.25 0.25\n")

"""A chessboard with ArUco markers. It may be partly out of the frame, so it can reach the image's corners."""

from dataclasses import dataclass

import cv2
import numpy as np

from calibration.album import Sighting
from calibration.boards import WINDOW, refined
from imaging.errors import InputError
from imaging.pixels import Image

MIN_CORNERS = 8
# Each holds the smaller dictionaries of its family as its first markers.
FAMILIES = ("4X4_1000", "5X5_1000", "6X6_1000", "7X7_1000", "ARUCO_ORIGINAL", "APRILTAG_36H11")


@dataclass
class Charuco:
    """The dictionary and the markers' size, if not given, are taken from the first image that shows the board."""

    columns: int  # of squares
    rows: int
    square_mm: float
    marker_mm: float | None = None
    dictionary: str | None = None

    def __post_init__(self) -> None:
        if self.marker_mm is not None and not 0 < self.marker_mm < self.square_mm:
            raise InputError("A ChArUco board's markers are smaller than its squares. Check both sizes.")
        if self.dictionary and len(_markers(self.dictionary).bytesList) < self.columns * self.rows // 2:
            raise InputError(f"The dictionary {self.dictionary} has too few markers for this board.")

    def find(self, grey: Image) -> Sighting | None:
        names = [self.dictionary] if self.dictionary else FAMILIES
        detected = {name: cv2.aruco.ArucoDetector(_markers(name)).detectMarkers(grey)[:2] for name in names}
        name = max(detected, key=lambda name: len(detected[name][0]))
        outlines, ids = detected[name]
        if len(outlines) < 4:
            return None
        share = (self.marker_mm or 0) / self.square_mm or _marker_share(np.array(outlines).reshape(-1, 4, 2))
        sightings = []
        # OpenCV 4.6 changed the layout of boards with an even number of rows, and both are in use.
        for legacy in (False, True)[: 2 - self.rows % 2]:
            board = cv2.aruco.CharucoBoard(
                (self.columns, self.rows), self.square_mm, share * self.square_mm, _markers(name)
            )
            board.setLegacyPattern(legacy)
            corners, found, _, _ = cv2.aruco.CharucoDetector(board).detectBoard(grey, None, None, outlines, ids)
            if found is not None and len(found) >= MIN_CORNERS and not board.checkCharucoCornersCollinear(found):
                on_board = np.asarray(board.getChessboardCorners(), np.float32).reshape(-1, 3)[
                    found.ravel().astype(int)
                ]
                window = min(WINDOW, 0.4 * (1 - share))  # clear of the markers
                sightings.append(
                    Sighting(refined(grey, np.asarray(corners, np.float32).reshape(-1, 2), window), on_board)
                )
        if sightings:
            self.dictionary, self.marker_mm = name, share * self.square_mm
        return max(sightings, key=lambda sighting: len(sighting.pixels), default=None)


def _marker_share(outlines: Image) -> float:
    """A marker's side over a square's: its nearest neighbour lies one square across and one down."""
    unit = np.array([(0, 0), (1, 0), (1, 1), (0, 1)], np.float32)
    centres = outlines.mean(axis=1)[None]
    shares = []
    for outline in outlines:
        in_sides = cv2.perspectiveTransform(centres, cv2.getPerspectiveTransform(outline, unit))[0] - 0.5
        shares.append(2**0.5 / np.sort(np.hypot(*in_sides.T))[1])
    return float(np.clip(np.median(shares), 0.2, 0.9))


def _markers(dictionary: str) -> cv2.aruco.Dictionary:
    known = {name.removeprefix("DICT_").upper(): name for name in dir(cv2.aruco) if name.startswith("DICT_")}
    numbers = {str(getattr(cv2.aruco, name)): name for name in known.values()}
    if not (name := (known | numbers).get(dictionary.upper().removeprefix("DICT_"))):
        raise InputError(f'There is no ArUco dictionary "{dictionary}". They are: {", ".join(known)}.')
    return cv2.aruco.getPredefinedDictionary(getattr(cv2.aruco, name))

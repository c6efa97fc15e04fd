"""Lens calibration from photographs of a board, with a frank account of what they can and cannot show."""

import itertools
import math
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import cv2
import numpy as np

from calibration.album import Album, Board, Rows, Sighting, View, coverage
from calibration.lens import Lens
from calibration.points import Reals, Size
from imaging.errors import InputError
from imaging.pixels import Image

BAD_VIEW_RATIO = 3.0  # times the error of the median view
BAD_VIEW_PX = 0.3  # a view better than this is never dropped
MAX_RMS_PX = 3.0
MAX_FOCAL_DOUBT = 0.01  # three sigma, as a share of the focal length
MAX_CENTRE_DOUBT = 0.02  # three sigma, as a share of the image's diagonal
MIN_TILT_DEG = 10.0  # between the two views that differ most
MIN_COVERAGE = 0.6


@dataclass(frozen=True)
class LensFit:
    lens: Lens
    views: list[View]
    coverage: float  # the share of the image inside the points' outline
    warnings: list[str]


@dataclass(frozen=True)
class _Solved:
    rms_px: float
    matrix: Reals
    distortion: Reals
    sigmas: Reals  # of fx, fy, cx, cy, k1, k2, p1, p2, k3
    rotations: Sequence[Image]


def fit_lens(images: Iterable[tuple[str, Image]], board: Board, camera_serial: str | None = None) -> LensFit:
    """`images` are named, and are looked at one at a time."""
    album = Album()
    for name, image in images:
        album.add(name, image, board)
    return fit_album(album, camera_serial)


def fit_album(album: Album, camera_serial: str | None = None) -> LensFit:
    size, views = album.size, album.views
    while True:
        used = [view.sighting for view in views if view.sighting and not view.dropped]
        if not used:
            raise InputError(
                "The board was found in no image. Check its size: a chessboard counts inner corners, a ChArUco "
                "board squares. A chessboard or circle grid must be wholly in view."
            )
        solved = _simplest(used, size)
        views = [replace(view, errors_px=_errors(view.sighting, solved)) if view.sighting else view for view in views]
        errors = {index: view.rms_px or 0.0 for index, view in enumerate(views) if not view.dropped}
        worst, median = max(errors, key=errors.__getitem__), float(np.median(list(errors.values())))
        if len(errors) < 4 or errors[worst] <= max(BAD_VIEW_RATIO * median, BAD_VIEW_PX):
            break
        views[worst] = replace(views[worst], dropped="its error is far above the others': blurred, or the board bent")
    if not solved.rms_px < MAX_RMS_PX * max(1, max(size) / 2000):
        raise InputError(
            f"The views fit no lens: the error is {solved.rms_px:.1f} px. Check that the board is flat, that its "
            "size is right, and that focus and zoom stayed as they were."
        )
    loose = _looseness(solved, size)
    (fx, _, cx), (_, fy, cy), _ = solved.matrix.tolist()
    lens = Lens(
        size=size,
        camera_serial=camera_serial,
        fx=fx,
        fy=fy,
        cx=cx,
        cy=cy,
        distortion=solved.distortion.tolist(),
        rms_px=solved.rms_px,
        pinned=not loose,
    )
    covered = coverage(used, size)
    thin = f"The board covered only {covered:.0%} of the image, and distortion is a guess outside that."
    return LensFit(lens, views, covered, [*[loose] * bool(loose), *[thin] * (covered < MIN_COVERAGE)])


def _simplest(sightings: Sequence[Sighting], size: Size) -> _Solved:
    """Higher radial terms only where the points show them: unsupported, they run wild in the corners."""
    few = len(sightings) < 3
    flags = (cv2.CALIB_FIX_PRINCIPAL_POINT | cv2.CALIB_FIX_ASPECT_RATIO) * few
    for fixed, term in ((0, 4), (cv2.CALIB_FIX_K3, 1)):
        solved = _solve(sightings, size, flags | fixed)
        if abs(solved.distortion[term]) > 3 * solved.sigmas[4 + term] > 0 and _unfolded(solved, size):
            return solved
    return _solve(sightings, size, flags | cv2.CALIB_FIX_K3 | cv2.CALIB_FIX_K2)


def _solve(sightings: Sequence[Sighting], size: Size, flags: int) -> _Solved:
    """From OpenCV's own first guess, and from a plain one, since the first fails on views that face the camera."""
    boards, pixels = [s.board_mm for s in sightings], [s.pixels for s in sightings]
    until = cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 100, 1e-12
    results = []
    for start in (0, cv2.CALIB_USE_INTRINSIC_GUESS):
        guess = np.array([[2.0 * max(size), 0, (size[0] - 1) / 2], [0, 2.0 * max(size), (size[1] - 1) / 2], [0, 0, 1]])
        with suppress(cv2.error):
            rms_px, matrix, distortion, rotations, _, sigmas, _, _ = cv2.calibrateCameraExtended(
                boards, pixels, size, guess, np.zeros(5), flags=flags | start, criteria=until
            )
            if math.isfinite(rms_px) and min(matrix[0, 0], matrix[1, 1]) > 0:
                arrays = (np.asarray(array, np.float64) for array in (matrix, distortion.ravel(), sigmas.ravel()))
                results.append(_Solved(rms_px, next(arrays), next(arrays), next(arrays), rotations))
    if not results:
        raise InputError("The views fit no lens. Take new ones, with the board tilted by 20 to 40 degrees.")
    return min(results, key=lambda solved: solved.rms_px)


def _unfolded(solved: _Solved, size: Size) -> bool:
    """Whether the distortion can be undone out to the corners of the image."""
    k1, k2, _, _, k3 = solved.distortion
    (fx, _, cx), (_, fy, cy), _ = solved.matrix
    corner = math.hypot(max(cx, size[0] - cx) / fx, max(cy, size[1] - cy) / fy)
    r = np.linspace(0, 2 * corner, 200)
    distorted = r * (1 + k1 * r**2 + k2 * r**4 + k3 * r**6)
    return bool(distorted[1:][np.cumprod(np.diff(distorted) > 0) > 0].max(initial=0) >= corner)


def _errors(sighting: Sighting, solved: _Solved) -> Rows:
    camera = solved.matrix, solved.distortion
    board_mm = sighting.board_mm.astype(np.float64)
    pixels = sighting.pixels.astype(np.float64)
    _, rotations, shifts, _ = cv2.solvePnPGeneric(board_mm, pixels, *camera, flags=cv2.SOLVEPNP_IPPE)
    candidates = []
    # A flat board has two poses that look much alike.
    for pose in [*zip(rotations, shifts, strict=True), cv2.solvePnP(board_mm, pixels, *camera)[1:]]:
        refined = cv2.solvePnPRefineLM(board_mm, pixels, *camera, *pose)
        candidates.append(cv2.projectPoints(board_mm, *refined, *camera)[0].reshape(-1, 2) - pixels)
    return np.asarray(
        min(candidates, key=lambda errors: float(np.nan_to_num((errors**2).sum(), nan=np.inf))), np.float32
    )


def _looseness(solved: _Solved, size: Size) -> str:
    """Why the views do not pin down the intrinsics, or nothing if they do."""
    normals = [cv2.Rodrigues(rotation)[0][:, 2] for rotation in solved.rotations]
    if len(normals) < 3:
        return (
            "One or two views do not pin down the focal length or the centre. The distortion holds for the "
            "board's plane, which is all that a fixed camera needs."
        )
    tilt_deg = max(math.degrees(math.acos(min(1.0, abs(float(a @ b))))) for a, b in itertools.combinations(normals, 2))
    focal = 3 * float(solved.sigmas[:2].max() / solved.matrix[0, 0])
    centre_px = 3 * float(solved.sigmas[2:4].max())
    if tilt_deg >= MIN_TILT_DEG and focal <= MAX_FOCAL_DOUBT and centre_px <= MAX_CENTRE_DOUBT * math.hypot(*size):
        return ""
    return (
        f"These views do not pin down the intrinsics: the focal length is uncertain by {focal:.1%} and the centre by "
        f"{centre_px:.0f} px, with {tilt_deg:.0f} degrees of tilt between views. Add views with the board filling "
        "the image and tilted by 20 to 40 degrees in several directions."
    )

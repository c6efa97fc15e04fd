"""The N-point fit: from observations to a calibration, or to the reason why they give none."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.special import fdtri

from calibration.area import Area, Outline
from calibration.checks import check_fit, check_points
from calibration.choose import Stray, ladder, simplest, strays
from calibration.height import parallax_of
from calibration.observations import Observation, Setup
from calibration.plane import MODELS, TERMS
from calibration.points import Points, xy
from calibration.robot import Calibration, Mount, Residual
from calibration.solve import MARK, MIN_RISE_MM, Solution
from imaging.errors import InputError

CONFIDENCE = 0.995
NEIGHBOURS = 4


class StrayError(InputError):
    """Points that the others contradict."""

    def __init__(self, found: Sequence[Stray]) -> None:
        super().__init__(found)
        self.strays = found

    def __str__(self) -> str:
        lines = [f"{s.observation.name} is {s.miss_mm:.3f} mm from where the other points put it" for s in self.strays]
        return (
            f"{'; '.join(lines).capitalize()}. The others agree to {self.strays[0].others_rms_mm:.3f} mm. "
            "Look for a typing mistake there, or measure it again."
        )


def fit_robot(observations: Sequence[Observation], setup: Setup | None = None) -> Calibration:
    """Raises InputError, with the cause, for points that cannot be trusted."""
    named = [replace(o, name=o.name or f"point {number}") for number, o in enumerate(observations, 1)]
    setup = _completed(setup or Setup(), named)
    check_points(named, setup)
    solutions = ladder(named, setup)
    if not solutions:
        raise InputError(f"{len(named)} points are too few for their turns and heights as well. Take nine or more.")
    problem = solutions[0].problem
    if setup.mount is Mount.ARM and not problem.turns and setup.mark_mm is None:
        raise InputError(
            "For a camera on the arm, the points must show where the tool turns: add some with other rz_deg, "
            "or give the mark's robot coordinates."
        )
    if found := strays(solutions):
        raise StrayError(found)
    calibration = _calibration(solutions, setup)
    check_fit(calibration)
    return calibration


def _completed(setup: Setup, observations: Sequence[Observation]) -> Setup:
    """Fill in what the lens and the heights say."""
    if lens := setup.lens:
        if setup.size not in (None, lens.size):
            raise InputError(f"The lens was calibrated at {lens.size[0]}x{lens.size[1]}, which is another size.")
        if lens.camera_serial and setup.camera_serial not in (None, lens.camera_serial):
            raise InputError(f'The lens was calibrated on camera "{lens.camera_serial}", which is another camera.')
        setup = replace(setup, size=lens.size, camera_serial=setup.camera_serial or lens.camera_serial)
    if heights := [o.height_mm for o in observations if o.height_mm is not None]:
        if setup.plane_mm is None:
            return replace(setup, plane_mm=min(heights))
        if np.ptp(heights) < MIN_RISE_MM and abs(heights[0] - setup.plane_mm) > MIN_RISE_MM:
            raise InputError(
                f"The points lie at a height of {heights[0]:g} mm, not on the plane at {setup.plane_mm:g}."
            )
    return setup


def _calibration(solutions: Sequence[Solution], setup: Setup) -> Calibration:
    chosen = simplest(solutions)
    problem = chosen.problem
    sigmas = math.sqrt(2 * fdtri(2, chosen.freedom, CONFIDENCE))
    errors, left_out = abs(chosen.misses), abs(chosen.left_out)
    perspective = next(
        (s for s in solutions[solutions.index(chosen) :] if MODELS[s.model] >= MODELS["perspective"]), chosen
    )
    centre_leverage = chosen.leverage(lambda values: np.array([complex(*values[MARK])]))[0]
    calibration = Calibration(
        camera_serial=setup.camera_serial,
        size=setup.size,
        plane_mm=setup.plane_mm,
        mount=setup.mount,
        rz_sign=1 if problem.rz_sign > 0 else -1,
        mark_mm=xy(complex(*chosen.values[MARK])) if problem.turns else setup.mark_mm,
        centre_bound_mm=sigmas * math.sqrt(chosen.variance * centre_leverage),
        rms_mm=math.sqrt(np.mean(errors**2)),
        worst_mm=errors.max(),
        loo_rms_mm=math.sqrt(np.mean(left_out**2)),
        loo_worst_mm=left_out.max(),
        parallax=parallax_of(chosen, perspective, sigmas),
        lens=setup.lens,
        plane=problem.frame.model_copy(update={"model": chosen.model, "terms": tuple(chosen.values[:TERMS].tolist())}),
        area=_area(chosen, sigmas),
    )
    per_px = complex(*chosen.values[2:4]) / problem.frame.radius_px
    errors_px: Points = -(chosen.misses / per_px).conjugate() if problem.frame.mirrored else -chosen.misses / per_px
    residuals = tuple(
        Residual(name=o.name, pixel=(o.x_px, o.y_px), error_mm=error, left_out_mm=out, error_px=xy(error_px))
        for o, error, out, error_px in zip(problem.observations, errors, left_out, errors_px, strict=True)
    )
    return calibration.model_copy(update={"residuals": residuals})


def _area(solution: Solution, sigmas: float) -> Area:
    """The bound at each place: what noise leaves open, and what the model misses at the points nearby."""
    outline = Outline.around(solution.problem.pixels)
    nodes = outline.nodes()
    noise = sigmas * np.sqrt(solution.variance * solution.leverage_at(nodes.ravel()))
    nearest = abs(nodes.reshape(-1, 1) - solution.problem.pixels).argsort(axis=1)[:, :NEIGHBOURS]
    bounds = np.hypot(noise, abs(solution.left_out)[nearest].max(axis=1)).reshape(nodes.shape)
    return Area(**outline.model_dump(), bounds_mm=bounds.round(6).tolist())

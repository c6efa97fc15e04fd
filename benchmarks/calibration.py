"""How true a calibrated pick is, on exact geometry, and how long calibrating and aiming take.

python -m benchmarks.calibration [--seeds N] [--chessboard FOLDER]
"""

import argparse
import tempfile
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.exact_cell import Cell, picks, taught_guide
from benchmarks.timing import median_ms
from calibration import Calibration, Mount
from calibration.boards import Chessboard
from calibration.fit import fit_robot
from calibration.lens_fit import fit_lens
from drivers.sim.cell import SimCell
from drivers.sim.part import random_part
from imaging.clock import Deadline
from imaging.files import read_image
from imaging.geometry import Box
from station.demo.lcm import write_recipe
from station.pipeline.cycle import run_cycle
from station.pipeline.fiducial import with_fiducial
from station.pipeline.frames import Frame, HeldFrames, Shot
from station.pipeline.guidance import Guide
from station.pipeline.job import Job
from station.pipeline.target import RobotTarget


def time_aiming(cell: Cell, calibration: Calibration, rng: np.random.Generator) -> None:
    """On a rendered frame: the guards and the maths alone, with the second measurement, and with a fiducial too."""
    world = SimCell(cell.optics, part=random_part(cell.optics, rng), fiducial=cell.optics.aim.moved(-58, 37))
    frame = Frame(world.photograph())
    x_px, y_px = cell.optics.project(cell.optics.aim.moved(-58, 37)[:2]).round().astype(int).tolist()
    watched = with_fiducial(calibration, frame.image, Box(x_px - 128, y_px - 128, 256, 256))
    with tempfile.TemporaryDirectory() as folder:
        write_recipe(Path(folder), world)
        job, watching = (Job.load(Path(folder), known) for known in (calibration, watched))
    result = run_cycle(job, HeldFrames({Shot(): frame}), Deadline.after(60))
    guides = {
        "maths": Guide(job.recipe, job.size, job.pick, calibration),
        "stretch": job.guide,
        "fiducial": watching.guide,
    }
    for name, guide in guides.items():
        aim = partial(guide.aim, result.pick, result.uncertainty, frame)
        assert isinstance(aim(), RobotTarget)
        print(f"aim, up to {name}: {median_ms(aim, 300):.3f} ms")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=20, help="cells for each mount, with 500 picks in each")
    parser.add_argument("--chessboard", type=Path, help="a folder with OpenCV's left*.jpg")
    options = parser.parse_args()
    for mount in Mount:
        runs = []
        for seed in range(options.seeds):
            rng = np.random.default_rng(seed)
            cell = Cell.awkward(mount, rng)
            runs.append(picks(cell, taught_guide(cell, fit_robot(cell.survey(rng), cell.setup), rng), rng))
        error_mm, error_deg, budget_mm = np.stack(runs).transpose(2, 0, 1)
        covered = (error_mm <= budget_mm).mean(axis=1).min()
        print(
            f"{mount:5}  worst {error_mm.max():.4f} mm, {error_deg.max():.4f} deg; "
            f"median {np.median(error_mm):.4f} mm, budget {np.median(budget_mm):.4f} mm  least covered {covered:.1%}"
        )
    rng = np.random.default_rng(0)
    cell = Cell.awkward(Mount.FIXED, rng)
    for columns, rows in ((3, 3), (11, 9), (50, 39)):
        points = cell.survey(rng, columns, rows)
        print(f"fit of {len(points)} points: {median_ms(partial(fit_robot, points, cell.setup), 3):.0f} ms")
    time_aiming(cell, fit_robot(cell.survey(rng), cell.setup), rng)
    if options.chessboard:
        images = [(path.name, read_image(path)) for path in sorted(options.chessboard.glob("*.jpg"))]
        lens, ms = (
            fit_lens(images, Chessboard(9, 6, 25)).lens,
            median_ms(lambda: fit_lens(images, Chessboard(9, 6, 25)), 3),
        )
        print(f"lens from {len(images)} views: fx {lens.fx:.2f}, {lens.rms_px:.3f} px, {ms:.0f} ms")


if __name__ == "__main__":
    main()

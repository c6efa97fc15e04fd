"""Cycles on which a soak broke a promise, each by itself."""

from dataclasses import replace

from calibration import Calibration
from imaging.clock import Deadline
from recipes.folder import load_recipe
from station.demo.show import pose_error, true_pose
from station.pipeline.cycle import run_cycle
from station.pipeline.frames import Frame, HeldFrames, Shot
from station.pipeline.job import Job
from station.soak.plan import Trouble, Turn
from tests.station.cells import commissioned, good_cell


def test_a_shadows_edge_does_not_move_the_pose_one_finger_along(tmp_path):
    """In each of these the plain match scores best a pitch from the truth, with a clear lead."""
    data, cell = commissioned(tmp_path), replace(good_cell(), feeder=None)
    job = Job.prepare(load_recipe(data / "recipes/lcm"), Calibration.load(data / "calibration.json"))
    for seed, number in [(0, 606), (77, 93), (77, 455), (77, 1645), (77, 2184)]:
        turn = Turn(seed, number, troubles={Trouble.BAD_LIGHT: "hard_shadow"})
        cell.part, cell.rng = turn.part(cell.optics), turn.rng()
        target = run_cycle(job, HeldFrames({Shot(): Frame(cell.photograph())}), Deadline.never()).target
        assert pose_error((target.x_mm, target.y_mm, target.rz_deg), true_pose(cell))[0] < 0.02

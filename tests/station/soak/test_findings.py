"""Cycles on which a soak broke a promise, each by itself."""

from dataclasses import replace

import pytest

from calibration import Calibration
from imaging.clock import Deadline
from recipes.folder import load_recipe
from station.demo.show import pose_error, true_pose
from station.pipeline.cycle import run_cycle
from station.pipeline.frames import Frame, HeldFrames, Shot
from station.pipeline.job import Job
from station.soak.plan import Trouble, Turn
from tests.station.cells import commissioned, good_cell


@pytest.fixture(scope="module")
def error_under(tmp_path_factory):
    """In mm and degrees, from that cycle's first frame alone; or None if it was refused."""
    data, cell = commissioned(tmp_path_factory.mktemp("findings")), replace(good_cell(), feeder=None)
    job = Job.prepare(load_recipe(data / "recipes/lcm"), Calibration.load(data / "calibration.json"))

    def error(light, seed, number):
        turn = Turn(seed, number, troubles={Trouble.BAD_LIGHT: light})
        cell.part, cell.rng = turn.part(cell.optics), turn.rng()
        target = run_cycle(job, HeldFrames({Shot(): Frame(cell.photograph())}), Deadline.never()).target
        return target and pose_error((target.x_mm, target.y_mm, target.rz_deg), true_pose(cell))

    return error


@pytest.mark.parametrize("cycle", [(0, 606), (77, 93), (77, 455), (77, 1645), (77, 2184)])
def test_a_shadows_edge_does_not_move_the_pose_one_finger_along(error_under, cycle):
    """In each of these the plain match scores best a pitch from the truth, with a clear lead."""
    assert error_under("hard_shadow", *cycle)[0] < 0.02


@pytest.mark.parametrize("cycle", [(2, 6584), (50, 463)])
def test_the_feet_of_a_few_clipped_edges_give_no_pose(error_under, cycle):
    """They agree with each other on an angle that is 0.8° or more from the truth."""
    assert error_under("overlit", *cycle) is None

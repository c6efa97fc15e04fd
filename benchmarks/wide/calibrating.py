"""Calibrating the lens and the robot."""

from functools import cache, partial

import cv2
import numpy as np

from benchmarks import guidance
from benchmarks.exact_cell import Cell
from benchmarks.timing import elapsed_ms
from benchmarks.wide.inputs import Inputs
from benchmarks.wide.rows import Way, command_ms, row, typical_ms
from calibration import Mount, Observation
from calibration.boards import Chessboard
from calibration.fit import fit_robot
from calibration.lens_fit import fit_lens
from drivers.sim.devices import CellSimulator
from imaging.files import write_image
from imaging.pixels import Image
from station.demo.lcm import sim_wiring, write_recipe
from station.demo.plc import SimPlc
from station.service import Station

VIEWS, CORNERS = 6, (9, 6)
GRIDS = {1: (5, 4), 10: (20, 10)}


@cache
def boards(size: tuple[int, int], seed: int) -> list[Image]:
    """A chessboard held at several tilts before a lens with no distortion."""
    rng, square_px = np.random.default_rng(seed), size[0] // 16
    cells = np.pad(np.indices((CORNERS[1] + 1, CORNERS[0] + 1)).sum(axis=0) % 2, 1, constant_values=1)
    board = cv2.GaussianBlur(np.uint8(30 + 190 * cells).repeat(square_px, 0).repeat(square_px, 1), (5, 5), 1)
    camera = np.array([[1.5 * size[0], 0, size[0] / 2], [0, 1.5 * size[0], size[1] / 2], [0, 0, 1]])
    views = []
    for _ in range(VIEWS):
        axes = cv2.Rodrigues(rng.uniform(-0.4, 0.4, 3))[0][:, :2]
        origin = np.array([*rng.uniform(-0.08, 0.08, 2), 1.7]) * size[0] - axes @ board.shape[::-1] / 2
        views.append(cv2.warpPerspective(board, camera @ np.column_stack([axes, origin]), size, borderValue=120))
    return views


def opencv_lens(views: list[Image]) -> None:
    """As OpenCV's tutorial does it, with the views in which it finds the board."""
    until = cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 30, 1e-3
    sightings = ((view, *cv2.findChessboardCorners(view, CORNERS)) for view in views)
    seen = [cv2.cornerSubPix(view, corners, (11, 11), (-1, -1), until) for view, found, corners in sightings if found]
    lattice = np.float32([(column, line, 0) for line in range(CORNERS[1]) for column in range(CORNERS[0])])
    cv2.calibrateCamera([lattice] * len(seen), seen, views[0].shape[::-1], None, None)


@row("calibration", Way.PYTHON, "the lens, from six views", "OpenCV's tutorial")
def lens(inputs: Inputs) -> tuple[float, float]:
    views = boards(inputs.part.size, inputs.seed)
    ours = partial(fit_lens, [(str(number), view) for number, view in enumerate(views)], Chessboard(*CORNERS, 25))
    return typical_ms(ours), typical_ms(partial(opencv_lens, views))


@row("calibration", Way.COMMAND, "calibrate lens")
def lens_files(inputs: Inputs) -> float:
    for number, view in enumerate(boards(inputs.part.size, inputs.seed)):
        write_image(inputs.folder / "boards" / f"{number}.bmp", view)
    out = inputs.folder / "lens.json"
    return command_ms("calibrate", "lens", inputs.folder / "boards", "--chessboard", "9x6", "--out", out)


def _survey(inputs: Inputs) -> tuple[Cell, list[Observation]]:
    cell = Cell.awkward(Mount.FIXED, rng := np.random.default_rng(inputs.seed))
    return cell, cell.survey(rng, *GRIDS[inputs.times])


@row("calibration", Way.PYTHON, "the robot, from a grid of 20 points")
def robot(inputs: Inputs) -> float:
    cell, points = _survey(inputs)
    return typical_ms(partial(fit_robot, points, cell.setup))


@row("calibration", Way.COMMAND, "calibrate robot, from 20 points")
def robot_table(inputs: Inputs) -> float:
    keys, table = ("x_px", "y_px", "x_mm", "y_mm", "rz_deg"), inputs.folder / "points.csv"
    points = [[getattr(point, key) for key in keys] for point in _survey(inputs)[1]]
    np.savetxt(table, points, "%.4f", ",", header=",".join(keys), comments="")
    return command_ms("calibrate", "robot", table, "--out", inputs.folder / "robot.json")


@row("calibration", Way.MODBUS, "20 points, each drawn by the simulator")
def automatic(inputs: Inputs) -> float:
    cell, (columns, rows) = guidance.awkward_cell(Mount.FIXED, (1368, 912), inputs.seed), GRIDS[inputs.times]
    wiring = sim_wiring(inputs.folder / "cell", plc={"port": 0}, calibrate={"columns": columns, "rows": rows})
    write_recipe(wiring.recipes_path, cell)
    with Station(wiring, CellSimulator(cell)) as station, SimPlc(station.server.port) as plc:
        station.start()
        return elapsed_ms(partial(guidance.calibrate, cell, plc))


@row("calibration", Way.HMI, "the wizard's fit of 20 points, less the browser")
def wizard(inputs: Inputs) -> float:
    from station.hmi.panels.calibration.drafts import RobotDraft
    from station.hmi.panels.calibration.work import review_robot

    return typical_ms(partial(review_robot, RobotDraft(points=_survey(inputs)[1]), None))

"""What an engineer would hold under the simulated camera to calibrate it: a board, the robot's mark, a good part."""

import cmath
import math
from collections.abc import Callable
from dataclasses import replace
from typing import Literal

from drivers.sim import artwork
from drivers.sim.cell import BLUR_PX, SimCell
from drivers.sim.optics import Placement
from drivers.sim.part import Part, centred
from drivers.sim.render import Sheet, render
from imaging.pixels import Image

Prop = Literal["board", "mark", "part"]

BOARD_CORNERS = (9, 6)
SQUARE_MM = 7.0
MARK_PLACES = 20  # five across and four down
_GOLDEN_DEG = 137.508


def hold_up(cell: SimCell, prop: Prop, turn: int) -> Placement | None:
    """Until `cell.posed` is cleared the camera sees the prop, in another place at each turn.

    Returns what the robot's pendant shows: with the mark in the gripper, or with the gripper on the part.
    """
    empty = replace(cell, part=None, feeder=None, posed=None, stage_deg=0.0)
    if prop == "board":
        cell.posed = _board(empty, turn)
        return None
    aim = cell.optics.aim
    if prop == "part":
        turn_deg = 20.0 + 35.0 * (turn % 4)
        part = Part(centred(aim.moved(0, 0, turn_deg)))
        cell.posed = replace(empty, part=part).photograph
        return cell.robot.flange_for(part.pick._replace(rz_deg=turn_deg))
    row, column = divmod(7 * turn % MARK_PLACES, 5)  # out of order, so that a few turns already span the image
    width_mm, height_mm = (side * cell.optics.mm_per_px - 12 for side in cell.optics.size)
    gripper = aim.moved((column / 4 - 0.5) * width_mm, (row / 3 - 0.5) * height_mm)
    flange = cell.robot.flange_for(gripper._replace(rz_deg=turn * _GOLDEN_DEG % 180 - 90))
    cell.posed = replace(empty, robot=replace(cell.robot, flange=flange, holds_mark=True)).photograph
    return flange


def _board(cell: SimCell, turn: int) -> Callable[[float], Image]:
    """The renderer draws only flat things, so the camera leans in the board's stead."""
    lean, shift = (cmath.rect(1, math.radians(turn * step_deg)) for step_deg in (_GOLDEN_DEG, 90))
    shift *= 1 + 1j
    optics = replace(cell.optics, tilt_deg=(24 * lean.real, 24 * lean.imag))
    place = optics.aim.moved(31 * shift.real, 19 * shift.imag, 2 * lean.imag)
    sheet = Sheet(artwork.through_lens(_chessboard, BLUR_PX * optics.mm_per_px), place)
    return lambda gain: render(optics, [sheet], gain, cell.rng)


def _chessboard() -> artwork.Canvas:
    across, down = (count + 1 for count in BOARD_CORNERS)
    left, top = -across * SQUARE_MM / 2, -down * SQUARE_MM / 2
    card = (left - 3, top - 3, 3 - left, 3 - top)
    canvas = artwork.Canvas(card)
    canvas.box(card, 200)
    side_mm = SQUARE_MM - 1 / artwork.TEXELS_PER_MM  # a box includes its last texel
    for row in range(down):
        for column in range(row % 2, across, 2):
            u_mm, v_mm = left + column * SQUARE_MM, top + row * SQUARE_MM
            canvas.box((u_mm, v_mm, u_mm + side_mm, v_mm + side_mm), 28)
    return canvas

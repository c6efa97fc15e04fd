"""The demo's cycles, each beside the truth that the station never saw."""

import math
from typing import Any

import numpy as np

from drivers.robot.profiles import RobotPose
from drivers.sim.cell import SimCell
from drivers.sim.optics import Placement
from drivers.sim.part import Part
from drivers.sim.plate import Plate
from imaging.geometry import wrap_deg
from station.control.codes import Command
from station.control.messages import Alarm, Answer
from station.demo.lcm import reference_part
from station.pipeline.findings import Glimpse
from station.pipeline.result import Verdict
from station.service import News, Station

Row = dict[str, Any]


def true_pose(cell: SimCell) -> Placement | None:
    """What the station should answer. Its angles count from the part in the reference."""
    truth = cell.truth
    return truth and truth._replace(rz_deg=wrap_deg(truth.rz_deg - reference_part(cell).pick.rz_deg))


def pose_error(pose: RobotPose, truth: Placement | None) -> tuple[float, float]:
    """In mm and degrees. A pose for a part that has no fingers, or is not there, is as wrong as can be."""
    x_mm, y_mm, rz_deg = truth or (1e6, 1e6, 0.0)
    return math.hypot(pose[0] - x_mm, pose[1] - y_mm), abs(wrap_deg(pose[2] - rz_deg))


class Referee:
    """Notes which part lay under the camera at each cycle's answer."""

    def __init__(self, station: Station, cell: SimCell) -> None:
        self._station, self._cell = station, cell
        self._seen: News[tuple[Answer | Alarm | Exception, Part | Plate | None, Placement | None]] = News()
        station.machine.listeners.append(self.post)

    def post(self, news: Answer | Alarm | Exception) -> None:
        """An exception is raised in whoever takes it."""
        if not isinstance(news, Answer) or news.request.command == Command.RUN:
            self._seen.post((news, self._cell.part, true_pose(self._cell)))

    def take(self) -> Row | Alarm:
        news, part, truth = self._seen.take()
        if isinstance(news, Exception):
            raise news
        if isinstance(news, Alarm):
            return news
        row = {**news.to_json(), "injected": _trouble(part), "error_mm": None, "error_deg": None}
        if target := news.result.target:
            row["error_mm"], row["error_deg"] = pose_error((target.x_mm, target.y_mm, target.rz_deg), truth)
        if isinstance(part, Plate):
            row |= {"outcome": _outcome(part, news.result.verdict), "caught_in": self._caught_in(part, news)}
            row["true_mm"] = {"bore": part.bore_mm, "width": part.width_mm}
        return row

    def _caught_in(self, plate: Plate, answer: Answer) -> list[str] | None:
        """The views that each found a defect where a true flaw lies. None if the plate has no flaw."""
        if not plate.flaws:
            return None
        recipe, optics = self._station.commands.library.load(answer.recipe.id).job.recipe, self._cell.optics

        def on_a_flaw(glimpse: Glimpse) -> bool:
            place = plate.place.turned_about(optics.aim[:2], recipe.view(glimpse.view).stage_deg or 0.0)
            middle = np.add(glimpse.box[:2], np.divide(glimpse.box[2:], 2))
            spot_mm = place.to_local(optics.unproject(middle)).tolist()
            return any(math.dist(spot_mm, flaw.centre) < flaw.reach + 1 for flaw in plate.flaws)

        glimpses = [glimpse for defect in answer.result.defects if defect.rejects for glimpse in defect.seen]
        views = {glimpse.view for glimpse in glimpses if on_a_flaw(glimpse)}
        return [view.name for view in answer.result.views if view.name in views]


def _trouble(part: Part | Plate | None) -> str | None:
    if part is None:
        return "no_part"
    if isinstance(part, Plate):
        return "+".join(part.faults) or None
    return "torn" if part.torn else part.bad_light


def _outcome(plate: Plate, verdict: Verdict) -> str:
    """Whatever is not a pass takes a part off the line."""
    if verdict is Verdict.PASS:
        return "escape" if plate.faults else "passed"
    return "rejected" if plate.faults else "false_reject"

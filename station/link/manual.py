"""The calls for manual control and calibration. The controller itself refuses them unless the station is halted."""

from typing import TYPE_CHECKING

from station.link.calls import Cell, call
from station.link.roles import Role

if TYPE_CHECKING:
    from calibration import Calibration, Lens, RobotPose
    from drivers.sim.props import Prop
    from recipes.schema import View
    from station.control.calibrator import Progress
    from station.control.manual import Manual, ManualState
    from station.control.upkeep import Calibrated, Upkeep
    from station.pipeline.frames import Frame
    from station.plc.monitor import Snapshot

engineers = call(Role.ENGINEER)


def _manual(cell: Cell) -> "Manual":
    from station.control.manual import Manual  # the HMI imports this module too, and needs no pipeline

    return Manual(cell.commands, cell.recorder)


def _upkeep(cell: Cell) -> "Upkeep":
    from station.control.upkeep import Upkeep

    return Upkeep(cell.commands, cell.recorder)


@engineers
def begin(cell: Cell, who: str, purpose: str) -> str:
    return _manual(cell).begin(who, purpose)


@engineers
def keep(cell: Cell, token: str) -> "ManualState":
    return _manual(cell).keep(token)


@engineers
def end(cell: Cell, token: str) -> None:
    _manual(cell).end(token)


@engineers
def describe(cell: Cell, token: str) -> dict[str, str]:
    return _manual(cell).describe(token)


@engineers
def grab(cell: Cell, token: str, view: "View") -> "Frame":
    return _manual(cell).grab(token, view)


@engineers
def grab_views(cell: Cell, who: str, views: dict[str, tuple["View", float]]) -> dict[str, "Frame"]:
    return _manual(cell).grab_views(who, views)


@engineers
def set_light(cell: Cell, token: str, name: str, level: float) -> None:
    _manual(cell).set_light(token, name, level)


@engineers
def move(cell: Cell, token: str, angle_deg: float, relative: bool) -> None:
    _manual(cell).move(token, angle_deg, relative=relative)


@engineers
def home(cell: Cell, token: str) -> None:
    _manual(cell).home(token)


@engineers
def stop(cell: Cell, token: str) -> None:
    _manual(cell).stop(token)


@engineers
def hold_up(cell: Cell, token: str, camera: str, prop: "Prop", turn: int) -> "RobotPose | None":
    return _upkeep(cell).hold_up(token, camera, prop, turn)


@engineers
def calibrated(cell: Cell) -> "Calibrated":
    return _upkeep(cell).calibrated()


@engineers
def adopt(cell: Cell, token: str, calibration: "Calibration", note: str, amends: bool = False) -> None:
    _upkeep(cell).adopt(token, calibration, note, amends=amends)


@engineers
def adopt_lens(cell: Cell, token: str, lens: "Lens", note: str) -> None:
    _upkeep(cell).adopt_lens(token, lens, note)


@engineers
def automatic_run(cell: Cell) -> "Progress":
    return cell.commands.calibrator.progress


@engineers
def registers(cell: Cell) -> "Snapshot":
    return cell.handshake.snapshot()


@engineers
def providers(cell: Cell) -> dict[str, str]:
    """What really runs each model of the active recipe, by the model's SHA-256."""
    from station.records.provenance import describe

    loaded = cell.commands.library.load(cell.machine.status.recipe.id)
    return {model["sha256"]: model["provider"] for model in describe(loaded.job, "", False).models.values()}

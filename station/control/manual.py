"""Manual control of a halted station: frames, lights and the stage."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass

from drivers.protocols import DeviceError, Fault, SelfChecking, Stage
from drivers.wiring import STAGE_NAME
from imaging.clock import Deadline
from imaging.errors import StationError
from recipes.schema import View
from station.control.custody import Custody
from station.control.session import Chore, ManualError, Session
from station.pipeline.frames import Frame

STOP_AGAIN_S = 0.05
PULSE_S = 5.0  # for a hardware trigger, and so the longest that a start waits for one


@dataclass(frozen=True)
class ManualState:
    levels: dict[str, float]
    stage_deg: float | None
    moving: bool
    problem: str  # with a light or a move since the last look


class Manual(Custody):
    """Lights and moves return at once, and `keep` tells how they went."""

    def keep(self, token: str) -> ManualState:
        with self.lock:
            session = self.session(token)
            problem, session.problem = session.problem, ""
            return ManualState(dict(session.levels), session.stage_deg, bool(session.moves), problem)

    def describe(self, token: str) -> dict[str, str]:
        """What each device says of itself, by its heading in the wiring. It also finds where the stage is."""
        session, devices = self.session(token), self.commands.rig.devices

        def ask(chore: Chore) -> dict[str, str]:
            if devices.stage:
                self._read_stage(session, chore)
            named: dict[str, object] = {STAGE_NAME: devices.stage}
            named |= {f"lights.{name}": light for name, light in devices.lights.items()}
            named |= {f"cameras.{name}": camera for name, camera in devices.cameras.items()}
            return {key: d.describe(self.deadline(chore)) for key, d in named.items() if isinstance(d, SelfChecking)}

        return self.do(token, ask)

    def grab(self, token: str, view: View, ev: float = 0.0) -> Frame:
        """A live view is audited when its settings change, and not for each frame."""
        session, rig = self.session(token), self.commands.rig
        rig.check_view(view, "The view")

        def shoot(chore: Chore) -> Frame:
            if view != session.last_view:
                self.recorder.note_change(session.who, "grab", view.camera or "", _settings(view))
                session.last_view = view
            if rig.devices.stage and view.stage_deg is not None:
                rig.devices.stage.move_to(view.stage_deg, self.deadline(chore))
                session.stage_deg = view.stage_deg
            session.levels = {name: view.lights.get(name, rig.usual_levels[name]) for name in rig.devices.lights}
            wired = rig.camera(view).hardware_triggered
            try:
                return rig.shoot(view, chore, Deadline.after(PULSE_S) if wired else self.deadline(chore), ev)
            except DeviceError as error:
                if wired and (error.kind, error.fault) == ("camera", Fault.SILENT):
                    raise ManualError("The camera waits for its trigger wire, and no pulse came.") from None
                raise

        return self.do(token, shoot, moves=view.stage_deg is not None)

    def grab_views(self, who: str, views: Mapping[str, tuple[View, float]]) -> dict[str, Frame]:
        """A frame for each view and EV offset, in a session of their own."""
        with self.held(who, "grab") as token:
            return {name: self.grab(token, view, ev) for name, (view, ev) in views.items()}

    def set_light(self, token: str, name: str, level: float) -> None:
        session, lights = self.session(token), self.commands.rig.devices.lights
        if name not in lights:
            raise ManualError(f'No light is named "{name}".')

        def set_level(chore: Chore) -> None:
            lights[name].set_level(level, self.deadline(chore))
            session.levels = session.levels | {name: level}
            self.recorder.note_change(session.who, "set light", name, f"{level:g}")

        self.post(session, set_level)

    def move(self, token: str, angle_deg: float, *, relative: bool = False) -> None:
        def move(stage: Stage, deadline: Deadline) -> None:
            stage.move_to(angle_deg + (stage.position_deg(deadline) if relative else 0), deadline)

        self._travel(token, move, "jog stage" if relative else "move stage", f"{angle_deg:g}°")

    def home(self, token: str) -> None:
        self._travel(token, lambda stage, deadline: stage.home(deadline), "home")

    def stop(self, token: str) -> None:
        """It does not wait its turn. A move that was just setting off is stopped again until it has given up."""
        with self.lock:
            session, stage = self.session(token), self._stage()
            for chore in session.moves:
                chore.abandon()
        self.recorder.note_change(session.who, "stop stage")
        stage.stop()
        while session.moves and not session.ended:
            self.commands.machine.clock.sleep(STOP_AGAIN_S)
            stage.stop()

    def _stage(self) -> Stage:
        if not (stage := self.commands.rig.devices.stage):
            raise ManualError("There is no stage. Add a [stage] table to the wiring.")
        return stage

    def _travel(self, token: str, travel: Callable[[Stage, Deadline], None], action: str, note: str = "") -> None:
        session, stage = self.session(token), self._stage()

        def go(chore: Chore) -> None:
            self.recorder.note_change(session.who, action, "stage", note)
            try:
                travel(stage, self.deadline(chore))
            finally:
                with suppress(StationError):
                    self._read_stage(session, chore)

        self.post(session, go, moves=True)

    def _read_stage(self, session: Session, chore: Chore) -> None:
        session.stage_deg = self._stage().position_deg(self.deadline(chore))


def _settings(view: View) -> str:
    given = view.model_dump(include={"exposure_us", "gain_db", "stage_deg"}, exclude_none=True) | view.lights
    return ", ".join(f"{key} {value:g}" for key, value in given.items())

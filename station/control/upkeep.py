"""Calibrating a station by hand: what it has now, and taking up something new with no restart."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from calibration import Calibration, Lens, RobotPose
from calibration.history import supersede
from station.control.custody import Custody
from station.control.session import Chore, ManualError

if TYPE_CHECKING:
    from drivers.sim.props import Prop


@dataclass(frozen=True)
class Calibrated:
    calibration: Calibration | None
    lens: Lens | None  # for the next robot calibration
    lens_path: Path | None
    camera_serials: dict[str, str]


class Upkeep(Custody):
    def calibrated(self) -> Calibrated:
        commands = self.commands
        serials = {name: camera.serial for name, camera in commands.rig.devices.cameras.items()}
        return Calibrated(commands.library.calibration, commands.calibrator.lens, commands.lens_path, serials)

    def adopt(self, token: str, calibration: Calibration, note: str = "", *, amends: bool = False) -> None:
        """With `amends` it is the calibration in use with other fiducials, and must not undo a newer one."""
        who, commands = self.session(token).who, self.commands

        def adopt(chore: Chore) -> None:
            old = commands.library.calibration
            if amends and not (old and old.plane == calibration.plane):
                raise ManualError("The station was calibrated again meanwhile. Start over.")
            self._check_camera(calibration.camera_serial)
            commands.adopt(calibration, chore)
            figures = (
                f"{len(calibration.residuals)} points, {calibration.loo_rms_mm:.4f} mm rms left out, "
                f"{len(calibration.fiducials)} fiducials."
            )
            self.recorder.note_change(who, "calibrate", "robot", f"{figures} {note}".strip())

        self.do(token, adopt)

    def adopt_lens(self, token: str, lens: Lens, note: str = "") -> None:
        """A robot calibration holds its own copy of the lens, so this changes no pose until the next one."""
        who, commands = self.session(token).who, self.commands
        if not (path := commands.lens_path):
            raise ManualError('The wiring names no file for the calibration. Add calibration = "calibration.json".')

        def adopt(_: Chore) -> None:
            self._check_camera(lens.camera_serial)
            supersede(path, lens)
            commands.calibrator.lens = lens
            self.recorder.note_change(who, "calibrate", "lens", f"{lens.rms_px:.3f} px rms. {note}".strip())

        self.do(token, adopt)

    def hold_up(self, token: str, camera: str, prop: "Prop", turn: int) -> RobotPose | None:
        """In a simulated cell, show the camera a prop until the session ends. Returns the simulated robot's pose."""
        from drivers.sim.devices import SimCamera  # loads numba
        from drivers.sim.props import hold_up

        session, device = self.session(token), self.commands.rig.devices.cameras.get(camera)
        if not isinstance(device, SimCamera):
            raise ManualError("Only a simulated camera can be shown a simulated thing.")
        cell = device.cell

        def put_away(_: str) -> None:
            cell.posed = None

        def show(_: Chore) -> RobotPose | None:
            pendant = hold_up(cell, prop, turn)
            with self.lock:
                session.on_end.append(put_away)
                if session.ended:
                    put_away(session.ended)
            return RobotPose(*pendant) if pendant else None

        return self.do(token, show)

    def _check_camera(self, serial: str | None) -> None:
        if serial and serial not in self.calibrated().camera_serials.values():
            raise ManualError(f'It was made with camera "{serial}", which is not wired here.')

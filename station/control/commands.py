"""What the worker does for each command."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from calibration import Calibration, Lens
from calibration.history import supersede
from drivers.protocols import DeviceError
from imaging.clock import Deadline, DeadlineError
from imaging.errors import InputError, StationError
from station.control.calibrator import CalibrationStep, Calibrator
from station.control.codes import Cause, Command, CommandError, StationFault, device_fault
from station.control.controller import explain
from station.control.library import Library, Loaded
from station.control.machine import COMMAND_DEADLINE_S, Machine
from station.control.memory import RecipeMemory
from station.control.messages import Task, done
from station.control.rig import LiveFrames, Rig
from station.control.scribe import Scribe
from station.pipeline.cycle import run_cycle
from station.pipeline.result import Result, Verdict
from station.records.tape import Tape

HANDOVER_S = 0.25  # the worker gives up this much ahead of the watchdog, so that a silent device is named


@dataclass
class Commands:
    machine: Machine
    rig: Rig
    library: Library
    calibrator: Calibrator
    scribe: Scribe
    memory_path: Path
    calibration_path: Path | None = None
    _remembered: int | None = None

    @property
    def lens_path(self) -> Path | None:
        """The file that the wiring names, or else one beside the calibration."""
        beside = self.calibration_path and self.calibration_path.with_stem(f"{self.calibration_path.stem}.lens")
        return self.calibrator.lens_path or beside

    def start_up(self, recipe_id: int | None = None) -> None:
        """Load the recipe that was last active, and open the devices. Nothing moves.

        A bad recipe raises, as only a person can mend it. A device that is missing may be back after a reset.
        """
        if self.lens_path and self.lens_path.exists():
            self.calibrator.lens = Lens.load(self.lens_path)
        known = self.library.ids()
        last = RecipeMemory.recall(self.memory_path).active
        if recipe_id is None and last and last not in known and len(known) > 1:
            raise StationError(f"Recipe {last} was active, but is gone. Put it back, or delete {self.memory_path}.")
        loaded = self.library.load(recipe_id if recipe_id is not None else last if last in known else min(known))
        self._remember(loaded.active.id)
        self.scribe.started(loaded)
        try:
            self.rig.open(Deadline.after(COMMAND_DEADLINE_S))
        except DeviceError as fault:
            self.machine.fault(device_fault(fault), str(fault))
        except DeadlineError as fault:
            self.machine.fault(Cause.TIMEOUT, str(fault))
        self.machine.started(loaded.active)

    def refresh(self) -> None:
        for loaded in self.library.refresh():
            self.machine.revise(loaded.active)

    def perform(self, task: Task) -> Result:
        self._store(task.request.await_stored)
        match Command(task.request.command):
            case Command.RUN:
                return self._cycle(task)
            case Command.SELECT:
                self._select(task)
            case Command.RESET:
                self.rig.open(self._deadline(task))
            case Command.HOME:
                self._home(task)
            case Command.CALIBRATION_BEGIN:
                return self._begin_calibration(task)
            case Command.CALIBRATION_POINT:
                return self.calibrator.add_point(
                    self.rig.shoot(self.calibrator.settings.view, task, self._deadline(task))
                )
            case Command.CALIBRATION_FINISH:
                return self._finish_calibration(task)
        return done()

    def adopt(self, calibration: Calibration, task: Task) -> None:
        """The old calibration stays in use unless the new one suits the active recipe and is on disk."""
        path = self._calibration_file()
        library = self.library.with_calibration(calibration.kept_in(path))
        loaded = library.load(self.machine.status.recipe.id)
        task.proceed()
        self._store(lambda: supersede(path, calibration))
        self.library = library
        self.machine.activate(task, loaded.active)

    def _cycle(self, task: Task) -> Result:
        loaded = self._select(task)
        deadline = self._deadline(task)
        if task.request.from_plc and loaded.job.recipe.gives_pose and not self.library.calibration:
            message = "The station has no calibration, so it cannot give robot coordinates. Calibrate it."
            if loaded.job.inspector:
                message += " If no robot needs the pose, set locate.guides_robot = false in the recipe."
            raise CommandError(Cause.NO_CALIBRATION, message)
        self.rig.withdraw_void_pose(deadline)
        tape = Tape(live := LiveFrames(self.rig, loaded.job.recipe, task, lambda: self.machine.exposed(task)))
        try:
            result = run_cycle(loaded.job, tape, deadline, release=lambda: live.release(deadline))
        except Exception as fault:  # its frames are evidence too
            result = explain(fault)
        # The record comes first: past this line, the robot and then the PLC can see the result.
        self._store(lambda: self.scribe.commit(task, loaded, result, tape))
        if result.verdict is Verdict.PASS and result.target:
            self.rig.offer(task, result.target, deadline)
        return result

    def _select(self, task: Task) -> Loaded:
        active = self.machine.status.recipe
        recipe_id = task.request.recipe_id or active.id
        loaded = self.library.load(recipe_id, newest=task.request.command == Command.SELECT or recipe_id != active.id)
        if loaded.active != active:
            self.machine.activate(task, loaded.active)
        self._store(lambda: self._remember(self.machine.status.recipe.id))
        return loaded

    def _remember(self, recipe_id: int) -> None:
        """A write that fails is made up for by the next command, or a restart would undo the change."""
        if recipe_id != self._remembered:
            RecipeMemory(active=recipe_id).keep(self.memory_path)
            self._remembered = recipe_id

    def _home(self, task: Task) -> None:
        if not self.rig.devices.stage:
            raise CommandError(Cause.NO_STAGE, "There is no stage to home. Add a [stage] table to the wiring.")
        task.proceed()
        self.rig.devices.stage.home(self._deadline(task))

    def _begin_calibration(self, task: Task) -> Result:
        try:
            self._calibration_file()
            self.rig.check_view(self.calibrator.settings.view, "[calibrate.view]")
        except InputError as error:
            raise CommandError(Cause.CALIBRATION_REFUSED, str(error)) from error
        return self.calibrator.begin(task.request.robot_pose)

    def _finish_calibration(self, task: Task) -> Result:
        calibration, old = self.calibrator.fit(), self.library.calibration
        self.adopt(calibration, task)
        self.calibrator.end()
        message = (
            f"Calibrated on {len(calibration.residuals)} points, into {self.calibration_path}. Left out in turn, they "
            f"miss by {calibration.loo_rms_mm:.4f} mm rms and {calibration.loo_worst_mm:.4f} mm at worst."
        )
        if old and old.fiducials:
            message += " The old calibration's fiducials went with it: teach them again."
        return CalibrationStep(Verdict.DONE, message=message, error_mm=calibration.loo_rms_mm)

    def _calibration_file(self) -> Path:
        if not self.calibration_path:
            raise InputError('The wiring names no file for the calibration. Add calibration = "calibration.json".')
        return self.calibration_path

    def _deadline(self, task: Task) -> Deadline:
        clock = self.machine.clock
        return Deadline(task.due_s - min(HANDOVER_S, (task.due_s - clock.now_s()) / 10), clock)

    def _store(self, write: Callable[[], object]) -> None:
        try:
            write()
        except StationError as fault:
            raise CommandError(StationFault.STORAGE_FAILED, f"{fault} Check the disk.") from fault

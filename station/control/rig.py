"""The wired devices as the controller uses them: as a frame source, and as things to make safe."""

import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field

from drivers.protocols import Camera, DeviceError, Exposure, Fault
from drivers.robot.client import ModbusRobot
from drivers.wiring import Devices
from imaging.clock import Deadline
from imaging.errors import InputError, StationError
from recipes.locating import Step
from recipes.schema import Recipe, View
from station.control.messages import Task
from station.pipeline.frames import Frame, Shot
from station.pipeline.target import RobotTarget

MAKE_SAFE_S = 2.0  # for each device, as there is no cycle's deadline to spend from


@dataclass
class Rig:
    devices: Devices
    usual_levels: dict[str, float] = field(default_factory=dict)  # for a view that does not name a light
    robot: ModbusRobot | None = None
    _offered: Task | None = None  # whose pose the robot's registers may hold
    _offering: threading.RLock = field(default_factory=threading.RLock)

    def open(self, deadline: Deadline) -> None:
        self.devices.open(deadline)
        if self.robot:
            with self._offering:
                self.robot.open(deadline)

    def close(self) -> None:
        self.devices.close()
        if self.robot:
            with self._offering:
                self.robot.close()

    def check(self, recipe: Recipe) -> None:
        for name in recipe.view_names:
            view, where = recipe.view(name), f'Recipe {recipe.id} ("{recipe.name}"), view "{name}",'
            self.check_view(view, where)
            if view.bracket_ev and self.camera(view).hardware_triggered:
                raise InputError(f"{where} has a bracket, which a camera that is triggered by wire cannot take.")

    def check_view(self, view: View, where: str) -> None:
        """Refuse a view that names devices which are not wired."""
        cameras, lights = self.devices.cameras, self.devices.lights
        if view.camera not in cameras and (view.camera or len(cameras) != 1):
            raise InputError(
                f"{where} needs `camera` to name a wired camera. They are: {', '.join(cameras) or 'none'}."
            )
        if unknown := [light for light in view.lights if light not in lights]:
            raise InputError(f'{where} sets the light "{unknown[0]}", which is not wired. Add or rename it.')
        if view.stage_deg is not None and not self.devices.stage:
            raise InputError(f"{where} sets stage_deg, but no stage is wired. Add a [stage] table.")

    def camera(self, view: View) -> Camera:
        return self.devices.cameras[view.camera or next(iter(self.devices.cameras))]

    def shoot(self, view: View, task: Task, deadline: Deadline, ev: float = 0.0) -> Frame:
        """Set the stage and every light as the view has them, and take its frame."""
        if self.devices.stage and view.stage_deg is not None and not ev:
            task.proceed()
            self.devices.stage.move_to(view.stage_deg, deadline)
        for name, light in self.devices.lights.items():
            task.proceed()
            light.set_level(view.lights.get(name, self.usual_levels.get(name, 1.0)), deadline)
        task.proceed()
        camera = self.camera(view)
        image = camera.grab(Exposure(view.exposure_us, view.gain_db, ev), deadline)
        return Frame(image, camera.serial, task.request.robot_pose)

    def make_safe(self) -> None:
        """Stop the stage and darken the lights, as far as they can still be reached."""
        if self.devices.stage:
            with suppress(StationError):
                self.devices.stage.stop()
        for light in self.devices.lights.values():
            with suppress(StationError):
                light.set_level(0.0, Deadline.after(MAKE_SAFE_S))

    def offer(self, task: Task, target: RobotTarget, deadline: Deadline) -> None:
        """Write a PLC request's pose to the robot, if one is wired."""
        with self._offering:
            if self.robot and task.request.request_id:
                self._offered = task
                self.robot.send(
                    task.request.request_id, (target.x_mm, target.y_mm, target.rz_deg), deadline, task.proceed
                )

    def withdraw_void_pose(self, deadline: Deadline) -> None:
        with self._offering:
            if self.robot and self._offered and self._offered.void.is_set():
                self.robot.withdraw(deadline)
                self._offered = None


@dataclass
class LiveFrames:
    """The frame source of one cycle. `on_exposed` is called once no further frame can be asked for."""

    rig: Rig
    recipe: Recipe
    task: Task
    on_exposed: Callable[[], None]

    def take(self, shot: Shot, deadline: Deadline) -> Frame | None:
        view = self.recipe.view(shot.view)
        hardware_triggered = self.rig.camera(view).hardware_triggered
        if shot.ev and hardware_triggered:
            return None
        try:
            frame = self.rig.shoot(view, self.task, deadline, shot.ev)
        except DeviceError as error:
            if shot.ev and (error.kind, error.fault) == ("camera", Fault.REFUSED):
                return None  # beyond the camera's range, so recovery goes without it, and a bracket is an error
            raise
        if not self.recipe.inspect:
            recovery = self.recipe.locating.recovery
            brackets = recovery.always_fuse or {Step.REEXPOSE, Step.FUSE} & set(recovery.steps)
            if hardware_triggered or not (brackets and recovery.exposures_ev):
                self.on_exposed()
        return frame

    def release(self, deadline: Deadline) -> None:
        """After an inspection's last frame. The stage goes back first, as the pose is that of the main view."""
        first, last = (self.recipe.view(self.recipe.view_names[end]).stage_deg for end in (0, -1))
        if self.rig.devices.stage and first is not None and first != last:
            self.task.proceed()
            self.rig.devices.stage.move_to(first, deadline)
        self.on_exposed()

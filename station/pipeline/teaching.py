"""Teaching the pick: one frame of a good part, and the pose from which the robot grips it."""

from dataclasses import replace
from pathlib import Path

from calibration import Calibration, RobotPose
from imaging.clock import Deadline
from imaging.errors import InputError
from imaging.geometry import Pose
from recipes.editing import set_keys
from recipes.folder import RecipeFiles
from recipes.guidance import Output, Taught, Workspace
from station.pipeline.cycle import run_cycle
from station.pipeline.frames import Frame, HeldFrames, Shot
from station.pipeline.job import Job
from station.pipeline.result import PoseSource

DEADLINE_S = 60.0


def teach_pick(files: RecipeFiles, calibration: Calibration, frame: Frame, robot: RobotPose) -> tuple[Taught, Pose]:
    """What belongs in `[robot.taught]`, and where the part was found."""
    if not files.recipe.gives_pose:
        raise InputError(f'Recipe "{files.recipe.name}" gives no pose. It needs [locate], with guides_robot = true.')
    untaught = files.recipe.robot.model_copy(
        update={"taught": None, "output": Output.ABSOLUTE, "workspace": Workspace()}
    )
    job = Job.prepare(
        replace(files, recipe=files.recipe.model_copy(update={"robot": untaught, "inspect": None})), calibration
    )
    result = run_cycle(job, HeldFrames({Shot(): frame}), Deadline.after(DEADLINE_S))
    if not (job.guide and result.pick and result.uncertainty):
        raise InputError(f"Nothing was taught. {result.message}")
    if result.pose_source is not PoseSource.DIRECT and not files.recipe.locating.recovery.always_fuse:
        raise InputError("Nothing was taught: the light is bad, and every pick would inherit this frame's error.")
    return job.guide.teach(result.pick, result.uncertainty, frame, robot), result.pick


def save_taught(folder: Path, taught: Taught) -> None:
    set_keys(folder, {("robot", "taught", key): value for key, value in taught.model_dump(mode="json").items()})

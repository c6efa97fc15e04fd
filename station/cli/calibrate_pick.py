"""`station calibrate mark`, `fiducial` and `pick`: the steps that look at a frame of the cell."""

import math
from pathlib import Path
from typing import Annotated

import typer

from station.cli.image_options import list_images
from station.cli.numbers import BOX, numbers, parse_box
from station.cli.output import Column, Format, FormatOption, print_rows, tell

app = typer.Typer()

CalibrationOption = Annotated[Path, typer.Option("--calibration", help="The robot calibration.")]
CameraPose = Annotated[
    str | None, typer.Option(metavar="X,Y,RZ", help="For a camera on the arm: the robot's pose for this image.")
]

PICK_COLUMNS = [Column(key, 9, 3) for key in ("x_px", "y_px", "angle_deg", "part_x_mm", "part_y_mm", "reach_mm")]
PICK_COLUMNS += [Column("bound_mm", 0, 4)]


@app.command()
def mark(
    images: Annotated[list[Path], typer.Argument(help="Frames of one dot or set of rings each, or folders.")],
    diameter_px: Annotated[float | None, typer.Option(help="Its size, if other round things are in view.")] = None,
    form: FormatOption = Format.TABLE,
) -> None:
    """Measure the calibration mark in each image, for a table of points."""
    from calibration.mark import MarkError, find_mark
    from imaging.files import read_image

    def row(path: Path) -> dict[str, object]:
        try:
            x_px, y_px = find_mark(read_image(path), diameter_px=diameter_px)
        except MarkError as error:
            raise MarkError(f"{path}: {error}") from None
        return {"x_px": x_px, "y_px": y_px, "source": str(path)}

    print_rows(map(row, list_images(images)), [Column("x_px", 9, 3), Column("y_px", 9, 3), Column("source")], form)


@app.command()
def fiducial(
    image: Annotated[Path, typer.Argument(help="A frame from the camera, unmoved since it was calibrated.")],
    calibration_path: CalibrationOption,
    box: Annotated[list[str], typer.Option(metavar=BOX, help="Around a fixed feature. Repeat it.")],
    camera_pose: CameraPose = None,
    replace: Annotated[bool, typer.Option("--replace", help="Forget the fiducials that it has.")] = False,
    form: FormatOption = Format.TABLE,
) -> None:
    """Add fixed features to a calibration, so that every cycle notices a bumped camera."""
    from calibration import Calibration, RobotPose
    from imaging.files import read_image
    from station.pipeline.fiducial import with_fiducial

    calibration, frame = Calibration.load(calibration_path), read_image(image)
    if replace:
        calibration = calibration.model_copy(update={"fiducials": ()})
    pose = RobotPose(*numbers(camera_pose, "--camera-pose", "X,Y,RZ")) if camera_pose else None
    for text in box:
        calibration = with_fiducial(calibration, frame, parse_box(text, "--box"), pose)
    calibration.save(calibration_path)
    if len(calibration.fiducials) == 1:
        tell("One fiducial cannot show a turn about itself. Add a second, in the opposite corner.")
    rows = [{"fiducial": number, "box": list(known.box)} for number, known in enumerate(calibration.fiducials, 1)]
    print_rows(rows, [Column("fiducial", 0, 0), Column("box")], form)


@app.command()
def pick(
    recipe: Annotated[Path, typer.Argument(help="The recipe's folder. Its [robot.taught] is written.")],
    image: Annotated[Path, typer.Argument(help="A good part, lying exactly as it did when the pose was taught.")],
    calibration_path: CalibrationOption,
    pose: Annotated[str, typer.Option(metavar="X,Y,RZ", help="The robot's pose with the gripper on that part.")],
    camera_pose: CameraPose = None,
    form: FormatOption = Format.TABLE,
) -> None:
    """Teach the pick: show a good part, and say from which pose the robot grips it."""
    from calibration import Calibration, RobotPose
    from imaging.files import read_image
    from recipes.folder import load_recipe
    from station.pipeline.frames import Frame
    from station.pipeline.teaching import save_taught, teach_pick

    robot = RobotPose(*numbers(pose, "--pose", "X,Y,RZ"))
    camera = RobotPose(*numbers(camera_pose, "--camera-pose", "X,Y,RZ")) if camera_pose else None
    files, frame = load_recipe(recipe), Frame(read_image(image), robot_pose=camera)
    taught, seen = teach_pick(files, Calibration.load(calibration_path), frame, robot)
    save_taught(files.folder, taught)
    reach_mm = math.dist(taught.part[:2], robot[:2])
    tell(f"Taught. The robot's tool point is {reach_mm:.1f} mm from the pick point: check that against the gripper.")
    tell(f"A station takes it up after `station recipe publish {files.folder}`.")
    row = {
        "x_px": seen.x,
        "y_px": seen.y,
        "angle_deg": seen.angle_deg,
        "reach_mm": reach_mm,
        "bound_mm": taught.bound_mm,
    }
    print_rows([row | {"part_x_mm": taught.part[0], "part_y_mm": taught.part[1]}], PICK_COLUMNS, form)

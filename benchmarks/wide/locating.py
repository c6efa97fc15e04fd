"""Teaching, finding, and the cycles of recipes, through Python and the command line."""

import math
import sys
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from benchmarks.timing import STATION, elapsed_ms, run_command
from benchmarks.wide.inputs import RECIPES, Inputs
from benchmarks.wide.rows import Way, command_ms, row, typical_ms
from imaging.clock import Deadline
from imaging.geometry import Box
from station import Template
from station.pipeline.cycle import run_cycle
from station.pipeline.files import find_parts
from station.pipeline.frames import Frame, HeldFrames, Shot
from station.pipeline.job import Job
from station.pipeline.replay import JobSource, replay_files
from station.pipeline.result import PoseSource, Verdict

CYCLES = {
    "locate": "two levels, verified",
    "recovery": "under glare",
    "restoration": "under glare, by that step alone",
    "fusion": "locating, with always_fuse",
    "gauges": "locating, and three gauges",
}
FILES, SOCKETS, SOCKET_PX = 20, 12, 96


@row("start-up", Way.PYTHON, "import, teach and find, in a new process")
def first_find(_: Inputs) -> float:
    code = "import numpy as n, station; i = n.uint8(n.tri(40) * 99); station.Template.teach(i[5:30, :20]).find(i)"
    return 1e3 * run_command(sys.executable, "-c", code).seconds


@row("start-up", Way.COMMAND, "--help")
def usage(_: Inputs) -> float:
    return 1e3 * min(run_command(STATION, "--help").seconds for _ in range(3))


def teach_template(inputs: Inputs, box: str, method: str) -> float:
    return typical_ms(partial(Template.teach, inputs.reference[getattr(inputs.part, box).slices], method=method))


def find_template(inputs: Inputs, box: Box, method: str) -> float:
    template, truth = Template.teach(inputs.reference[box.slices], method=method), inputs.placement.moved(*box.centre)
    (match,) = template.find(inputs.good, 0.5)
    assert math.dist((match.x, match.y), (truth.x, truth.y)) < 0.5, match
    return typical_ms(partial(template.find, inputs.good, 0.5))


def beside_opencv(inputs: Inputs, name: str) -> tuple[float, float]:
    box = getattr(inputs.part, name)
    peer = partial(cv2.matchTemplate, inputs.good, inputs.reference[box.slices], cv2.TM_CCOEFF_NORMED)
    return find_template(inputs, box, "intensity"), typical_ms(peer)


for name, what in (("whole", "the part"), ("face", "its face"), ("socket", "its socket")):
    row("teach", Way.PYTHON, what)(partial(teach_template, box=name, method="intensity"))
    row("find", Way.PYTHON, f"{what}, any angle", "matchTemplate, one angle")(partial(beside_opencv, name=name))
row("teach", Way.PYTHON, "the part, by gradient")(partial(teach_template, box="whole", method="gradient"))
row("find", Way.PYTHON, "the part, by gradient")(lambda inputs: find_template(inputs, inputs.part.whole, "gradient"))


@row("find", Way.PYTHON, f"{SOCKETS} sockets on a tray, any angle")
def find_many(inputs: Inputs) -> float:
    usual, rng = inputs.usual or inputs, np.random.default_rng(inputs.seed)
    socket = cv2.resize(usual.reference[usual.part.socket.slices], (SOCKET_PX,) * 2, interpolation=cv2.INTER_AREA)
    pocket = np.pad(socket, SOCKET_PX // 3, "edge")
    turns = (cv2.getRotationMatrix2D((len(pocket) / 2,) * 2, a, 1) for a in rng.uniform(0, 360, SOCKETS * inputs.times))
    pockets = [cv2.warpAffine(pocket, turn, pocket.shape, borderMode=cv2.BORDER_REPLICATE) for turn in turns]
    tray = np.block([pockets[first : first + SOCKETS] for first in range(0, len(pockets), SOCKETS)])
    find = partial(Template.teach(socket).find, tray, max_count=len(pockets))
    assert len(find()) == len(pockets)
    return typical_ms(find)


@row("teach", Way.PYTHON, "a two-level recipe, from its folder")
def teach_recipe(inputs: Inputs) -> float:
    return elapsed_ms(partial(Job.load, inputs.recipe("locate")))


@row("teach", Way.COMMAND, "recipe check")
def check_recipe(inputs: Inputs) -> float:
    return command_ms("recipe", "check", inputs.recipe("locate"))


def cycle(inputs: Inputs, feature: str) -> float:
    scene = RECIPES[feature][1]
    images = inputs.glare if scene == "glare" else {0: inputs.good}
    frames = HeldFrames({Shot(ev=ev): Frame(image) for ev, image in images.items()})
    run = partial(run_cycle, Job.load(inputs.recipe(feature)), frames, Deadline.never())
    result, truth = run(), inputs.placement.to_image(*inputs.part.socket.centre)
    assert result.verdict is Verdict.PASS, result.message
    assert math.dist((result.pick.x, result.pick.y), truth) < 2, "a wrong pose"
    assert (result.pose_source is PoseSource.DIRECT) == (scene == "good"), result.pose_source
    return typical_ms(run)


def replay_one(inputs: Inputs, feature: str) -> float:
    return command_ms("replay", inputs.recipe(feature), inputs.scene(RECIPES[feature][1]))


for name, what in CYCLES.items():
    row(name, Way.PYTHON, what)(partial(cycle, feature=name))
    if name != "fusion":  # it has a command of its own
        row(name, Way.COMMAND, "replay of that part")(partial(replay_one, feature=name))


@row("recovery", Way.COMMAND, "recipe stress, one trial of each damage")
def stress(inputs: Inputs) -> float:
    return command_ms("recipe", "stress", inputs.recipe("recovery"), "--trials", 1, "--out", inputs.folder / "map.png")


def _copies(inputs: Inputs) -> tuple[Path, Path]:
    usual, folder = inputs.usual or inputs, inputs.folder / "copies"
    if not folder.exists():
        folder.mkdir()
        for number in range(FILES * inputs.times):
            (folder / f"p{number}.bmp").hardlink_to(usual.scene("good") / "part.bmp")
    return usual.recipe("locate"), folder


@row("replay", Way.PYTHON, f"{FILES} files, with the recipe taught")
def replay_in_python(inputs: Inputs) -> float:
    recipe, folder = _copies(inputs)
    (source := JobSource(recipe)).job()
    return typical_ms(lambda: list(replay_files(source, find_parts([folder]))))


@row("replay", Way.COMMAND, f"{FILES} files")
def replay_many(inputs: Inputs) -> float:
    return command_ms("replay", *_copies(inputs))

"""Fusion and the defect models on whole frames, through Python and the command line."""

import sys
from functools import partial

from benchmarks.fusion import MERTENS, mertens
from benchmarks.timing import elapsed_ms, run_command
from benchmarks.wide.inputs import Inputs
from benchmarks.wide.rows import Way, command_ms, row, typical_ms
from imaging.cores import local_cores
from models.finders import load_finder
from models.fusion import Fuser
from models.runtime import SHIPPED

CLASSIFIER = SHIPPED / "classifier.onnx"


@row("fusion", Way.PYTHON, "two whole exposures", "OpenCV's Mertens")
def fuse(inputs: Inputs) -> tuple[float, float]:
    pair = [inputs.glare[-2], inputs.glare[2]]
    return typical_ms(partial(Fuser().fuse, pair)), typical_ms(partial(mertens, pair))


@row("fusion", Way.COMMAND, "fuse, which also aligns them", "a script on Mertens")
def fuse_files(inputs: Inputs) -> tuple[float, float]:
    words = [*sorted(inputs.scene("glare").glob("*ev.bmp")), "--out", inputs.folder / "fused.bmp"]
    return command_ms("fuse", *words), 1e3 * run_command(sys.executable, "-c", MERTENS, *words).seconds


@row("detection", Way.PYTHON, "YOLOv8n, tiled", "Ultralytics, on cut tiles")
def detect(inputs: Inputs) -> tuple[float, float]:
    from benchmarks import detection, yolo  # torch takes seconds to load

    finder = load_finder(inputs.detector.with_suffix(".onnx"), "cpu", local_cores(), detection.TILED)
    peer = detection.predictor(yolo.peer(inputs.detector), detection.tiles_of(inputs.good), local_cores())
    return typical_ms(partial(finder.find, inputs.good)), elapsed_ms(partial(peer, finder.min_score))


@row("detection", Way.COMMAND, "detect")
def detect_file(inputs: Inputs) -> float:
    return command_ms("detect", inputs.detector.with_suffix(".onnx"), inputs.scene("good"))


@row("classifier", Way.PYTHON, "every patch of the frame")
def classify(inputs: Inputs) -> float:
    return typical_ms(partial(load_finder(CLASSIFIER, "cpu", local_cores()).find, inputs.good))


@row("classifier", Way.COMMAND, "detect")
def classify_file(inputs: Inputs) -> float:
    return command_ms("detect", CLASSIFIER, inputs.scene("good"))

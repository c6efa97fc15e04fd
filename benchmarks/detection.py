"""A 12 MP frame through our detector, and the same tiles through Ultralytics' own predictor, in one run.

python -m benchmarks.detection [WEIGHTS.pt IMAGE]

Without arguments the network is YOLOv8n with random weights, which run as fast as trained ones. The threshold is then
set three ways, as the time depends on how many tiles hold a defect. Their predictor gets the tiles ready cut, and its
boxes are not joined; our time runs from the frame to the joined defects.
"""

import argparse
import statistics
import tempfile
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import torch

from benchmarks import yolo
from benchmarks.timing import elapsed_ms
from imaging.cores import local_cores
from imaging.files import read_image
from imaging.geometry import Box
from models.detection import Tiling
from models.detection.int8 import try_int8
from models.detection.tiles import cover
from models.evaluation import Precision
from models.finders import load_finder, open_finder

TILE = (640, 640)
TILED = Tiling("tiles")


def tiles_of(frame):
    size = frame.shape[::-1]
    windows = cover([Box(0, 0, *size)], size, TILE, TILED.overlap, TILE)
    return [cv2.cvtColor(frame[window.slices], cv2.COLOR_GRAY2BGR) for window in windows]


def predictor(model, tiles, threads):
    """Ultralytics' own, warm, as a function of the threshold."""

    def predict(least):
        torch.set_num_threads(threads)
        return [model.predict(tile, conf=least, imgsz=640, device="cpu", verbose=False) for tile in tiles]

    model.predict(tiles[0], device="cpu", verbose=False)
    return predict


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("weights", type=Path, nargs="?")
    parser.add_argument("image", type=Path, nargs="?")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    frame = read_image(options.image) if options.image else yolo.scene(4024, 3036, 1)
    size, cores, tiles = frame.shape[::-1], local_cores(), tiles_of(frame)
    with tempfile.TemporaryDirectory() as folder:
        weights = Path(folder, options.weights.name if options.weights else "yolov8n.pt")
        if options.weights:
            weights.write_bytes(options.weights.read_bytes())
        else:
            yolo.calibrated("yolov8n.yaml", weights, 640)
        exported = yolo.export(weights, "fixed.onnx", imgsz=640)
        ours = load_finder(exported, "cpu", cores, TILED)
        # Speed alone is measured here. `station quantize` judges the AP.
        small = try_int8(exported.read_bytes(), exported, tiles[::7], lambda _: Precision({}, 1, 1)).content
        int8 = open_finder(small, exported, "cpu", cores, TILED)
        best = [max(defect.score for defect in ours.find(tile, min_score=0.001)) for tile in tiles]
        cases = {"none": 1.0, "a tenth": float(np.quantile(best, 0.9)), "all": min(best) - 0.01}
        cases = {"as it is": 0.25} if options.weights else cases
        by_torch, by_onnx = yolo.peer(weights), yolo.peer(exported)
        runners = {
            f"Ultralytics .pt, {count} threads": predictor(by_torch, tiles, count) for count in sorted({1, cores})
        }
        runners["Ultralytics .onnx"] = predictor(by_onnx, tiles, 1)
        runners["station"] = lambda least: ours.find(frame, min_score=least)
        runners["station, INT8"] = lambda least: int8.find(frame, min_score=least)
        print(f"{size[0]} x {size[1]} px, {len(tiles)} tiles, {cores} threads; the median of {options.rounds}")
        for case, least in cases.items():
            print(f"\nTiles with a defect: {case}")
            _report(_times_s(runners, least, options.rounds))


def _times_s(runners, least, rounds):
    times = {name: [] for name in runners}
    for _ in range(rounds):  # in turns, so that a slow moment falls on all alike
        for name, run in runners.items():
            times[name].append(elapsed_ms(partial(run, least)) / 1e3)
    return {name: statistics.median(each) for name, each in times.items()}


def _report(times_s):
    by_torch = min(time_s for name, time_s in times_s.items() if ".pt" in name)
    for name, time_s in times_s.items():
        ratios = f"{by_torch / time_s:5.2f}x its best .pt  {times_s['Ultralytics .onnx'] / time_s:5.2f}x its .onnx"
        print(f"{name:28}{1000 * time_s:7.0f} ms  {ratios if name.startswith('station') else ''}")


if __name__ == "__main__":
    main()

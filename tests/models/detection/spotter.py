"""Detectors whose right answers are known: both find bright marks on a dark ground."""

import cv2
import numpy as np
import onnx
from onnx import helper, numpy_helper

from models.card import Card, Sight
from models.sealing import sealed

LEVELS = {"scratch": 255, "pit": 200}
SPOT_PX = 16


def outline(images):
    """A perfect network: a box for each connected mark in its input, classed by its grey level."""
    grey = np.round(images[0, 0] * 255)
    columns = [np.zeros(4 + len(LEVELS))]
    for kind, level in enumerate(LEVELS.values()):
        for x, y, width, height, _ in cv2.connectedComponentsWithStats((grey == level).view(np.uint8))[2][1:]:
            columns.append([x + width / 2, y + height / 2, width, height, *(0.9 * np.eye(len(LEVELS))[kind])])
    return np.array(columns, np.float32).T[None]


def spotter(path, size_px=64, gain=1.0, card=False, **about):
    """An ONNX file shaped like YOLO's. Each 16 px cell is an anchor, and scores by how bright it is.

    A second channel holds the picture times `gain`, and is never read. A large one leaves the first no INT8 levels.
    """
    cells = size_px // SPOT_PX
    y, x = (np.mgrid[:cells, :cells].reshape(2, -1) + 0.5) * SPOT_PX
    weights = {
        "mean": np.full((2, 3, SPOT_PX, SPOT_PX), 1 / (3 * SPOT_PX**2)) * np.reshape([1, gain], (2, 1, 1, 1)),
        "spread": np.tile(np.reshape([1.0, 0.0], (1, 2, 1, 1)), (32, 1, 1, 1)),
        "score": np.full((1, 32, 1, 1), 20 / 32),
        "bias": np.array([-12.0]),
        "nudge": np.full((4, 32, 1, 1), 0.001),
        "grid": np.array([[x, y, 0 * x + SPOT_PX, 0 * x + SPOT_PX]]),
    }
    nodes = [
        helper.make_node("Conv", ["images", "mean"], ["cells"], strides=[SPOT_PX, SPOT_PX]),
        helper.make_node("Conv", ["cells", "spread"], ["features"]),
        helper.make_node("Conv", ["features", "nudge"], ["offsets"]),
        helper.make_node("Reshape", ["offsets", "flat"], ["moves"]),
        helper.make_node("Add", ["moves", "grid"], ["boxes"]),
        helper.make_node("Conv", ["features", "score", "bias"], ["map"]),
        helper.make_node("Reshape", ["map", "flat"], ["logits"]),
        helper.make_node("Sigmoid", ["logits"], ["scores"]),
        helper.make_node("Concat", ["boxes", "scores"], ["output0"], axis=1),
    ]
    stored = [numpy_helper.from_array(array.astype(np.float32), name) for name, array in weights.items()]
    stored.append(numpy_helper.from_array(np.array([0, 0, -1]), "flat"))
    shape = (1, 3, size_px, size_px)
    feed, answer = (
        helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, dims)
        for name, dims in (("images", shape), ("output0", (1, 5, cells**2)))
    )
    graph = helper.make_graph(nodes, "spotter", [feed], [answer], stored)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    if card:
        facts = dict.fromkeys(("seed", "steps", "cpu_minutes", "parameters"), 0) | {
            "data": "",
            "command": "",
            "limits": "",
            "figures": {},
        }
        sight = Sight(labels=("spot",), min_score=0.4)
        path.write_bytes(
            sealed(model, Card(kind="detector", preset="small", inputs={"images": shape}, sight=sight, **facts))
        )
    else:
        about = {"names": "{0: 'spot'}", "imgsz": str([size_px, size_px]), "task": "detect", **about}
        helper.set_model_props(model, {key: value for key, value in about.items() if value})
        onnx.save(model, path)
    return path


def spotted(*cells, size=(64, 64)):
    """A picture with those cells, each a column and a row, bright."""
    image = np.full(size[::-1], 30, np.uint8)
    for column, row in cells:
        image[row * SPOT_PX : (row + 1) * SPOT_PX, column * SPOT_PX : (column + 1) * SPOT_PX] = 220
    return image

"""A detector in 8-bit integers, kept only if it finds defects as well as before. Needs the `onnx` package."""

import json
import logging
import math
import tempfile
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from types import SimpleNamespace

import onnx
from onnxruntime import quantization

from imaging.errors import InputError
from imaging.pixels import Floats, Image
from models.detection import Detector, Tiling
from models.detection.decode import decode
from models.evaluation import Precision
from models.finders import open_finder
from models.runtime import ModelError
from models.sealing import sealed

MAX_LOSS = 0.01  # one point, of either AP50 or AP50-95
MIN_AP50 = 0.1  # below this, a model has too little to lose for the comparison to show anything
CALIBRATION_PIXELS = 3_000_000
_FOLLOWERS = {"Add", "Concat", "MaxPool", "Mul", "Relu", "Resize", "Sigmoid", "Split"}  # these have integer kernels


@dataclass(frozen=True)
class Trial:
    content: bytes | None  # the INT8 file, unless it was refused
    verdict: str  # one sentence, with the figures
    before: Precision
    after: Precision | None = None


def try_int8(
    content: bytes,
    path: Path,
    images: Iterable[Image],
    judge: Callable[[Detector], Precision],
    threads: int = 1,
    tiling: Tiling | None = None,
) -> Trial:
    """Calibrate on the first of `images`. `judge` scores a detector on others."""

    def load(content: bytes) -> Detector:
        detector = open_finder(content, path, "cpu", threads, tiling)
        if not isinstance(detector, Detector):
            raise InputError(f"{path} is a classifier. Only detectors are quantized.")
        return detector

    original, model = load(content), onnx.load_from_string(content)
    body = _body(model.graph)
    if not body:
        raise InputError(f"{path} has no 32-bit convolutions: it is INT8 or half already. Export it in full precision.")
    before = judge(original)
    if before.map50 < MIN_AP50:
        return Trial(
            None, f"INT8 cannot be judged: the model itself reaches only {before.map50:.1%} AP50 here.", before
        )
    small = _quantize(model, body, _calibration_inputs(original, images), path)
    after = judge(load(_file(small, original, {})))
    losses = {"ap50": before.map50 - after.map50, "ap50_95": before.map50_95 - after.map50_95}
    figures = (
        f"AP50 goes from {100 * before.map50:.1f} to {100 * after.map50:.1f}, "
        f"and AP50-95 from {100 * before.map50_95:.1f} to {100 * after.map50_95:.1f}"
    )
    if not max(losses.values()) < MAX_LOSS:
        return Trial(None, f"INT8 is refused, as it costs a point or more: {figures}.", before, after)
    costs = {f"int8_cost_{name}": round(100 * loss, 2) for name, loss in losses.items()}
    return Trial(_file(small, original, costs), f"INT8 costs under a point: {figures}.", before, after)


def _calibration_inputs(detector: Detector, images: Iterable[Image]) -> list[Floats]:
    """Of each image, the tile with the best score: the ranges must hold the defects' activations most of all."""
    network = detector.network
    best: list[tuple[float, Floats]] = []

    def watch(tile: Floats) -> Floats:
        output = network.run(tile)
        score = float(decode(output[0], network.layout, (1, 1), 0.01)[:, 4].max(initial=0))
        best[-1] = max((score, tile), best[-1], key=lambda each: each[0])
        return output

    watched = Detector(replace(network, run=watch, run_gated=None), detector.tiling)
    for image in images:
        best.append((-1.0, image))
        watched.find(image)
        if sum(tile[0, 0].size for _, tile in best) >= CALIBRATION_PIXELS:
            break
    return [tile for _, tile in best]


def _body(graph: onnx.GraphProto) -> list[str]:
    """Name the nodes, and list those to quantize: convolutions, and what joins them.

    The first stays as it is: with so few channels, integers are slower. So do the last, which give scores and boxes.
    """
    weights = {each.name: each.dims for each in graph.initializer if each.data_type == onnx.TensorProto.FLOAT}

    def wide(node: onnx.NodeProto) -> bool:
        shape = weights.get(node.input[1], ()) if node.op_type == "Conv" else ()
        return math.prod(shape) > 16  # YOLO also sums a box's 16 bins with a convolution

    feeding: set[str] = set()
    for node in reversed(graph.node):
        if wide(node) or feeding.intersection(node.output):
            feeding.update(node.input)
    first = next(filter(wide, graph.node), None)
    integers: set[str] = set()
    names = []
    for index, node in enumerate(graph.node):
        node.name = f"{node.op_type}_{index}"
        fed = [
            name in integers for name in (node.input if node.op_type in ("Concat", "Mul", "Add") else node.input[:1])
        ]
        # A ResNet's shortcut starts at the first convolution, and would keep every sum after it in floats.
        follows = node.op_type in _FOLLOWERS and (any if node.op_type == "Add" else all)(fed)
        chosen = follows or (wide(node) and node != first)
        if chosen and feeding.intersection(node.output):
            integers.update(node.output)
            names.append(node.name)
    return names


def _quantize(model: onnx.ModelProto, body: list[str], inputs: list[Floats], path: Path) -> onnx.ModelProto:
    feed, about = model.graph.input[0], {entry.key: entry.value for entry in model.metadata_props}
    batch = max(feed.type.tensor_type.shape.dim[0].dim_value, 1)
    feeds = ({feed.name: tile.repeat(batch, axis=0)} for tile in inputs)
    logging.disable(logging.WARNING)  # advice to the programmer, sent to the root logger
    try:
        with tempfile.TemporaryDirectory() as folder:
            quantization.quantize_static(
                model,
                out := Path(folder, "int8.onnx"),
                SimpleNamespace(get_next=lambda: next(feeds, None)),
                quant_format=quantization.QuantFormat.QOperator,
                per_channel=True,
                reduce_range=True,  # 7-bit weights cannot overflow on a CPU without VNNI, so the AP holds on any
                activation_type=quantization.QuantType.QUInt8,
                nodes_to_quantize=body,
                calibration_providers=["CPUExecutionProvider"],
            )
            small = onnx.load(out)
    except Exception as error:  # the quantizer's errors have no narrower base
        raise ModelError(f"ONNX Runtime cannot quantize {path}: {error}") from error
    finally:
        logging.disable(logging.NOTSET)
    onnx.helper.set_model_props(small, about)
    return small


def _file(model: onnx.ModelProto, original: Detector, costs: dict[str, float]) -> bytes:
    if card := original.card:
        return sealed(model, card.model_copy(update={"figures": card.figures | costs}))
    about = {entry.key: entry.value for entry in model.metadata_props}
    onnx.helper.set_model_props(model, about | {"int8": json.dumps(costs)})
    return bytes(model.SerializeToString())

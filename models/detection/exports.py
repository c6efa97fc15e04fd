"""Reading a detector's ONNX file: one that `station train` sealed, or one that Ultralytics exported."""

import ast
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from imaging.pixels import Floats
from models.card import Card
from models.detection.decode import Layout
from models.detection.gate import GATE_INPUT
from models.detection.network import Network
from models.runtime import ModelError, run_session

_TYPES = {"tensor(float)": np.float32, "tensor(float16)": np.float16}


def sealed_network(session: Any, provider: str, card: Card, name: str) -> Network:
    if card.sight is None:
        raise ModelError(f"{name} does not name its classes. Train it again.")
    sight = card.sight
    network = _network(session, provider, sight.labels, name)
    network = replace(network, scale=sight.scale, min_score=sight.min_score, card=card)
    *_, height, width = next(iter(card.inputs.values()))
    return _probed(network, (width, height), {}, name)


def ultralytics_network(session: Any, provider: str, name: str) -> Network:
    about = session.get_modelmeta().custom_metadata_map
    try:
        names, (height, width) = ast.literal_eval(about["names"]), ast.literal_eval(about["imgsz"])
        labels = tuple(str(names[index]) for index in range(len(names)))
        fit, stride = (int(width), int(height)), max(32, int(about.get("stride", 32)))
    except (KeyError, IndexError, ValueError, TypeError, SyntaxError):
        raise ModelError(
            f"{name} does not name its classes and image size, so neither `station train` nor Ultralytics wrote it, "
            "or a tool has dropped its metadata. Export it again with `yolo export format=onnx`."
        ) from None
    if (task := about.get("task", "detect")) != "detect":
        raise ModelError(f'{name} is an Ultralytics "{task}" model. Export one that was trained to "detect".')
    network = _network(session, provider, labels, name)
    fit = network.size or fit
    return _probed(replace(network, fit=fit, stride=stride, voting=False), fit, about, name)


def _network(session: Any, provider: str, labels: tuple[str, ...], name: str) -> Network:
    feed, *others = session.get_inputs()
    if others or len(feed.shape) != 4 or feed.shape[1] not in (1, 3) or feed.type not in _TYPES:
        raise ModelError(
            f"{name} takes {feed.type} of shape {feed.shape}. "
            "A detector takes one input of floats: batch, 1 or 3 channels, height, width."
        )
    batch, channels, height, width = (length if isinstance(length, int) else 0 for length in feed.shape)
    key, kind = feed.name, _TYPES[feed.type]

    def run(images: Floats, min_score: float | None = None) -> Floats:
        images = np.repeat(images, batch, axis=0) if batch > 1 else images
        gate = {} if min_score is None else {GATE_INPUT: np.array([min_score], np.float32)}
        return run_session(session, {key: images.astype(kind, copy=False), **gate}, name, provider)

    size = (width, height) if width and height else None
    gated = any(each.name == GATE_INPUT for each in session.get_overridable_initializers())
    return Network(run, labels, channels, size=size, provider=provider, run_gated=run if gated else None)


def _probed(network: Network, size: tuple[int, int], about: Mapping[str, str], name: str) -> Network:
    """Warm the network up, and tell its layout from what it answers. Older exports do not name their head."""
    images = np.random.default_rng(0).random((1, network.channels, size[1], size[0]), np.float32)
    output = network.run(images)
    layout = _layout(output, len(network.labels), about)
    if layout is None:
        raise ModelError(
            f"{name} answers with shape {output.shape}, which is not how YOLOv8 or RT-DETR give boxes of "
            f"{len(network.labels)} classes. Export it again with `yolo export format=onnx`."
        )
    # RT-DETR attends to the whole input, so it is kept at the size that it learned on, even where sizes are free.
    return replace(network, layout=layout, size=size if layout in ("queries", "ranked") else network.size)


def _layout(output: Floats, classes: int, about: Mapping[str, str]) -> Layout | None:
    if output.ndim != 3:
        return None
    if output.shape[2] == 6 and np.isin(output[..., 5], np.arange(classes)).all():
        in_pixels = about.get("end2end") == "True" or "'nms': True" in about.get("args", "")
        if about.get("head") == "RTDETRDecoder" or (not in_pixels and 0 < output[..., :4].max() <= 1):
            return "ranked"
        return "corners"
    if output.shape[1] == 4 + classes:
        return "anchors"
    return "queries" if output.shape[2] == 4 + classes else None

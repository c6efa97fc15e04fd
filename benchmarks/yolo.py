"""Ultralytics models without its weights, which are not ours to fetch: built from their YAML, and calibrated."""

import warnings
from pathlib import Path

import cv2
import numpy as np
import torch

import models.detection.training.quiet  # noqa: F401
from models.detection.prepare import to_input

from ultralytics import RTDETR, YOLO  # isort: skip
from ultralytics.nn.tasks import DetectionModel, RTDETRDetectionModel  # isort: skip

LABELS = ("scratch", "dent", "pit")


def scene(width, height, seed, colour=False):
    """Mottled metal with lines and spots on it."""
    random = np.random.default_rng(seed)
    mottle = random.integers(90, 170, (height // 40 + 2, width // 40 + 2, 3), np.uint8)
    image = cv2.resize(mottle, (width, height), interpolation=cv2.INTER_CUBIC)
    for _ in range(6 + width * height // 40_000):
        centre, shade = random.integers(0, (width, height)), random.integers(0, 256, 3).tolist()
        cv2.ellipse(
            image, centre.tolist(), random.integers(2, (50, 12)).tolist(), random.uniform(0, 180), 0, 360, shade, -1
        )
    image = cv2.add(image, random.integers(0, 8, image.shape, np.uint8))
    return image if colour else cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)


def calibrated(config, path: Path, size_px, labels=LABELS, share=0.004):
    """Random weights, with batch norms that fit `scene`, and that `share` of the candidates scoring over 0.25."""
    torch.manual_seed(0)
    transformer = "rtdetr" in path.name
    network = (RTDETRDetectionModel if transformer else DetectionModel)(config, nc=len(labels), verbose=False)
    network.names = dict(enumerate(labels))
    head, channels = network.model[-1], network.yaml.get("channels", 3)
    pictures = [scene(size_px, size_px, seed, colour=channels == 3 and seed > 0) for seed in range(3)]
    batch = torch.from_numpy(np.concatenate([to_input(each, channels, (size_px, size_px)) for each in pictures]))
    if transformer:
        scorers = [head.dec_score_head[-1]]
        for steps in head.dec_bbox_head:  # they start at zero, which would leave every box on its anchor
            torch.nn.init.normal_(steps.layers[-1].weight, std=0.01)
    else:
        scorers = [branch[-1] for name in ("cv3", "one2one_cv3") for branch in getattr(head, name, None) or ()]

    def shift(layer, _, logits):
        layer.bias += np.log(0.25 / 0.75) - logits.flatten().quantile(1 - share)

    hooks = [layer.register_forward_hook(shift) for layer in scorers]
    network.eval()
    for layer in network.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.train().momentum = None
            layer.weight.data.fill_(0.5)  # at 1, a random network amplifies rounding errors
    with torch.no_grad():
        network(batch)
    for hook in hooks:
        hook.remove()
    torch.save({"model": network.eval(), "train_args": {"task": "detect", "imgsz": size_px}}, path)
    return path


def peer(path: Path):
    return RTDETR(str(path)) if "rtdetr" in path.name else YOLO(str(path), task="detect")


def export(weights: Path, name, **options) -> Path:
    with warnings.catch_warnings(action="ignore"):
        return Path(peer(weights).export(format="onnx", simplify=False, **options)).replace(weights.with_name(name))

"""Training a detector on a data set, and judging it on the parts that were held out."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch
from torch import nn

from imaging.errors import InputError
from imaging.pixels import Floats
from models.card import Card, Kind, Preset, Sight
from models.datasets import fingerprint
from models.datasets.sample import Dataset, Sample
from models.detection import Detector, Network
from models.detection.training.batches import ORDINARY, Batches, Jitter
from models.detection.training.framing import STRIDE, choose_framing
from models.detection.training.networks import Architecture, as_published, on_resnet
from models.evaluation import average_precision, choose_threshold, find_all
from models.training.average import WeightAverage
from models.training.export import Export
from models.training.loop import DEVICE, descend, one_cycle, tensor, train
from models.training.plan import Plan
from models.training.pretrained import RESNET
from models.training.samples import channels_of

BATCH = 16
LEARNING_RATES: dict[Architecture, float] = {"yolov8": 2e-3, "rtdetr": 5e-4}
PRETRAINED_PACE = 0.5
WEIGHT_DECAY = 0.05
EXPORT_STEPS, JUDGING_COST = 40, 1.5  # in the time of a training step, and of one on as many pixels


@dataclass(frozen=True)
class Choices:
    architecture: Architecture = "yolov8"
    backbone: str = RESNET
    weights: Path | None = None
    scale: float | None = None
    augment: bool = True


def train_detector(dataset: Dataset, choices: Choices, plan: Plan, report: Callable[[str], None]) -> Card:
    return train(lambda: DetectorTrainer(dataset, plan.preset, choices), plan, report)


class DetectorTrainer:
    kind: Kind = "detector"
    limits = (
        "It finds the classes that it was shown, at their magnification and in their light. "
        "It was trained with Ultralytics, so the AGPL-3.0 applies to it."
    )

    def __init__(self, dataset: Dataset, preset: Preset, choices: Choices) -> None:
        self.labels, self.choices = dataset.labels, choices
        self.training, self.held_out = dataset.split("train"), dataset.split("val")
        if not any(sample.marks for sample in self.training):
            raise InputError(f"{dataset.name} has no labelled defect to train on. Run `station dataset check` on it.")
        self.framing, self.channels = choose_framing(self.training, choices.scale), channels_of(self.training)
        if choices.architecture == "rtdetr":  # it runs at one size
            self.framing = replace(self.framing, wide=None)
        jitter = ORDINARY if choices.augment else Jitter()
        self.batches = Batches(self.training, self.labels, self.framing, self.channels, jitter)
        if preset == "paper":
            self.net = as_published(choices.architecture, len(self.labels), self.channels, choices.weights)
            start = choices.weights.name if choices.weights else "scratch"
        else:
            self.net = on_resnet(choices.architecture, len(self.labels), self.channels, choices.backbone)
            start = Path(choices.backbone).name
        self.net.to(DEVICE, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.optimizer = torch.optim.AdamW(self._groups(), fused=True)
        self.average = WeightAverage(self.net)
        self.parts: Mapping[str, nn.Module | torch.optim.Optimizer] = {
            "network": self.net,
            "optimizer": self.optimizer,
            "average": self.average,
        }
        self.sight = Sight(
            labels=self.labels, scale=self.framing.scale, seen=fingerprint(sample.path for sample in self.training)
        )
        self.data = (
            f"{_count(self.training)} of {dataset.name}; figures on {_count(self.held_out)} more. "
            f"{choices.architecture} from {start}, at scale {self.framing.scale:.2f}"
        )

    def step(self, rng: np.random.Generator, progress: float) -> dict[str, float]:
        images, boxes = self.batches.draw(rng, BATCH, progress)
        loss, parts = self.net.train().loss(tensor(images).contiguous(memory_format=torch.channels_last), tensor(boxes))
        descend(self.optimizer, loss, LEARNING_RATES[self.choices.architecture] * one_cycle(progress))
        self.average.update(self.net)
        return parts

    def evaluate(self, rng: np.random.Generator) -> dict[str, float]:
        """Through the line's own detector, with torch in place of ONNX Runtime."""
        self.average.copy_to(self.net.eval())
        if not any(sample.marks for sample in self.held_out):
            return {}
        network = Network(
            self._run, self.labels, self.channels, self.net.layout, self._fixed_size, scale=self.sight.scale
        )
        found = list(find_all(Detector(network), self.held_out))
        self.sight = self.sight.model_copy(update={"min_score": round(choose_threshold(self.held_out, found), 4)})
        precision = average_precision(self.labels, self.held_out, found)
        by_class = {f"ap50 {label}": each.ap50 for label, each in precision.classes.items()}
        return {"map50": precision.map50, "map50_95": precision.map50_95, **by_class}

    def export(self, rng: np.random.Generator) -> Export:
        images, _ = self.batches.draw(rng, 1, 1.0)
        free_axes: dict[str, tuple[int, ...]] = {} if self._fixed_size else {"images": (2, 3)}
        unordered = self.net.layout == "queries"
        return Export(self.net, {"images": images[:1]}, free_axes, self.sight, STRIDE, unordered=unordered, traced=True)

    def closing_s(self, step_s: float) -> float:
        pixels = sum(math.prod(sample.size) for sample in self.held_out) * self.framing.scale**2
        return step_s * (EXPORT_STEPS + JUDGING_COST * pixels / (BATCH * self.framing.crop_px**2))

    @property
    def _fixed_size(self) -> tuple[int, int] | None:
        """RT-DETR places boxes as shares of its input, so it runs at the size that it learned."""
        return (self.framing.crop_px,) * 2 if self.net.layout == "queries" else None

    def _run(self, images: Floats) -> Floats:
        output: Floats = self.net(tensor(images)).cpu().numpy()
        return output

    def _groups(self) -> list[dict[str, object]]:
        pretrained = set(self.net.pretrained())
        weights = [weight for weight in self.net.parameters() if weight.requires_grad]
        return [
            {"params": members, "pace": PRETRAINED_PACE if old else 1.0, "weight_decay": WEIGHT_DECAY * decays}
            for old in (True, False)
            for decays in (True, False)
            if (members := [w for w in weights if (w in pretrained, w.ndim > 1) == (old, decays)])
        ]


def _count(samples: list[Sample]) -> str:
    return f"{len(samples)} images of {len({sample.part for sample in samples})} parts"

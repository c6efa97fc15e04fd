"""Training the patch classifier. A crop holds many overlapping patches, and all of them learn from one pass."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from imaging.pixels import Floats
from models.card import Kind, Preset, Sight
from models.classifier.counting import PATCH_CELLS, PatchCounts
from models.classifier.examples import FIRST_LABEL, UNSURE, Example, random_crop
from models.classifier.grading import STRIDE_PX, Grader
from models.classifier.network import Layout, PatchNet
from models.detection.prepare import to_input
from models.evaluation import LEAST_SCORE, choose_threshold
from models.training.export import Export
from models.training.loop import DEVICE, descend, mixed_precision, one_cycle, tensor

EXPORT_S = 4.0
ON_A_MARK = 0.5  # the share of crops that are aimed at a defect


@dataclass(frozen=True)
class Design:
    layout: Layout
    crop_px: int
    batch: int
    learning_rate: float


DESIGNS: dict[Preset, Design] = {
    "paper": Design(
        Layout((64, 3, 1), ((64, 3, 2), (128, 4, 2), (256, 6, 2), (512, 3, 1)), True, PATCH_CELLS), 96, 4, 0.01
    ),
    "small": Design(Layout((16, 5, 2), ((32, 1, 2), (48, 1, 2), (48, 1, 1)), False, 1), 128, 12, 0.005),
}


@dataclass(frozen=True)
class Lessons:
    examples: Sequence[Example]
    for_threshold: Sequence[Example]
    for_figures: Sequence[Example]  # with none, they are counted on those for the threshold
    sight: Sight
    channels: int
    data: str
    limits: str


class ClassifierTrainer:
    kind: Kind = "classifier"

    def __init__(self, design: Design, lessons: Lessons) -> None:
        self.design, self.lessons, self.sight = design, lessons, lessons.sight
        self.data, self.limits = lessons.data, lessons.limits
        self.network = PatchNet(design.layout, lessons.channels, len(self.sight.labels))
        self.network.to(DEVICE, memory_format=torch.channels_last)  # type: ignore[call-overload]
        weights = self.network.parameters()
        self.optimizer = (
            torch.optim.SGD(weights, momentum=0.9)
            if design.layout.bottleneck
            else torch.optim.AdamW(weights, weight_decay=0.03, fused=True)
        )
        self.parts: Mapping[str, nn.Module | torch.optim.Optimizer] = {
            "network": self.network,
            "optimizer": self.optimizer,
        }
        self._marks = [(example, mark) for example in lessons.examples for mark in example.sample.marks]
        side_px = min(design.crop_px, *(min(each.sample.size) for each in lessons.examples))
        self._crop_px = side_px - side_px % STRIDE_PX
        self._held_out_px = sum(each.truth.size for each in (*lessons.for_threshold, *lessons.for_figures))

    def step(self, rng: np.random.Generator, progress: float) -> dict[str, float]:
        images, truth = self._batch(rng, self.design.batch)
        truth = _greatest(_greatest(truth, STRIDE_PX, STRIDE_PX), self.design.layout.pooled_cells, 1)[:, 0].long()
        self.network.train()
        with mixed_precision():
            logits = self.network.logits(tensor(images).contiguous(memory_format=torch.channels_last))
        surprise = functional.cross_entropy(logits, (truth - FIRST_LABEL + 1).clamp(min=0), reduction="none")
        loss = (surprise * (truth != UNSURE)).mean()
        # The paper halves its rate after a third of its epochs.
        rate = (1.0 if progress < 1 / 3 else 0.5) if self.design.layout.bottleneck else one_cycle(progress)
        descend(self.optimizer, loss, rate * self.design.learning_rate)
        return {"loss": loss.item()}

    def evaluate(self, rng: np.random.Generator) -> dict[str, float]:
        """Choose the threshold, then count at it: patches as the paper does, and whole images as a line does."""
        lessons = self.lessons
        self.network.eval()
        grader = Grader(self._run, self.sight.labels, lessons.channels, STRIDE_PX)
        maps = [grader.heat_map(example.image) for example in lessons.for_threshold]
        samples = [example.sample for example in lessons.for_threshold]
        chosen = choose_threshold(samples, [heat_map.defects(LEAST_SCORE) for heat_map in maps])
        min_score = min(round(chosen, 4), 0.9999)  # at 1, rounding would decide what is a defect
        self.sight = self.sight.model_copy(update={"min_score": min_score})
        if lessons.for_figures:
            maps = [grader.heat_map(example.image) for example in lessons.for_figures]
        patches, images = PatchCounts(), []
        for example, heat_map in zip(lessons.for_figures or lessons.for_threshold, maps, strict=True):
            patches.add(example.truth, heat_map.heat >= min_score)
            images.append((bool(example.sample.marks), bool(heat_map.heat.max() >= min_score)))
        shares = {
            "image_escapes": [not hot for defective, hot in images if defective],
            "image_false_rejects": [hot for defective, hot in images if not defective],
        }
        figures = {"patch_recall": patches.recall, "patch_precision": patches.precision}
        figures |= {name: float(np.mean(cases)) for name, cases in shares.items() if cases}
        return {name: value for name, value in figures.items() if value is not None}

    def export(self, rng: np.random.Generator) -> Export:
        image = np.pad(self._batch(rng, 1)[0], ((0, 0), (0, 0), (0, 2 * STRIDE_PX), (0, 3 * STRIDE_PX)), "reflect")
        return Export(self.network, {"images": image}, {"images": (2, 3)}, self.sight, STRIDE_PX, traced=True)

    def closing_s(self, step_s: float) -> float:
        """Grading a pixel in full precision costs about half as much as learning from it."""
        return EXPORT_S + 0.5 * step_s * self._held_out_px / (self.design.batch * self._crop_px**2)

    def _batch(self, rng: np.random.Generator, count: int) -> tuple[Floats, Tensor]:
        examples, side_px, images, truths = self.lessons.examples, self._crop_px, [], []
        for _ in range(count):
            aimed = self._marks and rng.random() < ON_A_MARK
            example, mark = self._marks[rng.integers(len(self._marks))] if aimed else (None, None)
            image, truth = random_crop(example or examples[int(rng.integers(len(examples)))], side_px, rng, mark)
            images.append(to_input(image, self.lessons.channels, (side_px, side_px)))
            truths.append(truth[None])
        return np.concatenate(images), tensor(np.array(truths, np.float32))

    def _run(self, images: Floats) -> Floats:
        chances: Floats = self.network(tensor(images)).cpu().numpy()
        return chances


def _greatest(values: Tensor, side: int, stride: int) -> Tensor:
    return functional.max_pool2d(values, side, stride, ceil_mode=True)

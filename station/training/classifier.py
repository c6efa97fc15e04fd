"""What `station train classifier` learns from."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from imaging.errors import InputError
from models.card import Card, Sight
from models.classifier.examples import FIRST_LABEL, RENDERED_LABELS, Example, photographed, rendered
from models.classifier.grading import SCALES, STRIDE_PX, cell_px_at
from models.classifier.trainer import DESIGNS, ClassifierTrainer, Lessons
from models.datasets import fingerprint
from models.datasets.sample import Dataset, Sample, Split
from models.training.loop import HELD_OUT, train
from models.training.plan import Plan
from models.training.samples import channels_of

RENDER_PX, HELD_OUT_RENDER_PX = 160, 320
MAX_RENDERS, RENDERS_PER_MINUTE = 10_000, 1000
USUAL_DEFECT_PX, LEAST_DEFECT_PX = 40, 3
MAX_LABELS = 256 - FIRST_LABEL
MAX_MEMORY_GB = 6

RENDERED_LIMITS = (
    "It has seen only renders of metal and grained plastic. Set the scale so that scratches are 2 to 7 px wide. "
    "It takes print, stains and dust for defects. Check it on your own parts, or train on them."
)
OWN_LIMITS = "It knows the surfaces, light and magnification of its training images. Its boxes are whole cells."


def train_classifier(dataset: Dataset | None, scale: float | None, plan: Plan, report: Callable[[str], None]) -> Card:
    """With no data set, on renders. `scale` resizes a data set's images, and by default suits its defects' size."""

    def make() -> ClassifierTrainer:
        lessons = _from_dataset(dataset, scale, plan, report) if dataset else _from_renders(scale, plan, report)
        return ClassifierTrainer(DESIGNS[plan.preset], lessons)

    return train(make, plan, report)


def _from_renders(scale: float | None, plan: Plan, report: Callable[[str], None]) -> Lessons:
    sight = Sight(labels=RENDERED_LABELS, scale=STRIDE_PX / cell_px_at(1 if scale is None else scale))
    count = max(8, min(MAX_RENDERS, plan.steps or math.ceil(RENDERS_PER_MINUTE * plan.minutes)))
    report(f"Rendering {count} surfaces.")
    rng = np.random.default_rng([plan.seed, HELD_OUT + 1])
    examples = [rendered(rng, RENDER_PX, int(rng.integers(6)), "train") for _ in range(count)]

    def held_out(split: Split, number: int) -> Example:
        """Every other one has a flaw that shows."""
        while len((example := rendered(rng, HELD_OUT_RENDER_PX, number % 2, split)).sample.marks) < number % 2:
            pass
        return example

    splits: tuple[Split, Split] = "val", "test"
    val, test = ([held_out(split, number) for number in range(max(2, count // 25))] for split in splits)
    data = (
        f"{count} renders of {RENDER_PX} px; threshold and figures each on {len(val)} more of {HELD_OUT_RENDER_PX} px"
    )
    return Lessons(examples, val, test, sight, 3 if plan.preset == "paper" else 1, data, RENDERED_LIMITS)


def _from_dataset(dataset: Dataset, scale: float | None, plan: Plan, report: Callable[[str], None]) -> Lessons:
    samples = dataset.split("train")
    if not any(sample.marks for sample in samples) or not dataset.split("val"):
        raise InputError(
            f"{dataset.name} needs labelled defects to train on, and another part to choose the threshold on. "
            "Add images, or see how it is split with `station dataset check`."
        )
    if len(dataset.labels) > MAX_LABELS:
        raise InputError(f"{dataset.name} has {len(dataset.labels)} labels. The classifier takes up to {MAX_LABELS}.")
    scale = STRIDE_PX / cell_px_at(fitting_scale(samples) if scale is None else scale)
    channels = 3 if plan.preset == "paper" else channels_of(samples)
    memory_gb = sum(math.prod(sample.size) for sample in dataset.samples) * scale**2 * (channels + 1) / 1e9
    if memory_gb > MAX_MEMORY_GB:
        raise InputError(
            f"At a scale of {scale:.3g}, {dataset.name} takes {memory_gb:.0f} GB of memory, and the limit is "
            f"{MAX_MEMORY_GB}. Give a smaller --scale, or fewer images."
        )
    report(f"Reading {len(dataset.samples)} images at a scale of {scale:.3g}.")
    splits: tuple[Split, ...] = "train", "val", "test"
    examples, val, test = (
        [photographed(sample, dataset.labels, scale, channels) for sample in dataset.split(split)] for split in splits
    )
    figures = f"figures on {len(test)} others" if test else "figures on the same"
    data = (
        f"{len(examples)} images of {dataset.name} at a scale of {scale:.3g}; threshold on {len(val)} more, {figures}"
    )
    sight = Sight(labels=dataset.labels, scale=scale, seen=fingerprint(sample.path for sample in samples))
    return Lessons(examples, val, test, sight, channels, data, OWN_LIMITS)


def fitting_scale(samples: Sequence[Sample]) -> float:
    """Shrink until the usual defect fits well in a patch, unless the thin ones would vanish."""
    sides = np.maximum([mark.box[2:] for sample in samples for mark in sample.marks], 1)
    usual_px, thin_px = np.median(np.sqrt(sides.prod(axis=1))), np.quantile(sides.min(axis=1), 0.1)
    return float(np.clip(max(USUAL_DEFECT_PX / usual_px, LEAST_DEFECT_PX / thin_px), SCALES[0], 1))

"""A whole run: a generator for each class within one budget, and then the images."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import cv2
import numpy as np

from imaging.clock import SYSTEM_CLOCK
from imaging.cores import local_cores
from imaging.errors import InputError
from imaging.files import read_image
from imaging.pixels import Floats
from models.datasets import Sample, fingerprint
from models.datasets.digests import digest_text
from models.runtime import Model
from models.synthesis.output import Made
from models.synthesis.translation.drawing import OVERLAP, Drawer
from models.synthesis.translation.presets import DESIGNS, Name
from models.synthesis.translation.subject import Subject, study
from models.synthesis.translation.tiles import Stock
from models.synthesis.translation.trainer import TranslationTrainer
from models.training.loop import HELD_OUT, train
from models.training.plan import Plan
from models.training.samples import chosen_classes

ATTEMPTS_EACH, LEAST_ATTEMPTS = 10, 50  # a class is given up once fewer than a tenth of its attempts succeed
EXPORT_STEPS = 25
STEP_PASSES = 12  # a training step costs about this many passes of a generator over its batch


@dataclass(frozen=True)
class Order:
    preset: Name = "small"
    count: int = 600
    labels: Sequence[str] = ()  # by default all
    tile_px: int | None = None


def translate(real: Sequence[Sample], order: Order, plan: Plan, report: Callable[[str], None]) -> Iterator[Made]:
    """Train now, and draw as the images are asked for. `plan.out` is the folder that keeps the generators."""
    design = DESIGNS[order.preset]
    subjects = [study(label, real, design, order.tile_px, plan.seed) for label in chosen_classes(real, order.labels)]
    begun = plan.out.is_dir() and any(plan.out.iterdir())
    if plan.resume and not begun:
        raise InputError(f"There is no run to resume in {plan.out}. Leave out --resume.")
    if begun and not plan.resume:
        raise InputError(f"{plan.out} holds an earlier run. Add --resume to use it, or delete it to start afresh.")
    plan = replace(plan, minutes=plan.minutes / len(subjects), preset="paper" if design.published else "small")
    drawers = []
    for number, subject in enumerate(subjects):
        count = len(range(number, order.count, len(subjects)))
        own = replace(plan, out=plan.out / f"class-{number}.onnx")
        model = _generator(subject, order.preset, count, replace(own, resume=own.checkpoint.exists()), report)
        drawers.append((Drawer(partial(_run, model), subject, not design.published), count))
        plan = replace(plan, began_s=SYSTEM_CLOCK.now_s())
    rng = np.random.default_rng([plan.seed, HELD_OUT + 2])
    return (made for drawer, count in drawers for made in _drawn(drawer, count, rng, report))


def _generator(subject: Subject, preset: Name, count: int, plan: Plan, report: Callable[[str], None]) -> Model:
    sources = digest_text(fingerprint(sample.path for sample in (*subject.defective, *subject.hosts)))
    data = (
        f"{preset} for {subject.label}, from {len(subject.defective)} images of it and {len(subject.hosts)} hosts "
        f"({sources}), in tiles of {subject.tile_px} px at a scale of {subject.scale:.2f}"
    )

    def make() -> TranslationTrainer:
        stock = Stock.cut(subject, np.random.default_rng([plan.seed, HELD_OUT + 1]))
        return TranslationTrainer(DESIGNS[preset], subject, stock, data, _closing(subject, preset, count))

    if plan.resume or not plan.out.exists():
        report(f"{subject.label}: trained for {train(make, plan, report).steps} steps.")
    model = Model.load(plan.out, "generator", threads=plan.threads or local_cores())
    if model.card.data != data:
        raise InputError(f"{plan.out} is a generator of {model.card.data}. Repeat its options, or delete it.")
    return model


def _closing(subject: Subject, preset: Name, count: int) -> Callable[[float], float]:
    """The time to keep back for the export, and for drawing and saving the class's images."""
    began_s = time.perf_counter()
    cv2.imencode(".png", read_image(subject.hosts[0].path, colour=True))
    file_s, design = 2 * (time.perf_counter() - began_s), DESIGNS[preset]
    sides = np.array([mark.box[2:] for sample in subject.defective for mark in subject.marks(sample)])
    tiles = 1 if design.published else np.ceil(sides * subject.scale / subject.tile_px / (1 - OVERLAP)).prod(1).mean()
    steps = EXPORT_STEPS + count * math.ceil(3 * tiles) / (STEP_PASSES * design.batch)
    return lambda step_s: steps * step_s + count * file_s


def _run(model: Model, tiles: Floats) -> Floats:
    return model.run(tiles=tiles)


def _drawn(drawer: Drawer, count: int, rng: np.random.Generator, report: Callable[[str], None]) -> Iterator[Made]:
    kept = tried = 0
    while kept < count and tried < LEAST_ATTEMPTS + ATTEMPTS_EACH * kept:
        tried += 1
        if made := drawer.attempt(rng):
            kept += 1
            yield made
    advice = f" That is short of {count}: train afresh, with more --minutes." if kept < count else ""
    report(f"{drawer.subject.label}: kept {kept} of {tried} attempts, and dropped those with no clear change.{advice}")

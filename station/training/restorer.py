"""What `station train restorer` learns from: a recipe's features in good frames, and made-up products."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from imaging.clock import Deadline
from imaging.errors import InputError
from imaging.files import read_image
from imaging.geometry import Pose
from imaging.pixels import Image, white_level
from models.card import Card
from models.restoration import context_scale, cut_context
from models.restoration.pairs import VIEW_PX, Feature
from models.restoration.products import made_up_feature
from models.restoration.restorer import SHIPPED_RESTORER
from models.restoration.trainer import DESIGNS, RestorerTrainer
from models.training.loop import train
from models.training.plan import Plan
from recipes.folder import load_recipe
from recipes.locating import Recovery
from station.pipeline.cycle import run_cycle
from station.pipeline.files import find_parts
from station.pipeline.frames import Frame, HeldFrames, Shot
from station.pipeline.job import Job
from station.pipeline.result import PoseSource

MADE_UP, MADE_UP_HELD_OUT = 600, 60
HELD_OUT_EVERY = 5
OWN_SHARE = 0.75  # the rest stays made up, or a few frames would teach the network to copy the reference

Report = Callable[[str], None]


def train_restorer(recipe: Path | None, frames: Sequence[Path], plan: Plan, report: Report) -> Card:
    """With a recipe, the small preset starts from the shipped weights."""
    design, rng = DESIGNS[plan.preset], np.random.default_rng(plan.seed)
    count = min(MADE_UP, design.batch * (plan.steps or MADE_UP))
    if recipe is None:
        held_out = [made_up_feature(rng) for _ in range(min(count, MADE_UP_HELD_OUT))]
        features = [made_up_feature(rng) for _ in range(count)]
        data, start = f"{count} made-up products; figures on {len(held_out)} others", None
    else:
        own, held_out, data = _recipe_features(recipe, frames, report)
        made_up = [made_up_feature(rng) for _ in range(round(count * (1 - OWN_SHARE)))]
        features = made_up + own * max(1, round(count * OWN_SHARE / len(own)))
        start = SHIPPED_RESTORER if design.guided else None
    return train(lambda: RestorerTrainer(design, features, held_out, data, start), plan, report)


def _recipe_features(folder: Path, frames: Sequence[Path], report: Report) -> tuple[list[Feature], list[Feature], str]:
    """Each level that can be restored: to train on, held out, and in words."""
    files = load_recipe(folder)
    levels, white = files.recipe.locating.levels, white_level(files.reference)
    if len(levels) < 2:
        raise InputError(f"{folder} has one level. Only later levels are restored, where the one before puts them.")
    # Direct matches alone: a frame that needs recovery is no clean example, and no calibration is needed.
    locate = files.recipe.locating.model_copy(update={"recovery": Recovery(steps=()), "tolerance_mm": None})
    job = Job.prepare(replace(files, recipe=files.recipe.model_copy(update={"locate": locate, "inspect": None})))

    def views(image: Image, poses: Sequence[Pose]) -> list[Image]:
        scaled = (replace(poses[i], scale=poses[i].scale * context_scale(levels[i].box)) for i in range(1, len(levels)))
        return [cv2.convertScaleAbs(cut_context(image, pose, VIEW_PX), alpha=255 / white) for pose in scaled]

    reference = views(files.reference, [Pose(*level.box.centre) for level in levels])
    parts = [views(image, poses) for image, poses in _located(job, frames, report)]
    if frames and not parts:
        raise InputError("The recipe finds its part in none of the frames. Give well-lit frames of good parts.")
    held_out = parts[::HELD_OUT_EVERY] if len(parts) > 1 else []
    trained = [part for index, part in enumerate(parts) if index % HELD_OUT_EVERY or not held_out]

    def features(group: list[list[Image]]) -> list[Feature]:
        return [Feature(view, tuple(part[i] for part in group or [reference])) for i, view in enumerate(reference)]

    judged = f"{len(held_out)} other frames" if held_out else "the same, so they flatter it"
    data = (
        f'the reference of recipe "{job.recipe.name}", {len(trained)} frames and made-up products; figures on {judged}'
    )
    return features(trained), features(held_out or trained), data


def _located(job: Job, frames: Sequence[Path], report: Report) -> Iterator[tuple[Image, list[Pose]]]:
    for part in find_parts(frames):
        image = read_image(part.source)
        result = run_cycle(job, HeldFrames({Shot(): Frame(image)}), Deadline.after(job.recipe.deadline_s))
        if result.pose_source is PoseSource.DIRECT:
            yield image, [level.pose for level in result.levels if level.pose]
        else:
            report(f"Left out {part.source}: {result.message}")

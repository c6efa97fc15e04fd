"""What `station train fusion` learns from."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import cv2
import numpy as np

from imaging.errors import InputError
from imaging.files import IMAGE_SUFFIXES
from imaging.pixels import to_grey, white_level
from models.card import Card
from models.fusion.alignment import read_aligned
from models.fusion.scenes import SIDE_PX, simulated_bracket
from models.fusion.trainer import DESIGNS, Bracket, FusionTrainer
from models.training.loop import train
from models.training.plan import Plan
from station.pipeline.files import find_parts

SIMULATED_BRACKETS = 350
HELD_OUT_EVERY = 7
KEPT_SIDE_PX = 1024  # of a larger scene only the most detailed square is kept, which bounds memory


def train_fusion(folders: Sequence[Path], vgg16: str | None, plan: Plan, report: Callable[[str], None]) -> Card:
    design = DESIGNS[plan.preset]
    if folders:
        brackets = list(_read_brackets(folders, design.crop_px, report))
        origin = "brackets from " + ", ".join(folder.resolve().name for folder in folders)
    else:
        rng = np.random.default_rng(plan.seed)
        count = min(SIMULATED_BRACKETS, 2 + design.batch * (plan.steps or SIMULATED_BRACKETS))
        brackets, origin = [simulated_bracket(rng) for _ in range(count)], f"simulated brackets of {SIDE_PX} px"
    if len(brackets) < 2:
        raise InputError(
            f"Training needs at least 2 usable scenes, and found {len(brackets)}. Give each scene's exposures "
            "a folder of their own, or name them like p7.png and p7@-2ev.png."
        )
    held_out = brackets[::HELD_OUT_EVERY]
    del brackets[::HELD_OUT_EVERY]
    data = f"{len(brackets)} {origin}; figures on {len(held_out)} more"
    return train(lambda: FusionTrainer(design, brackets, held_out, data, vgg16), plan, report)


def _scenes(folder: Path) -> Iterator[list[Path]]:
    """The exposures of each scene: those named as one part's, or else all that share a folder."""
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder. Give the folder that holds the exposures.")
    for parent in sorted({path.parent for path in folder.rglob("*") if path.suffix.lower() in IMAGE_SUFFIXES}):
        parts = find_parts([parent])
        named = [[part.source, *(path for shot, path in part.others.items() if shot.ev)] for part in parts]
        scenes = named if any(part.others for part in parts) else [[part.source for part in parts]]
        yield from (paths for paths in scenes if len(paths) > 1)


def _read_brackets(folders: Sequence[Path], least_px: int, report: Callable[[str], None]) -> Iterator[Bracket]:
    for paths in [paths for folder in folders for paths in _scenes(folder)]:
        try:
            greys = [to_grey(each.image) for each in read_aligned(paths)]
        except InputError as error:
            report(f"Left out: {error}")
            continue
        if min(greys[0].shape) < least_px:
            report(f"Left out: {paths[0]} is under {least_px} px a side.")
            continue
        scale = 255 / white_level(*greys)
        yield _detailed_square(sorted((cv2.convertScaleAbs(grey, alpha=scale) for grey in greys), key=np.mean))


def _detailed_square(bracket: Bracket) -> Bracket:
    step = 16
    small = bracket[len(bracket) // 2][::step, ::step]
    side = KEPT_SIDE_PX // step
    detail = cv2.blur(np.abs(cv2.Laplacian(small, cv2.CV_32F)), (side, side), anchor=(0, 0))
    x, y = cv2.minMaxLoc(detail[: max(1, small.shape[0] - side), : max(1, small.shape[1] - side)])[3]
    return [each[step * y :, step * x :][:KEPT_SIDE_PX, :KEPT_SIDE_PX].copy() for each in bracket]

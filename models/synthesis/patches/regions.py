"""Key regions: where on a part the defects of a class may go."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from imaging.errors import InputError
from imaging.files import is_image_name
from imaging.masks import read_mask
from imaging.pixels import Floats
from models.datasets import Sample
from models.datasets.words import fold
from models.synthesis.patches.poisson import Mask

GRID = 128
CROPPED = 1.2  # frames whose proportions differ by this factor were cropped to their parts
LONE_REACH = 0.25  # of the frame, around the only defect of a class


@dataclass(frozen=True)
class Region:
    mask: Mask  # it is stretched over each image
    drawn: bool = False  # a user's holds whole defects; one that is inferred holds their centres

    def holds(self, outlines: Floats) -> Mask:
        """For each outline, whose points are in shares of the frame."""
        shares = np.clip(outlines, 0, 1 - 1e-6)
        if not self.drawn:
            shares = (shares.min(1, keepdims=True) + shares.max(1, keepdims=True)) / 2
        cells = (shares * self.mask.shape[::-1]).astype(int)
        return np.asarray(self.mask[cells[..., 1], cells[..., 0]].all(axis=1))


def key_regions(samples: Sequence[Sample], labels: Sequence[str], drawn: Path | None) -> dict[str, Region]:
    """`drawn` is one mask for all classes, or a folder of masks named for some of them."""
    if drawn and not drawn.is_dir():
        return dict.fromkeys(labels, _read(drawn))
    files = {fold(file.stem): file for file in sorted(drawn.iterdir()) if is_image_name(file)} if drawn else {}
    if drawn and (not files or files.keys() - set(map(fold, labels))):
        raise InputError(f"The masks in {drawn} must be named for classes: {', '.join(f'{n}.png' for n in labels)}.")
    return {label: _read(files[fold(label)]) if fold(label) in files else _infer(samples, label) for label in labels}


def _read(path: Path) -> Region:
    levels = read_mask(path)
    if not levels.any():
        raise InputError(f"{path} is all black. Paint white where defects may go.")
    return Region(levels > levels.max() / 2, drawn=True)


def _infer(samples: Sequence[Sample], label: str) -> Region:
    """Around the real defects, as far as they lie from one another."""
    proportions = [sample.size[0] / sample.size[1] for sample in samples]
    if np.percentile(proportions, 90) > CROPPED * np.percentile(proportions, 10):
        return Region(np.ones((1, 1), bool))  # no place in the frame is a fixed place on the part, but for its edges
    marks = [(sample, mark) for sample in samples for mark in sample.marks if mark.label == label]
    centres = np.array([np.add(mark.box[:2], np.divide(mark.box[2:], 2)) / sample.size for sample, mark in marks])
    parts = len({sample.part for sample, _ in marks})
    reach = centres.std(axis=0) * parts ** (-1 / 6) + LONE_REACH / parts + 2 / GRID
    mask = np.zeros((GRID, GRID), bool)
    for centre in centres:
        (left, top), (right, bottom) = np.clip(np.array([centre - reach, centre + reach]) * GRID, 0, GRID).astype(int)
        mask[top : bottom + 1, left : right + 1] = True
    return Region(mask)

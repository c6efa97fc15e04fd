"""The figures of each class, each beside what real defects score, and the sheet of nearest neighbours."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from torch import Tensor

from imaging.errors import InputError
from imaging.pixels import Image
from models.datasets import Dataset
from models.synthesis.output import real_sources
from models.synthesis.quality.crops import Crop, crops_by_label
from models.synthesis.quality.distances import LEAST_GROUPS, fid, kid
from models.synthesis.quality.neighbours import Pair, nearest
from models.synthesis.sheet import BOX, CELL_PX, COLUMNS, MAX_CLASSES, band

COPY_LIKENESS = 0.9
FEW = 50


@dataclass(frozen=True)
class Figures:
    """FID and KID are distances from the held-out real defects. With fewer than two on a side there are none."""

    label: str
    made: int
    held_out: int
    fid: float | None
    kid: float | None
    kid_error: float | None
    kid_real: float | None  # the training defects' own distance, which is the mark to aim at
    likeness: float  # the median, to the nearest training defect
    likeness_real: float | None  # the same of the held-out defects
    copies: int


@dataclass(frozen=True)
class Grade:
    figures: Figures
    pairs: list[Pair]  # the most alike first


def grade(dataset: Dataset, features: Callable[[Sequence[Image]], Tensor] | None, most: int) -> Iterator[Grade]:
    """Of the synthetic images among the data set's. FID and KID need `features`, of up to `most` crops of each kind."""
    made = crops_by_label(sample for sample in dataset.samples if sample.origin)
    trained = crops_by_label(real_sources(dataset))
    held_out = crops_by_label(sample for sample in dataset.samples if sample.split != "train")
    if not made:
        raise InputError("No synthetic image has a defect. Give --synthetic a folder that `station synthesize` wrote.")
    if not (labels := [label for label in dataset.labels if made.get(label) and trained.get(label)]):
        raise InputError(f"The real training images show none of the synthetic classes: {', '.join(made)}.")

    def described(crops: Sequence[Crop]) -> tuple[Tensor, list[str]]:
        some = [crops[index] for index in np.random.default_rng(0).permutation(len(crops))[:most]]
        assert features
        return features([crop.pixels for crop in some]), [crop.sample.part for crop in some]

    for label in labels:
        frechet = kernel = kernel_real = None
        if features and min(len(made[label]), len(held_out[label])) >= 2:
            (real, parts), (fake, _) = described(held_out[label]), described(made[label])
            frechet, kernel = fid(real, fake), kid(real, fake, parts)
            kernel_real = kid(real, described(trained[label])[0]) if len(trained[label]) >= 2 else None
        pairs = sorted(nearest(made[label], trained[label]), key=lambda pair: -pair.likeness)
        natural = [pair.likeness for pair in nearest(held_out[label], trained[label])]
        figures = Figures(
            label=label,
            made=len(pairs),
            held_out=len(natural),
            fid=frechet,
            kid=kernel.value if kernel else None,
            kid_error=kernel.error if kernel else None,
            kid_real=kernel_real.value if kernel_real else None,
            likeness=float(np.median([pair.likeness for pair in pairs])),
            likeness_real=float(np.median(natural)) if natural else None,
            # Round pits are all alike, so a copy must also be closer than any new real defect is.
            copies=sum(pair.likeness > max([COPY_LIKENESS, *natural]) for pair in pairs),
        )
        yield Grade(figures, pairs)


def caveats(figures: Figures) -> Iterator[str]:
    if figures.kid is None:
        yield f"{figures.label}: FID and KID need two synthetic defects, and two real ones of held-out parts."
    elif (fewest := min(figures.made, figures.held_out)) < FEW:
        yield f"{figures.label}: with only {fewest} defects on one side, FID mostly measures that, and KID is rough."
    if figures.kid is not None and figures.kid_error is None:
        yield f"{figures.label}: under {LEAST_GROUPS} held-out parts show it, too few to say how far KID may be out."
    if figures.copies:
        yield f"{figures.label}: {figures.copies} of {figures.made} are all but copies of a training defect."


def neighbour_sheet(grades: Sequence[Grade]) -> Image:
    bands = []
    for each in grades[:MAX_CLASSES]:
        label, pairs = each.figures.label, each.pairs
        middle = max(COLUMNS, (len(pairs) - COLUMNS) // 2)
        for which, shown in (("most alike", pairs[:COLUMNS]), ("typical", pairs[middle : middle + COLUMNS])):
            bands += band(
                f"{label}: made, {which}", [_cell(pair.crop.pixels, f"{pair.likeness:.2f}") for pair in shown]
            )
            bands += band("The nearest real one, turned to match", [_cell(pair.posed(), "") for pair in shown])
    return np.vstack(bands)


def _cell(pixels: Image, text: str) -> Image:
    cell = cv2.resize(pixels, (CELL_PX, CELL_PX), interpolation=cv2.INTER_CUBIC)
    return cv2.putText(cell, text, (4, 16), cv2.FONT_HERSHEY_SIMPLEX, 0.5, BOX, 1, cv2.LINE_AA)

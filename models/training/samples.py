"""What trainers ask of a data set's samples before they start."""

import math
from collections.abc import Sequence

import numpy as np

from imaging.errors import InputError
from imaging.files import read_image
from models.datasets import Sample
from models.detection.prepare import eight_bits

COLOUR_SAMPLES = 12
COLOUR_LEVELS = 12  # JPEG alone puts a grey picture's channels a little apart


def channels_of(samples: Sequence[Sample]) -> int:
    """One, unless the pictures or their defects really have colour: grey is often saved in three channels."""
    marked = [sample for sample in samples if sample.marks] or samples
    for sample in marked[:: math.ceil(len(marked) / COLOUR_SAMPLES)]:
        image = eight_bits(read_image(sample.path, colour=True), 3)
        if image.ndim == 3 and np.ptp(image[::2, ::2], axis=2).max() > COLOUR_LEVELS:
            return 3
    return 1


def chosen_classes(samples: Sequence[Sample], wanted: Sequence[str]) -> list[str]:
    """Those `wanted` in any letter case, as the samples spell them; by default all that they show."""
    known = {label.casefold(): label for label in sorted({mark.label for one in samples for mark in one.marks})}
    if not known:
        raise InputError(
            "No usable image shows a defect. Label some, or use `station synthesize render`, which needs none."
        )
    if unknown := [label for label in wanted if label.casefold() not in known]:
        raise InputError(f'No usable image shows "{unknown[0]}". They show {", ".join(known.values())}.')
    return list(dict.fromkeys(known[label.casefold()] for label in wanted or known))

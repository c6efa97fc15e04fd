"""A data set cut down to what a new line would have, with all its other parts left as a test."""

import hashlib
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, zip_longest

from imaging.errors import InputError
from models.datasets import Dataset, Sample
from models.training.samples import chosen_classes

MOST_PARTS = 0.5  # of those of a class; the rest are the test


def cut_down(
    dataset: Dataset, each: int, good: int, classes: Sequence[str], seed: int
) -> tuple[list[Sample], list[Sample]]:
    """Up to `each` images of every class and `good` good ones; and the real images of all other parts."""
    labels = set(chosen_classes(dataset.samples, classes))
    real = [one for one in dataset.samples if not one.origin and {mark.label for mark in one.marks} <= labels]
    real.sort(key=lambda one: (_rank(seed, one.part), _rank(seed, one.path.name)))
    showing: defaultdict[str, defaultdict[str, list[Sample]]] = defaultdict(lambda: defaultdict(list))
    for sample in real:
        for label in {mark.label for mark in sample.marks} or {""}:
            showing[label][sample.part].append(sample)
    if lone := [label for label in sorted(labels) if len(showing[label]) < 2]:
        raise InputError(f'Fewer than two parts show "{lone[0]}", so it cannot be both learned and tested.')

    used: set[str] = set()
    few: dict[Sample, None] = {}
    for label in (*sorted(labels, key=lambda label: (len(showing[label]), label)), ""):
        wanted = (each if label else good) - sum(any(mark.label == label for mark in one.marks) for one in few)
        parts = showing[label]
        for part in parts:
            have = [left for name in used & parts.keys() if (left := sum(one not in few for one in parts[name]))]
            # Defects come from as many parts as may be spared; good images, from as few.
            if (len(have) if label else sum(have)) >= wanted:
                break
            shared = [others for name, others in showing.items() if part in others and (name or not label)]
            if all(len(used & others.keys()) < max(1, int(MOST_PARTS * len(others))) for others in shared):
                used.add(part)
        in_turn = chain.from_iterable(zip_longest(*(parts[part] for part in parts if part in used)))
        few |= dict.fromkeys([one for one in in_turn if one and one not in few][: max(wanted, 0)])
    used = {sample.part for sample in few}
    test = [replace(sample, split="test") for sample in real if sample.part not in used]
    return [replace(sample, split="train") for sample in few], test


def _rank(seed: int, name: str) -> bytes:
    return hashlib.sha256(f"cut {seed} {name}".encode(errors="replace")).digest()

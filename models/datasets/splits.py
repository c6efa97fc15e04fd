"""Holding parts out, so that every class is both trained on and judged."""

import hashlib
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import product
from pathlib import Path

from models.datasets.sample import SPLITS, Dataset, Problem, Sample, Split

SHARE = 0.2
ENOUGH_IMAGES = 130  # more would cost a large set training images, and time, for little certainty
LEAST_SHARE = 0.1


def settle_splits(dataset: Dataset, roots: Sequence[Path], seed: int) -> Dataset:
    """A set's own splits stand as far as they keep parts whole. Folders with no sound validation split get one."""
    real = [sample for sample in dataset.samples if not sample.origin]
    splits: dict[str, Split] = {}
    for sample in real:
        splits[sample.part] = min(sample.split, splits.get(sample.part, "test"), key=SPLITS.index)
    leaks = [
        Problem("leak", sample.path, f'It is in {sample.split}, but its part "{sample.part}" is also in {split}.')
        for sample in real
        if sample.split != (split := splits[sample.part])
    ]
    defective = {splits[sample.part] for sample in real if sample.marks}
    if defective and "train" not in defective and not any(sample.marks for sample in dataset.samples if sample.origin):
        splits, pool, why = dict.fromkeys(splits, "train"), real, "the set's training images have no defects"
    else:
        lacking = [root for root in roots if not _sound(_under([root], real), splits)]
        settled = {sample.part for sample in _under([root for root in roots if root not in lacking], real)}
        pool = [one for one in _under(lacking, real) if splits[one.part] != "test" and one.part not in settled]
        splits |= {sample.part: "train" for sample in pool}
        why = "the set has none apart from its training parts"
    own = any(split != "train" for split in splits.values())
    splits |= dict.fromkeys(hold_out(pool, default_share(len(pool)), seed, _sources(dataset)), "val")
    notes = [
        f"Validation split: made by part with seed {seed}, as {why}." if pool else "Validation split: the set's own."
    ]
    if leaks and not pool:
        notes.append(f"{len(leaks)} held-out images were moved, to keep their parts whole.")
    return _assign(replace(dataset, problems=(*dataset.problems, *leaks), own_splits=own), splits, notes)


def split_anew(dataset: Dataset, val: float | None, test: float | None, seed: int) -> Dataset:
    """Shares of the parts, whatever splits the set had."""
    real = [sample for sample in dataset.samples if not sample.origin]
    val, test = (default_share(len(real)) if share is None else share for share in (val, test))
    splits: dict[str, Split] = dict.fromkeys(hold_out(real, test, seed, _sources(dataset)), "test")
    rest = [sample for sample in real if sample.part not in splits]
    splits |= dict.fromkeys(hold_out(rest, val / (1 - test), seed, _sources(dataset)), "val")
    return _assign(dataset, splits, [])


def default_share(images: int) -> float:
    return min(SHARE, max(ENOUGH_IMAGES / max(images, 1), LEAST_SHARE))


def hold_out(samples: Iterable[Sample], share: float, seed: int, spared: Collection[str] = ()) -> set[str]:
    """That share of the parts, and of the parts of each class, rarest class first. A class keeps one for training.

    One of the `spared` parts is taken only for a class that would otherwise have none held out.
    """
    classes: dict[str, set[str]] = defaultdict(set)
    for sample in samples:
        classes[sample.part].update(mark.label.casefold() for mark in sample.marks)
    if share <= 0 or len(classes) < 2:
        return set()
    # Ordered by a digest, so that adding images moves few of the others.
    order = sorted(classes, key=lambda part: hashlib.sha256(f"{seed} {part}".encode(errors="replace")).digest())
    members: dict[str, list[str]] = defaultdict(list)
    for part in order:
        classes[part] = classes[part] or {""}  # good parts are a class too
        for label in classes[part]:
            members[label].append(part)
    wanted = {label: _quota(parts, share) for label, parts in members.items()}
    taken = dict.fromkeys(members, 0)
    held: set[str] = set()
    for label in sorted(members, key=lambda label: (len(members[label]), label)):
        for last_resort, strict in product((False, True), (True, False)):  # first those that overfill no other class
            for part in members[label]:
                if part in spared and (taken[label] or not last_resort):
                    continue
                room = all(
                    taken[other] < (wanted[other] if strict else len(members[other]) - 1) for other in classes[part]
                )
                if room and taken[label] < wanted[label] and part not in held:
                    held.add(part)
                    for other in classes[part]:
                        taken[other] += 1
    return held or {order[0]}


def _sources(dataset: Dataset) -> set[str]:
    """Holding one of these parts out would cost the synthetic images that were made from it."""
    return {part for sample in dataset.samples if sample.origin for part in (sample.part, *sample.sources)}


def _under(roots: Sequence[Path], samples: Sequence[Sample]) -> list[Sample]:
    return [sample for sample in samples if any(sample.path.parts[: len(root.parts)] == root.parts for root in roots)]


def _sound(samples: Sequence[Sample], splits: Mapping[str, Split]) -> bool:
    """Whether most of the validation images are of parts that training does not have."""
    stated = [splits[sample.part] for sample in samples if sample.split == "val"]
    return 2 * stated.count("val") > len(stated)


def _assign(dataset: Dataset, splits: Mapping[str, Split], notes: list[str]) -> Dataset:
    """Each sample in its part's split. A synthetic image is for training or, if a source is held out, for nothing."""
    kept, dropped = [], []
    for sample in dataset.samples:
        held = next((part for part in (sample.part, *sample.sources) if splits.get(part, "train") != "train"), None)
        if sample.origin and held is not None:
            message = f'It was made from part "{held}", which is in {splits[held]}. It is left out.'
            dropped.append(Problem("leak", sample.path, message))
        else:
            kept.append(replace(sample, split=splits.get(sample.part, "train")))
    if dropped:
        notes = [*notes, f"{len(dropped)} synthetic images were made from held-out parts, and are left out."]
    problems = (*dataset.problems, *dropped)
    return replace(dataset, samples=tuple(kept), notes=(*dataset.notes, *notes), problems=problems)


def _quota(parts: Sequence[str], share: float) -> int:
    return min(max(round(share * len(parts)), 1), len(parts) - 1)

"""Holding parts out, so that every class is both trained on and judged."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Sequence

from models.datasets.sample import Sample

SHARE = 0.2
ENOUGH_IMAGES = 130  # more would cost a large set training images, and time, for little certainty
LEAST_SHARE = 0.1


def default_share(images: int) -> float:
    return min(SHARE, max(ENOUGH_IMAGES / max(images, 1), LEAST_SHARE))


def hold_out(samples: Iterable[Sample], share: float, seed: int) -> set[str]:
    """That share of the parts, and of the parts of each class, rarest class first. A class keeps one for training."""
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
        for strict in (True, False):  # first the parts that overfill no other class
            for part in members[label]:
                room = all(
                    taken[other] < (wanted[other] if strict else len(members[other]) - 1) for other in classes[part]
                )
                if room and taken[label] < wanted[label] and part not in held:
                    held.add(part)
                    for other in classes[part]:
                        taken[other] += 1
    return held or {order[0]}


def _quota(parts: Sequence[str], share: float) -> int:
    return min(max(round(share * len(parts)), 1), len(parts) - 1)

"""Whether an image with no label file is good or has not been labelled. In doubt it is left out."""

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Literal

from models.datasets.folder import Folder
from models.datasets.pairing import stem_of
from models.datasets.sample import Mark, Problem
from models.datasets.words import says_good, shape, telling

Unlabelled = Literal["auto", "good", "skip"]


def stated_good(folder: Folder, bare: Sequence[Path], has_defects: bool) -> list[Path]:
    """Those that a folder's name calls good. The root's counts only where it holds nothing else."""
    by_root = not has_defects and says_good(folder.root.resolve().name)
    return [image for image in bare if (said := _said(folder, image)) or (said is None and by_root)]


def presumed_good(
    folder: Folder, bare: Sequence[Path], marks: Mapping[Path, Collection[Mark]], rule: Unlabelled, lists_good: bool
) -> list[Path]:
    """Those that count as good though nothing says so. The others are reported. `marks` has all that are settled."""
    lists_good = lists_good or not all(marks.values())
    labelled_places = {_place(folder, image) for image in marks}
    strays = {stem_of(problem.path).casefold() for problem in folder.problems if problem.kind == "no_image"}
    labels = {mark.label.casefold() for own in marks.values() for mark in own}
    labels = {label for label in labels if not all(label in image.stem.casefold() for image in (*marks, *bare))}

    def doubt(image: Path) -> str:
        stem = image.stem.casefold()
        if rule != "auto":
            return "." if rule == "skip" else ""
        if stem in strays:
            return " that is surely its own."
        if _said(folder, image) is False or any(stem.startswith(label) for label in labels if label[0].isalpha()):
            return ", though its name or its folder's says that it has a defect."
        if _place(folder, image) not in labelled_places:
            return ", and nor has any other in its folder."
        return ", though this set marks its good images." if lists_good else ""

    doubts = {image: doubt(image) for image in bare}
    folder.problems += [
        Problem("unlabelled", image, f"It has no label file{why} It is left out.")
        for image, why in doubts.items()
        if why
    ]
    return [image for image, why in doubts.items() if not why]


def _said(folder: Folder, image: Path) -> bool | None:
    verdicts = (says_good(name) for name in reversed(telling(folder.between(image))))
    return next((verdict for verdict in verdicts if verdict is not None), None)


def _place(folder: Folder, image: Path) -> tuple[str, ...]:
    """Folders that differ only in a number are one place: a part's folder may well hold no defect."""
    return tuple(map(shape, folder.between(image)))

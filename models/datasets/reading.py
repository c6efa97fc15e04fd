"""One folder read: its images with their marks, and what is wrong with it."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from imaging.errors import InputError
from imaging.files import image_size
from models.datasets.digests import digest_text
from models.datasets.folder import Folder, read_text
from models.datasets.formats.masks import mask_stems
from models.datasets.good import Unlabelled, presumed_good, stated_good
from models.datasets.labels import Labelled, read_labels
from models.datasets.manifest import class_names, own_splits
from models.datasets.parts import name_parts
from models.datasets.sample import Mark, Problem, Sample
from models.datasets.stamp import read_stamp
from models.datasets.table import SYNTHETIC, Row, read_tables
from models.datasets.words import is_no_defect, split_named

_COUNTED = {
    "bad_image": "cannot be read",
    "bad_label": "with a bad label",
    "unlabelled": "unlabelled (if they are all good, give `--unlabelled good`)",
    "unreviewed": "not yet reviewed",
}


@dataclass(frozen=True)
class Reading:
    root: Path
    samples: list[Sample]  # a part is empty where nothing tells it, and a split is the folder's own or "train"
    labels: list[str]  # as its list of classes has them
    problems: list[Problem]
    notes: list[str]


def read_folder(root: Path, part: str | None, unlabelled: Unlabelled) -> Reading:
    folder = Folder.scan(root)
    labels = [label for _, label in sorted(class_names(folder, [root])[root].items())]
    masks = mask_stems(folder)
    images = [picture for picture in folder.pictures if picture not in masks]
    if not images:
        raise InputError(f"{root} holds no images. Give the folder that holds both the images and their labels.")
    rows, sizes = read_tables(folder, images), _sizes(folder, images)
    read = read_labels(folder, images, sizes)
    marks, notes = _settle(folder, list(sizes), read, rows, unlabelled)
    kept = [image for image in images if image in marks]
    stamps = {image: stamp for image in kept if (stamp := read_stamp(image))}
    real = [image for image in kept if image not in stamps]
    parts, how = name_parts(folder, real, rows, part) if real else ({}, "as they were made" if kept else "none")

    splits = {image: one.source.split for image, one in read.items() if one and one.source.split}
    splits |= own_splits(folder, images)
    splits |= {image: split for image, row in rows.items() if (split := split_named([row.split]))}
    usual = split_named([root.resolve().name]) or "train"
    samples = []
    for image in kept:
        row, stamp = rows.get(image, Row(root)), stamps.get(image)
        named = SYNTHETIC if image.stem.endswith(f"_{SYNTHETIC}") else None
        origin, sources = (stamp.origin, stamp.parts) if stamp else (row.origin or named, ())
        own_part = row.part if origin else parts.get(image, "")
        samples.append(Sample(image, sizes[image], marks[image], own_part, splits.get(image, usual), origin, sources))

    formats = " and ".join(dict.fromkeys(one.format for one in read.values() if one))
    notes = [f"{len(kept)} images, labelled by {formats or 'their folders alone'}.", *notes, f"Parts: {how}."]
    faults = Counter[str](problem.kind for problem in folder.problems)
    if left_out := ", ".join(f"{faults[kind]} {words}" for kind, words in _COUNTED.items() if faults[kind]):
        notes.append(f"Left out: {left_out}. `station dataset check` names them.")
    return Reading(root, samples, labels, folder.problems, notes)


def _sizes(folder: Folder, images: Sequence[Path]) -> dict[Path, tuple[int, int]]:
    sizes = {}
    for image in images:
        try:
            sizes[image] = image_size(image)
        except InputError as error:
            folder.problems.append(Problem("bad_image", image, f"{error} It is left out.".replace(str(image), "It")))
    return sizes


def _settle(
    folder: Folder,
    images: Sequence[Path],
    read: Mapping[Path, Labelled | None],
    rows: Mapping[Path, Row],
    unlabelled: Unlabelled,
) -> tuple[dict[Path, tuple[Mark, ...]], list[str]]:
    """The defects of each image whose state is known, and remarks on what was presumed."""
    marks: dict[Path, tuple[Mark, ...]] = {}
    bare, sound = [], set[str]()
    for image in images:
        one, row = read.get(image), rows.get(image)
        if image in read and not one:
            continue
        if row and _awaits_review(row, one):
            folder.problems.append(Problem("unreviewed", image, "Nobody has labelled or reviewed it. It is left out."))
        elif one:
            sound.update(mark.label for mark in one.marks if is_no_defect(mark.label))
            marks[image] = tuple(mark for mark in one.marks if mark.label not in sound)
        elif row and row.is_reviewed:
            marks[image] = ()
        else:
            bare.append(image)
    marks |= dict.fromkeys(stated_good(folder, bare, any(marks.values())), ())
    lists_good = any(one and one.format == "COCO" for one in read.values())
    presumed = presumed_good(folder, [image for image in bare if image not in marks], marks, unlabelled, lists_good)
    notes = [f'Marks of the class "{label}" are not defects.' for label in sorted(sound)]
    if presumed:
        notes.append(f"{len(presumed)} images with no label file count as good; `--unlabelled skip` leaves them out.")
    return marks | dict.fromkeys(presumed, ()), notes


def _awaits_review(row: Row, labelled: Labelled | None) -> bool:
    """Exported cycles count once the table says so, or once somebody has written or changed their labels."""
    if row.reviewed is None or row.is_reviewed:
        return False
    return not labelled or (labelled.format == "YOLO" and digest_text(read_text(labelled.source.file)) == row.draft)

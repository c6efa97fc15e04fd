"""One folder read: its images with their marks, and what is wrong with it."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from imaging.errors import InputError
from models.datasets.digests import digest
from models.datasets.folder import Folder
from models.datasets.formats import coco, labelme, masks, voc, yolo
from models.datasets.formats.base import Source
from models.datasets.manifest import class_names, own_splits
from models.datasets.parts import name_parts
from models.datasets.sample import Mark, Problem, Sample
from models.datasets.table import Row, read_tables
from models.datasets.words import says_good, shape, split_named, telling
from models.defects import Extent

Unlabelled = Literal["auto", "good", "skip"]

# Where an image has labels in several, the first is taken: those that name their classes come before YOLO.
_READERS = {"COCO": coco.find, "LabelMe": labelme.find, "VOC": voc.find, "YOLO": yolo.find, "masks": masks.find}


@dataclass(frozen=True)
class Reading:
    root: Path
    samples: list[Sample]  # a part is empty where nothing tells it, and a split is the folder's own or "train"
    labels: list[str]  # as its list of classes has them
    problems: list[Problem]
    notes: list[str]


def read_folder(root: Path, part: str | None, unlabelled: Unlabelled) -> Reading:
    folder = Folder.scan(root)
    mask_files = masks.mask_stems(folder)
    images = [picture for picture in folder.pictures() if picture not in mask_files]
    if not images:
        raise InputError(f"{root} holds no images. Give the folder that holds both the images and their labels.")
    rows = read_tables(folder, images)
    sources: dict[Path, Source] = {}
    formats = []
    for name, find in _READERS.items():
        if new := {image: source for image, source in find(folder, images).items() if image not in sources}:
            formats.append(name)
            sources |= new

    marks = {}
    bare = []
    for image in images:
        try:
            size = folder.size(image)
        except InputError as error:
            folder.problems.append(Problem("bad_image", image, f"{error} It is left out."))
            continue
        source = sources.get(image)
        if _awaits_review(rows.get(image), source):
            folder.problems.append(Problem("unlabelled", image, "Nobody has reviewed it yet. It is left out."))
        elif not source:
            bare.append(image)
        elif (read := _marks(folder, source, size)) is not None:
            marks[image] = read
    good, remark = _good(folder, bare, marks, rows, unlabelled)
    marks |= dict.fromkeys(good, ())

    kept = [image for image in images if image in marks]
    parts, how = name_parts(folder, kept, rows, part) if kept else ({}, "none")
    splits = {image: source.split for image, source in sources.items() if source.split} | own_splits(folder, images)
    splits |= {image: split for image, row in rows.items() if (split := split_named([row.split]))}
    origins = {image: row.origin for image, row in rows.items() if row.origin}
    samples = [
        Sample(
            image,
            folder.size(image),
            marks[image],
            parts.get(image, ""),
            splits.get(image, "train"),
            origins.get(image),
        )
        for image in kept
    ]
    notes = [f"{len(kept)} images, labelled in {' and '.join(formats) or 'no format'}.", *remark, f"Parts: {how}."]
    faults = Counter(problem.kind.replace("_", " ") for problem in folder.problems)
    if faults:
        counts = ", ".join(f"{count} {kind}" for kind, count in faults.items())
        notes.append(f"Problems: {counts}. `station dataset check` lists them.")
    labels = list(class_names(folder, [root])[root].values())
    return Reading(root, samples, labels, folder.problems, notes)


def _awaits_review(row: Row | None, source: Source | None) -> bool:
    """Exported cycles count once the table says so, or once somebody has written or changed their labels."""
    if not row or row.reviewed is None or _is_yes(row.reviewed):
        return False
    return not source or digest(source.file) == row.draft


def _is_yes(cell: str | None) -> bool:
    return (cell or "").casefold() in ("yes", "y", "true", "1", "x")


def _marks(folder: Folder, source: Source, size: tuple[int, int]) -> tuple[Mark, ...] | None:
    """None if any label is bad: with that one dropped, its defect would be taught as good."""
    try:
        with folder.naming(source.file):
            marks = [_inside(mark, size) for mark in source.read(size)]
    except InputError as error:
        message = str(error).replace(str(source.file), "It")
        folder.problems.append(Problem("bad_label", source.file, f"{message} Its image is left out."))
        return None
    if len(set(marks)) < len(marks):
        folder.problems.append(Problem("bad_label", source.file, "It has the same mark twice. One is kept."))
    return tuple(dict.fromkeys(marks))


def _inside(mark: Mark, size: tuple[int, int]) -> Mark:
    x, y, width, height = mark.box
    left, top, right, bottom = max(x, 0.0), max(y, 0.0), min(x + width, size[0]), min(y + height, size[1])
    if not mark.label:
        raise InputError("A mark has no class name.")
    if right <= left or bottom <= top:
        raise InputError(f'A "{mark.label}" at ({x:.0f}, {y:.0f}) has no area inside the image.')
    return replace(mark, box=Extent(left, top, right - left, bottom - top))


def _good(
    folder: Folder,
    bare: Sequence[Path],
    marks: Mapping[Path, Collection[Mark]],
    rows: Mapping[Path, Row],
    rule: Unlabelled,
) -> tuple[list[Path], list[str]]:
    """Which of the images with no label file are good, and a remark on those that are only presumed so."""

    def said(image: Path) -> bool | None:
        names = telling((folder.root.resolve().name, *folder.between(image))[-len(folder.between(image)) :])
        return next((verdict for name in reversed(names) if (verdict := says_good(name)) is not None), None)

    def place(image: Path) -> tuple[str, ...]:
        return tuple(map(shape, folder.between(image)))

    stated = {image for image in bare if said(image) or (image in rows and _is_yes(rows[image].reviewed))}
    marks_its_good = bool(stated) or not all(marks.values())
    labelled_places = {place(image) for image in marks}
    presumed = []
    for image in (image for image in bare if image not in stated):
        if rule == "skip":
            doubt = "It has no label file."
        elif rule == "good":
            doubt = ""
        elif said(image) is False or place(image) not in labelled_places:
            doubt = "It has no label file, and its folder does not show it to be good."
        else:
            doubt = "It has no label file, though this set marks its good images." if marks_its_good else ""
        if doubt:
            folder.problems.append(Problem("unlabelled", image, f"{doubt} It is left out."))
        else:
            presumed.append(image)
    remark = f"{len(presumed)} images with no label file count as good; `--unlabelled skip` leaves them out."
    return [*stated, *presumed], [remark] if presumed else []

"""Folders of labelled images as one data set, grouped into parts and split by part."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from imaging.errors import InputError
from models.datasets.good import Unlabelled
from models.datasets.merge import join_duplicates, join_similar, merge, trace_sources
from models.datasets.reading import read_folder
from models.datasets.sample import Dataset
from models.datasets.splits import settle_splits


def load_dataset(
    paths: Sequence[Path], seed: int = 0, *, part: str | None = None, unlabelled: Unlabelled = "auto"
) -> Dataset:
    """`part` is "folder", "image" or a pattern; `unlabelled` says what an image with no label file is."""
    return settle_splits(require_samples(gather(paths, part, unlabelled)), roots_of(paths), seed)


def gather(paths: Sequence[Path], part: str | None = None, unlabelled: Unlabelled = "auto") -> Dataset:
    """The images as their files have them: there may be none, and a part may still be in two splits."""
    readings = [read_folder(root, part, unlabelled) for root in roots_of(paths)]
    labels, samples = merge(readings)
    samples, duplicates = join_duplicates(trace_sources(samples))
    samples, others = join_similar(samples)
    names = [reading.root.resolve().name for reading in readings]
    notes = [f"{name}: {note}" for name, reading in zip(names, readings, strict=True) for note in reading.notes]
    kinds = Counter(problem.kind for problem in (*duplicates, *others))
    if damaged := kinds.pop("bad_image", 0):
        notes.append(f"Damaged images left out: {damaged}. `station dataset check` names them.")
    if kinds:
        notes.append(f"Pairs of images that are the same, or nearly, and so count as one part: {kinds.total()}.")
    problems = [problem for reading in readings for problem in reading.problems]
    return Dataset(" + ".join(names), labels, tuple(samples), tuple(notes), (*problems, *duplicates, *others))


def roots_of(paths: Sequence[Path]) -> list[Path]:
    """A data.yaml stands for its folder."""
    roots = (path.parent if path.suffix.lower() in (".yaml", ".yml") and path.is_file() else path for path in paths)
    return list({root.resolve(): root for root in roots}.values())


def require_samples(dataset: Dataset) -> Dataset:
    if not dataset.samples:
        first = "".join(f" {problem.path}: {problem.message}" for problem in dataset.problems[:1])
        raise InputError(f"{dataset.name} has no labelled image.{first}")
    return dataset

"""Several folders as one data set, grouped into parts and split by part."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from imaging.errors import InputError
from models.datasets.digests import identical
from models.datasets.formats.base import DEFAULT_LABEL, numbered
from models.datasets.reading import Reading, Unlabelled, read_folder
from models.datasets.sample import SPLITS, Dataset, Problem, Sample, Split
from models.datasets.splits import default_share, hold_out


def load_dataset(
    paths: Sequence[Path], seed: int = 0, *, part: str | None = None, unlabelled: Unlabelled = "auto"
) -> Dataset:
    """`part` is "folder", "image" or a pattern; `unlabelled` says what an image with no label file is."""
    dataset = survey(paths, seed, part=part, unlabelled=unlabelled)
    if not dataset.samples:
        first = f" {dataset.problems[0].path}: {dataset.problems[0].message}" if dataset.problems else ""
        raise InputError(f"{dataset.name} has no labelled image.{first} `station dataset check` tells more.")
    return dataset


def survey(
    paths: Sequence[Path], seed: int = 0, *, part: str | None = None, unlabelled: Unlabelled = "auto"
) -> Dataset:
    """As `load_dataset`, but a set with nothing usable is an answer too."""
    roots = {path.resolve(): path.parent if path.suffix in (".yaml", ".yml") else path for path in paths}
    readings = [read_folder(root, part, unlabelled) for root in roots.values()]
    labels, samples = _merge(readings)
    notes = [f"{reading.root.resolve().name}: {note}" for reading in readings for note in reading.notes]
    problems = [problem for reading in readings for problem in reading.problems]

    twins = identical(sample.path for sample in samples)
    own = {sample.path: sample.split for sample in samples}
    for first, *rest in twins:
        for twin in rest:
            across = f", across {own[twin]} and {own[first]}" if own[twin] != own[first] else ""
            problems.append(Problem("duplicate", twin, f"The same file as {first}{across}. They count as one part."))
    samples, leaks, how = _split(join_parts(samples, twins), seed)
    name = " + ".join(reading.root.resolve().name for reading in readings)
    return Dataset(name, labels, tuple(samples), (*notes, how), (*problems, *leaks))


def join_parts(samples: Sequence[Sample], groups: Iterable[Sequence[Path]]) -> list[Sample]:
    """The images of each group, and so their whole parts, become one part under the first of their names."""
    parts = {sample.path: sample.part for sample in samples}
    joined: dict[str, str] = {}

    def leader(part: str) -> str:
        while part in joined:
            joined[part] = joined.get(joined[part], joined[part])
            part = joined[part]
        return part

    for group in groups:
        first, *rest = sorted({leader(parts[path]) for path in group})
        joined |= dict.fromkeys(rest, first)
    return [replace(sample, part=leader(sample.part)) if sample.part in joined else sample for sample in samples]


def _merge(readings: Sequence[Reading]) -> tuple[tuple[str, ...], list[Sample]]:
    """Classes of one name are one, in any letter case, and so are parts. A lone image is named for its file."""
    used = sorted({mark.label for reading in readings for sample in reading.samples for mark in sample.marks})
    folded = {label.casefold() for label in used}
    spelling: dict[str, str] = {}
    for label in (*(label for reading in readings for label in reading.labels), *used):
        if label.casefold() in folded:
            spelling.setdefault(label.casefold(), label)
    if used == [numbered(0)]:
        spelling = {numbered(0): DEFAULT_LABEL}
    samples: dict[Path, Sample] = {}
    taken = {sample.part for reading in readings for sample in reading.samples if not sample.origin}
    for reading in readings:
        for sample in reading.samples:
            part = sample.part
            if not part:
                part = sample.path.stem if sample.path.stem not in taken else "/".join(sample.path.parts[-3:])
                part = part if part not in taken else sample.path.as_posix()
                taken.add(part)
            marks = tuple(replace(mark, label=spelling[mark.label.casefold()]) for mark in sample.marks)
            samples.setdefault(sample.path, replace(sample, marks=marks, part=part))
    return tuple(spelling.values()), list(samples.values())


def _split(samples: Sequence[Sample], seed: int) -> tuple[list[Sample], list[Problem], str]:
    """A set's own splits stand as far as they keep parts whole: a part in two goes to the earlier."""
    real = [sample for sample in samples if not sample.origin]
    stated: dict[str, set[Split]] = defaultdict(set)
    for sample in real:
        stated[sample.part].add(sample.split)
    splits = {part: min(found, key=SPLITS.index) for part, found in stated.items()}
    leaks = [
        Problem(
            "leak",
            sample.path,
            f'It is in {sample.split}, but its part "{sample.part}" is also in {splits[sample.part]}.',
        )
        for sample in real
        if sample.split != splits[sample.part]
    ]
    own_val = [sample for sample in real if sample.split == "val"]
    sound = sum(splits[sample.part] == "val" for sample in own_val)
    if not any(sample.marks and splits[sample.part] == "train" for sample in real) and any(s.marks for s in real):
        how = "made by part, as the set has no defects to train on outside its held-out images"
        splits = dict.fromkeys(splits, "train")
    elif 2 * sound > len(own_val):
        how = ""
    else:
        how = "made by part, as " + ("its own shares its parts with training" if own_val else "the set has none")
        splits = {part: "test" if split == "test" else "train" for part, split in splits.items()}
    if how:
        pool = [sample for sample in real if splits[sample.part] == "train"]
        splits |= dict.fromkeys(hold_out(pool, default_share(len(pool)), seed), "val")
    how = f"Validation split: {how} (seed {seed})." if how else "Validation split: the set's own."
    kept, dropped = assign(samples, splits)
    return kept, leaks + dropped, how


def assign(samples: Iterable[Sample], splits: dict[str, Split]) -> tuple[list[Sample], list[Problem]]:
    """Each sample in its part's split. A synthetic image is for training, or if its part is held out, for nothing."""
    kept, dropped = [], []
    for sample in samples:
        split = splits.get(sample.part, "train")
        if sample.origin and split != "train":
            message = f'It was made from part "{sample.part}", which is in {split}. It is left out.'
            dropped.append(Problem("leak", sample.path, message))
        else:
            kept.append(replace(sample, split=split))
    return kept, dropped

"""Making one of several: folders, classes and parts."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from models.datasets.digests import digest, identical
from models.datasets.formats.base import DEFAULT_LABEL, number_of, numbered
from models.datasets.reading import Reading
from models.datasets.sample import SPLITS, Problem, Sample
from models.datasets.similar import examine
from models.datasets.stamp import read_stamp


def merge(readings: Sequence[Reading]) -> tuple[tuple[str, ...], list[Sample]]:
    """Classes of one name are one, in any letter case, and so are parts. A lone image is named for its file."""
    spelling = _spellings(readings)
    samples: dict[Path, Sample] = {}
    taken = {sample.part for reading in readings for sample in reading.samples if not sample.origin}
    for reading in readings:
        for sample in reading.samples:
            part = sample.part
            if not part:
                within = sample.path.relative_to(reading.root).as_posix()
                names = (sample.path.stem, within, f"{reading.root.resolve().name}/{within}")
                part = next((name for name in names if name not in taken), sample.path.as_posix())
                taken.add(part)
            marks = tuple(replace(mark, label=spelling[mark.label.casefold()]) for mark in sample.marks)
            samples.setdefault(sample.path, replace(sample, marks=marks, part=part))
    return tuple(dict.fromkeys(spelling.values())), list(samples.values())


def _spellings(readings: Sequence[Reading]) -> dict[str, str]:
    """The classes that occur, in the order of their lists, then of their numbers and names."""
    used = {mark.label for reading in readings for sample in reading.samples for mark in sample.marks}
    folded = {label.casefold() for label in used}
    listed = [label for reading in readings for label in reading.labels if label.casefold() in folded]
    spelling: dict[str, str] = {}
    for label in (*listed, *sorted(used, key=lambda label: (number_of(label) or 0, label))):
        spelling.setdefault(label.casefold(), label)
    if [label for label in used if number_of(label) is not None] == [numbered(0)]:
        spelling[numbered(0)] = spelling.get(DEFAULT_LABEL, DEFAULT_LABEL)
    return spelling


def trace_sources(samples: Sequence[Sample]) -> list[Sample]:
    """A synthetic image's real sources are known by their bytes too, whatever their parts are called here."""
    stamps = {sample.path: stamp for sample in samples if sample.sources and (stamp := read_stamp(sample.path))}
    parts = {digest(sample.path): sample.part for sample in samples if stamps and not sample.origin}
    traced = {
        stamp: tuple(sorted({*stamp.parts, *(parts[each] for each in stamp.digests if each in parts)}))
        for stamp in set(stamps.values())
    }
    return [replace(one, sources=traced[stamps[one.path]]) if one.path in stamps else one for one in samples]


def join_duplicates(samples: Sequence[Sample]) -> tuple[list[Sample], list[Problem]]:
    """Files with the same bytes show one part. A copy that only repeats an image in a later split is dropped."""
    by_path = {sample.path: sample for sample in samples}
    groups = identical(by_path)
    problems, repeats = [], set()
    for group in groups:
        first, *rest = sorted((by_path[path] for path in group), key=lambda sample: SPLITS.index(sample.split))
        for twin in rest:
            message = f"The same file as {first.path}" + ("" if twin.marks == first.marks else ", with other labels")
            if twin.split != first.split:
                message += f". It is in {twin.split}, and that one in {first.split}"
            if twin.split != first.split and twin.marks == first.marks:
                repeats.add(twin.path)
            action = "It is left out" if twin.path in repeats else "They count as one part"
            problems.append(Problem("duplicate", twin.path, f"{message}. {action}."))
    return [sample for sample in join_parts(samples, groups) if sample.path not in repeats], problems


def join_similar(samples: Sequence[Sample]) -> tuple[list[Sample], list[Problem]]:
    """Images of the same surface show one part. Damaged images are found on the way, and left out."""
    damaged, pairs = examine(samples)
    problems = [Problem("bad_image", sample.path, "It is damaged. It is left out.") for sample in damaged]
    gone = {sample.path for sample in damaged}
    samples = [sample for sample in samples if sample.path not in gone]
    joined = join_parts(samples, [(one.path, other.path) for one, other in pairs])
    members = Counter(part for _, part in {(old.part, new.part) for old, new in zip(samples, joined, strict=True)})
    if max(members.values(), default=0) > max(members.total() / 2, 2):  # so that is just how the product looks
        return samples, problems
    for one, other in pairs:
        where = "" if one.split == other.split else f" It is in {other.split}, and that one in {one.split}."
        message = f"Nearly the same picture as {one.path}.{where} They count as one part."
        problems.append(Problem("similar", other.path, message))
    return joined, problems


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
    return [replace(one, part=leader(one.part), sources=tuple(map(leader, one.sources))) for one in samples]

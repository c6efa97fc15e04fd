"""A labelled data set, whatever format it came in."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from imaging.geometry import Point
from models.defects import Extent

Split = Literal["train", "val", "test"]
SPLITS: tuple[Split, ...] = ("train", "val", "test")
ProblemKind = Literal[
    "bad_image", "bad_label", "repeated_mark", "no_image", "unlabelled", "unreviewed", "duplicate", "similar", "leak"
]


@dataclass(frozen=True)
class Mark:
    """One labelled defect."""

    label: str
    box: Extent
    outline: tuple[Point, ...] = ()  # where the format gives more than a box


@dataclass(frozen=True)
class Sample:
    """One image. With no marks it is a good one."""

    path: Path
    size: tuple[int, int]  # width, height
    marks: tuple[Mark, ...]
    part: str  # images of one part are never in two splits
    split: Split
    origin: str | None = None  # what made a synthetic image; those are always for training
    sources: tuple[str, ...] = ()  # the real parts that it was made from, which may be more than its own


@dataclass(frozen=True)
class Problem:
    """A fault in a data set, and what was done about it."""

    kind: ProblemKind
    path: Path
    message: str


@dataclass(frozen=True)
class Dataset:
    name: str
    labels: tuple[str, ...]
    samples: tuple[Sample, ...]
    notes: tuple[str, ...] = ()  # for the user: how it was read, grouped and split, and what was left out
    problems: tuple[Problem, ...] = ()
    own_splits: bool = False  # whether its held-out images are the ones that its files name

    def split(self, split: Split) -> list[Sample]:
        return [sample for sample in self.samples if sample.split == split]

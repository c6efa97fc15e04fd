"""Writing a data set that `load_dataset`, Ultralytics and labelling tools all read: YOLO, and a table of parts."""

import csv
import shutil
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import yaml

from imaging.files import write_image
from imaging.pixels import Image
from models.datasets.digests import digest_text
from models.datasets.manifest import FORMAT, FORMAT_KEY
from models.datasets.sample import SPLITS, Dataset, Mark, Sample
from models.datasets.table import SYNTHETIC, as_text

TABLE = "parts.tsv"


class DatasetWriter:
    """Fills an empty folder, an image at a time. With `drafts`, the marks are a model's and await review."""

    def __init__(self, folder: Path, labels: Sequence[str] = (), *, drafts: bool = False) -> None:
        self._folder, self._drafts = folder, drafts
        self._numbers = {label: number for number, label in enumerate(labels)}
        self._rows: list[dict[str, str]] = []
        self._stems: set[str] = set()

    def add(self, sample: Sample, image: Image | None = None, note: str = "") -> Path:
        """The sample's file is copied. Given an `image`, that is saved instead, under the file's name."""
        split = "train" if sample.origin else sample.split
        stem = self._free_stem(sample)
        name = Path("images", split, stem + sample.path.suffix)
        labels = self._folder / "labels" / split / f"{stem}.txt"
        for path in (labels, self._folder / name):
            path.parent.mkdir(parents=True, exist_ok=True)
        if image is None:
            shutil.copyfile(sample.path, self._folder / name)
        else:
            write_image(self._folder / name, image)
        # Ultralytics reads every line as a polygon if one is.
        polygons = any(mark.outline for mark in sample.marks)
        text = "".join(self._line(mark, sample.size, polygons) for mark in sample.marks)
        if text or not self._drafts:  # an empty file would call the image good
            labels.write_text(text, encoding="utf-8")
        row = {"image": name.as_posix(), "part": sample.part, "origin": sample.origin or ""}
        if self._drafts:
            row |= {"reviewed": "no", "draft": text and digest_text(text)}
        self._rows.append(row | {"note": note})
        return self._folder / name

    def finish(self) -> None:
        splits: dict[str, str] = {
            split: f"images/{split}" for split in SPLITS if (self._folder / "images" / split).is_dir()
        }
        description = {FORMAT_KEY: FORMAT, **splits, "names": dict(enumerate(self._numbers))}
        text = yaml.safe_dump(description, allow_unicode=True, sort_keys=False)
        (self._folder / "data.yaml").write_text(text, encoding="utf-8")
        if self._drafts and self._numbers:  # where LabelImg looks for it
            names = "".join(f"{label}\n" for label in self._numbers)
            (self._folder / "labels" / "train" / "classes.txt").write_text(names, encoding="utf-8")
        with (self._folder / TABLE).open("w", encoding="utf-8-sig", errors="replace", newline="") as file:
            table = csv.writer(file, delimiter="\t")
            table.writerows([list(row) for row in self._rows[:1]])
            table.writerows(map(as_text, row.values()) for row in self._rows)

    def _free_stem(self, sample: Sample) -> str:
        """Names stay as they are, but for the folder's name before one that is taken."""
        ending = f"_{SYNTHETIC}" if sample.origin else ""
        stem = first = sample.path.stem.removesuffix(ending)
        copy = 0
        while (stem + ending).casefold() in self._stems:
            stem = f"{sample.path.parent.name}_{first}" + (f"-{len(self._stems) + copy}" if copy else "")
            copy += 1
        self._stems.add((stem + ending).casefold())
        return stem + ending

    def _line(self, mark: Mark, size: tuple[int, int], polygon: bool) -> str:
        x, y, width, height = mark.box
        points = np.array([(x + width / 2, y + height / 2), (width, height)])
        if polygon:
            shape = np.clip(mark.outline, 0, size) if mark.outline else np.zeros((1, 2))
            if not np.ptp(shape, axis=0).all():
                shape = np.array([(0, 0), (1, 0), (1, 1), (0, 1)])
            # YOLO has no box beside the polygon, so the polygon is made to span the box exactly.
            points = (shape - shape.min(axis=0)) / np.ptp(shape, axis=0) * (width, height) + (x, y)
        number = self._numbers.setdefault(mark.label, len(self._numbers))
        return f"{number} {' '.join(f'{value:.8f}' for value in (points / size).ravel())}\n"


def write_dataset(dataset: Dataset, folder: Path) -> None:
    writer = DatasetWriter(folder, dataset.labels)
    for sample in dataset.samples:
        writer.add(sample)
    writer.finish()

"""What every method reads and writes: real training images in, and a labelled set that names its sources out."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from imaging.files import write_image
from imaging.pixels import Image
from models.datasets import Dataset, Mark, Sample
from models.datasets.digests import digest
from models.datasets.folder import SHEET
from models.datasets.stamp import Stamp, write_stamp
from models.datasets.writer import DatasetWriter
from models.synthesis.sheet import ContactSheet


@dataclass(frozen=True)
class Made:
    """One synthetic image. With no marks it is a good one."""

    image: Image
    marks: tuple[Mark, ...]  # the first is the one that the contact sheet shows
    sources: Sequence[Sample] = ()  # every real image that it shows or that its generator learned from, its host first
    note: str = ""
    mask: Image | None = None  # where the method knows its defects to the pixel


def real_sources(dataset: Dataset) -> list[Sample]:
    """The only images that synthesis may use."""
    return [sample for sample in dataset.split("train") if not sample.origin]


def write_set(
    made: Iterable[Made], folder: Path, origin: str, labels: Sequence[str] = (), real: Sequence[Sample] = ()
) -> Counter[str]:
    """Fill an empty folder. Counts the images under "", and each class's marks. The sheet shows `real` ones too."""
    writer, sheet, counts = DatasetWriter(folder, labels), ContactSheet(real), Counter[str]()
    digest_of = cache(digest)
    for number, one in enumerate(made):
        if unfit := next((source for source in one.sources if source.split != "train" or source.origin), None):
            raise ValueError(f"{unfit.path} is not a real training image, so nothing may be made from it.")
        name, parts = f"{origin}-{number:05}", tuple(dict.fromkeys(source.part for source in one.sources))
        size = one.image.shape[1], one.image.shape[0]
        sample = Sample(Path(f"{name}.png"), size, one.marks, parts[0] if parts else name, "train", origin)
        stamp = Stamp(origin, parts, tuple(sorted({digest_of(source.path) for source in one.sources})))
        write_stamp(path := writer.add(sample, one.image, one.note), stamp)
        if one.mask is not None:
            write_image(folder / "masks" / "train" / path.name, one.mask)
        sheet.offer(one.image, one.marks)
        counts.update(["", *(mark.label for mark in one.marks)])
    writer.finish()
    if counts:
        write_image(folder / SHEET, sheet.draw())
    return counts

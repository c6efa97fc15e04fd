"""What a data set holds, in numbers."""

from collections.abc import Iterator, Sequence

from models.datasets.sample import SPLITS, Dataset, Sample

Count = dict[str, str | int | None]


def count(dataset: Dataset) -> Iterator[Count]:
    """For each split, a row for all its images, one for the good ones, and one for each class."""
    for split in (split for split in SPLITS if dataset.split(split)):
        samples = dataset.split(split)
        heading: Count = {"split": split, "label": None}
        yield {"kind": "all", **heading, **_tally(samples, dataset.labels)}
        yield {"kind": "good", **heading, **_tally([sample for sample in samples if not sample.marks], ())}
        for label in dataset.labels:
            showing = [sample for sample in samples if any(mark.label == label for mark in sample.marks)]
            yield {"kind": "class", **heading, "label": label, **_tally(showing, [label])}


def gaps(dataset: Dataset) -> Iterator[str]:
    """What the counts mean for training and judging."""
    trained = {mark.label for sample in dataset.split("train") for mark in sample.marks}
    judged = {mark.label for sample in dataset.split("val") for mark in sample.marks}
    for known, what in ((trained, "training"), (judged, "validation")):
        if absent := [label for label in dataset.labels if label not in known]:
            yield f"No {what} image shows {', '.join(absent)}. Add images of more parts."
    if dataset.samples and all(sample.marks for sample in dataset.samples):
        yield "No image is good, so false rejects cannot be measured."


def _tally(samples: Sequence[Sample], labels: Sequence[str]) -> dict[str, int]:
    return {
        "images": len(samples),
        "parts": len({sample.part for sample in samples}),
        "marks": sum(mark.label in labels for sample in samples for mark in sample.marks),
        "synthetic": sum(bool(sample.origin) for sample in samples),
    }

"""What a proof compares: training sets that differ only in their synthetic images, and one test of other parts."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from imaging.errors import InputError
from models.datasets import Dataset, Sample
from models.datasets.good import Unlabelled
from models.datasets.load import gather, require_samples, roots_of
from models.datasets.splits import settle_splits

PLAIN, ORDINARY = "plain", "ordinary"


@dataclass(frozen=True)
class Trial:
    real: Dataset  # its training images alone
    synthetic: dict[str, list[Sample]]  # by the name of their folder
    test: list[Sample]
    labels: tuple[str, ...]  # those that are both learned and tested
    notes: list[str]

    def training(self, arm: str) -> Dataset:
        samples = (*self.real.samples, *self.synthetic.get(arm, ()))
        shown = {mark.label for sample in samples for mark in sample.marks}
        return Dataset(arm, tuple(label for label in self.real.labels if label in shown), samples)


def assemble(
    real: Sequence[Path],
    synthetic: Sequence[Path],
    test: Sequence[Path],
    seed: int,
    part: str | None = None,
    unlabelled: Unlabelled = "auto",
) -> Trial:
    """With no `test` folder, the parts that `real` holds out are the test."""
    real, synthetic, test = roots_of(real), roots_of(synthetic), roots_of(test)
    names = [folder.resolve().name for folder in synthetic]
    if len({PLAIN, ORDINARY, *(name.casefold() for name in names)}) < len(names) + 2:
        raise InputError(f'Each --synthetic folder needs a name of its own, other than "{PLAIN}" and "{ORDINARY}".')
    whole = require_samples(gather([*real, *synthetic, *test], part, unlabelled))  # together, to find shared parts
    tested = [sample for sample in whole.samples if _lies_in(sample, test) and not sample.origin]
    others = [sample for sample in whole.samples if not _lies_in(sample, test)]
    if unfit := next((one for one in others if not one.origin and _lies_in(one, synthetic)), None):
        raise InputError(f"{unfit.path} is not a synthetic image. Give --synthetic what `station synthesize` wrote.")
    known = {sample.part for sample in others if not sample.origin}
    fresh = [replace(sample, split="test") for sample in tested if sample.part not in known]
    settled = settle_splits(replace(whole, samples=(*others, *fresh)), real, seed)

    notes = list(settled.notes)
    if shared := len(tested) - len(fresh):
        notes.append(f"{shared} test images show parts that the real set has too, and are left out.")
    training = [sample for sample in settled.split("train") if not sample.origin]
    held = [one for one in settled.samples if one.split != "train" and (not test or _lies_in(one, test))]
    made = {
        name: [sample for sample in settled.samples if sample.origin and _lies_in(sample, [folder])]
        for name, folder in zip(names, synthetic, strict=True)
    }
    if empty := next((name for name, samples in made.items() if not samples), None):
        raise InputError(f"Every image of {empty} was made from a part that is held out. Make it from the same set.")
    learned, judged = ({mark.label for sample in each for mark in sample.marks} for each in (training, held))
    if not (labels := tuple(label for label in settled.labels if label in learned & judged)):
        raise InputError(
            "No class shows both on a training part and on another part, so nothing can be tested. "
            "Give --test real images of other parts."
        )
    if untested := [label for label in settled.labels if label in learned ^ judged]:
        notes.append(f"Not judged, as training or the test lacks them: {', '.join(untested)}.")
    notes.append(f"The test is {len(held)} real images of {len({sample.part for sample in held})} other parts.")
    return Trial(replace(settled, samples=tuple(training)), made, held, labels, notes)


def _lies_in(sample: Sample, folders: Sequence[Path]) -> bool:
    return any(sample.path.is_relative_to(folder) for folder in folders)

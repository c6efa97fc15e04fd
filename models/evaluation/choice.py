"""Which images a model may fairly be judged on, and which of its classes are the data set's."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from imaging.errors import InputError
from models.card import Card
from models.datasets.digests import digest, digests_in
from models.datasets.formats.base import DEFAULT_LABEL, number_of
from models.datasets.sample import Dataset, Sample

Which = Literal["held-out", "train", "val", "test", "all"]


@dataclass(frozen=True)
class Choice:
    samples: list[Sample]
    words: str  # what they are, as in "12 images of the test split"
    trained_on: int | None  # how many are of parts that the model trained on; None if it does not record that
    warning: str | None


def choose_images(dataset: Dataset, which: Which, card: Card | None) -> Choice:
    """Synthetic images are never judged."""
    seen = digests_in(card.sight.seen) if card and card.sight else set()
    known = {sample.part for sample in dataset.samples if seen and digest(sample.path) in seen}
    real = [sample for sample in dataset.samples if not sample.origin]
    if which != "held-out":
        samples = [sample for sample in real if which in ("all", sample.split)]
        words = "the whole set" if which == "all" else f"the {which} split"
    elif seen:
        fresh = [sample for sample in real if sample.part not in known]
        test = [sample for sample in fresh if sample.split == "test"]
        samples, words = (test, "the test split") if test else (fresh, "the parts that the model did not train on")
    elif card or dataset.own_splits:
        which = "test" if dataset.split("test") else "val"
        samples, words = dataset.split(which), f"the {which} split"
    else:  # a split that was made just now says nothing of a model from elsewhere
        samples, words = real, "the whole set"
    if not samples:
        why = (
            "The model trained on every part of"
            if known and which == "held-out"
            else f"There is no image in {words} of"
        )
        raise InputError(f"{why} {dataset.name}. Give other images, or `--split all` to judge these anyway.")

    if seen:
        count = sum(sample.part in known for sample in samples)
        flattered = (
            f"The model trained on the parts in {count} of these {len(samples)} images, so the figures flatter it."
        )
        return Choice(samples, words, count, flattered if count else None)
    held = which in ("val", "test")
    doubt = "They are held out only if it trained on this set's train split" if held else "It may have trained on these"
    return Choice(samples, words, None, f"The model does not record which images it trained on. {doubt}.")


def align_classes(truth: Sequence[str], model: Sequence[str]) -> tuple[dict[str, str], dict[str, str], str | None]:
    """The common name of each of the set's classes and of each of the model's, and a remark if they differ."""
    spelling = {label.casefold(): label for label in truth}
    same = {label: label for label in truth}
    named = {label: spelling.get(label.casefold(), label) for label in model}
    unknown = [label for label in truth if label not in named.values()]
    if len(unknown) < len(truth) or not truth:
        return same, named, f"The model does not know {', '.join(unknown)}: their AP is 0." if unknown else None
    if by_number := _by_number(truth, model):
        return by_number, named, "The set's classes have only numbers. They are taken in the order of the model's."
    if by_number := _by_number(model, truth):
        return same, by_number, "The model's classes have only numbers. They are taken in the order of the set's."
    one = truth[0] if len(truth) == 1 else DEFAULT_LABEL
    remark = f"The model ({', '.join(model)}) and the set share no class name, so all defects count as one class."
    return dict.fromkeys(truth, one), dict.fromkeys(model, one), remark


def _by_number(numbered: Sequence[str], names: Sequence[str]) -> dict[str, str]:
    numbers = {label: number_of(label) for label in numbered}
    found = {label: names[number] for label, number in numbers.items() if number is not None and number < len(names)}
    return found if len(found) == len(numbered) else {}

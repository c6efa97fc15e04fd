"""All the figures that come of what a model found in labelled images."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

from models.datasets.sample import Dataset, Sample
from models.defects import Defect
from models.evaluation.choice import Choice, align_classes
from models.evaluation.finding import LEAST_SCORE
from models.evaluation.precision import Precision, average_precision, match
from models.evaluation.rates import UNITS, Outcomes, Rate, Unit
from models.evaluation.target import Target, threshold_for

Row = dict[str, Any]


@dataclass(frozen=True)
class Evaluation:
    model: str
    dataset: Dataset
    choice: Choice
    labels: tuple[str, ...]
    samples: list[Sample]  # these and `found` use the names in `labels`
    found: list[list[Defect]]
    min_score: float
    precision: Precision
    outcomes: dict[Unit, Outcomes]
    target: Target
    remarks: list[str]

    @property
    def heading(self) -> str:
        parts = len(self.outcomes["part"].top)
        return f"{len(self.samples)} images of {parts} parts from {self.dataset.name}: {self.choice.words}."

    def class_rows(self) -> list[Row]:
        """`found` and `false_boxes` are at the threshold, and at an overlap of 0.5."""
        rows = []
        for label in self.labels:
            matches, own = match(label, self.samples, self.found), self.precision.classes.get(label)
            hits = matches.hits[0, matches.scores >= self.min_score]
            counts = {"marks": int(matches.marks.sum()), "found": int(hits.sum()), "false_boxes": int((~hits).sum())}
            rows.append(
                {"kind": "class", "label": label, **counts, "ap50": own and own.ap50, "ap50_95": own and own.ap50_95}
            )
        return rows

    def summary(self) -> Row:
        classes, any_marks = self.class_rows(), bool(self.precision.classes)
        return {
            "kind": "summary",
            "model": self.model,
            "dataset": self.dataset.name,
            "images": len(self.samples),
            "parts": len(self.outcomes["part"].top),
            "trained_on": self.choice.trained_on,
            "warning": self.choice.warning,
            "min_score": self.min_score,
            **{key: sum(row[key] for row in classes) for key in ("marks", "found", "false_boxes")},
            "ap50": self.precision.map50 if any_marks else None,
            "ap50_95": self.precision.map50_95 if any_marks else None,
        }

    def rate_rows(self) -> Iterator[Row]:
        for unit, outcomes in self.outcomes.items():
            rates = {
                "escapes": outcomes.escapes(self.min_score),
                "false_rejects": outcomes.false_rejects(self.min_score),
            }
            yield from ({"kind": kind, "by": unit, **_rate_keys(rate)} for kind, rate in rates.items())

    def target_row(self) -> Row:
        target = self.target
        rates = {"escapes": target.escapes, "false_rejects": target.false_rejects}
        rates |= zip(("image_escapes", "image_false_rejects"), self._target_by_image(), strict=True)
        proof = {"proven": target.proven, "parts_needed": target.parts_needed}
        return {"kind": "target", **asdict(target), **{key: _rate_keys(rate) for key, rate in rates.items()}, **proof}

    @property
    def advice(self) -> str:
        """With the figures by image too: a part of many images is easily rejected, and not always for its defect."""
        if self.target.min_score is None or len(self.outcomes["part"].top) == len(self.samples):
            return str(self.target)
        escapes, rejects = self._target_by_image()
        return (
            f"{self.target} By image, {self.target.min_score:g} passes {escapes.count} of {escapes.of} defective ones, "
            f"and rejects {rejects.count} of {rejects.of} good ones."
        )

    def _target_by_image(self) -> tuple[Rate, Rate]:
        images, min_score = self.outcomes["image"], self.target.min_score or LEAST_SCORE
        return images.escapes(min_score), images.false_rejects(min_score)


def judge(
    model: str,
    labels: Sequence[str],
    dataset: Dataset,
    choice: Choice,
    found: Sequence[Sequence[Defect]],
    min_score: float,
    escape_rate: float,
) -> Evaluation:
    """`labels` are the model's, and `found` is what it found in each of the chosen images."""
    true_names, found_names, remark = align_classes(dataset.labels, labels)
    samples = [
        replace(sample, marks=tuple(replace(mark, label=true_names[mark.label]) for mark in sample.marks))
        for sample in choice.samples
    ]
    renamed = [[replace(defect, label=found_names[defect.label]) for defect in defects] for defects in found]
    common = tuple(dict.fromkeys((*true_names.values(), *found_names.values())))
    outcomes = {unit: Outcomes.by(unit, samples, renamed) for unit in UNITS}
    target = threshold_for(escape_rate, outcomes["part"], LEAST_SCORE)
    precision = average_precision(common, samples, renamed)
    remarks = [remark] if remark else []
    if (
        choice.trained_on is not None
        and choice.trained_on < len(samples)
        and all(one.split == "val" for one in samples)
    ):
        remarks.append(
            "Training chooses its threshold on the validation split, so only a test split tries that fairly."
        )
    return Evaluation(model, dataset, choice, common, samples, renamed, min_score, precision, outcomes, target, remarks)


def percent(share: float | None) -> str:
    """Without the sign."""
    return "-" if share is None else f"{100 * share:.1f}"


def _rate_keys(rate: Rate) -> Row:
    return {**asdict(rate), "rate": rate.share}

"""Training and testing each arm on each seed. Every result is kept, so a proof can stop and go on."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, fields, replace
from pathlib import Path

import numpy as np

from imaging.clock import SYSTEM_CLOCK
from imaging.cores import local_cores
from imaging.errors import InputError
from imaging.files import replacing
from models.datasets.digests import digest, digest_text
from models.detection.training.trainer import Choices, train_detector
from models.evaluation import find_all
from models.evaluation.precision import Matches, match
from models.finders import load_finder
from models.synthesis.proof.arms import PLAIN, Trial
from models.training.plan import Plan

FORMAT = 1
SETTINGS = "proof.json"


@dataclass(frozen=True)
class Runner:
    trial: Trial
    choices: Choices
    plan: Plan  # the folder of its `out` takes the runs
    report: Callable[[str], None]

    def run_all(self, arms: Sequence[str], seeds: int) -> dict[str, list[dict[str, Matches]]]:
        """Seed by seed, so that a change in the machine's load falls on every arm."""
        self._check_settings(arms)
        results: dict[str, list[dict[str, Matches]]] = {arm: [] for arm in arms}
        for number, (seed, arm) in enumerate(((seed, arm) for seed in range(seeds) for arm in arms), 1):
            self.report(f"Run {number} of {seeds * len(arms)}: {arm!r}, seed {self.plan.seed + seed}.")
            results[arm].append(self._run(arm, self.plan.seed + seed))
        return results

    def _run(self, arm: str, seed: int) -> dict[str, Matches]:
        model = self.plan.out.with_name(f"{arm}-{seed}.onnx")
        if not model.exists():
            plan = replace(self.plan, out=model, seed=seed, began_s=SYSTEM_CLOCK.now_s())
            choices = replace(self.choices, augment=arm != PLAIN)
            plan = replace(plan, resume=plan.checkpoint.exists())
            card = train_detector(self.trial.training(arm), choices, plan, self.report)
            self.report(f"Trained for {card.steps} steps.")
        if not (result := model.with_suffix(".npz")).exists():
            self._test(model, result)
        with np.load(result) as stored:
            return {
                label: Matches(*(stored[f"{field.name}{number}"] for field in fields(Matches)))
                for number, label in enumerate(self.trial.labels)
            }

    def _test(self, model: Path, result: Path) -> None:
        found = list(find_all(load_finder(model), self.trial.test, self.plan.threads or local_cores()))
        arrays = {
            f"{name}{number}": array
            for number, label in enumerate(self.trial.labels)
            for name, array in asdict(match(label, self.trial.test, found)).items()
        }
        with replacing(result) as draft, draft.open("wb") as file:
            np.savez_compressed(file, **arrays)

    def _check_settings(self, arms: Sequence[str]) -> None:
        """Earlier runs count only if they had the same images, labels and budget. Arms and seeds may be added."""
        sets = {f"images of {arm}": self.trial.training(arm).samples for arm in arms} | {"test": tuple(self.trial.test)}
        settings: dict[str, object] = {
            "format": FORMAT,
            "budget": f"{self.plan.steps} steps" if self.plan.steps else f"{self.plan.minutes:g} minutes",
            "backbone": self.choices.backbone,
            "classes": list(self.trial.labels),
        }
        for name, samples in sets.items():
            settings[name] = digest_text(" ".join(f"{digest(one.path)} {one.marks}" for one in samples))
        path = self.plan.out.with_name(SETTINGS)
        earlier = _read_settings(path) if path.exists() else {}
        if changed := next((key for key in settings if earlier.get(key, settings[key]) != settings[key]), None):
            raise InputError(f"The proof in {path.parent} differs in its {changed}. Repeat it, or name a new folder.")
        with replacing(path) as draft:
            draft.write_text(json.dumps({**earlier, **settings}, indent=2), encoding="utf-8")


def _read_settings(path: Path) -> Mapping[str, object]:
    try:
        return dict(json.loads(path.read_bytes()))
    except (OSError, ValueError, TypeError):
        raise InputError(f"{path} is damaged. Name a new folder for the proof.") from None

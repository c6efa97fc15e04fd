"""What a user asks of a training run."""

from dataclasses import dataclass
from pathlib import Path

from models.card import Preset

LEAST_TRAINING_SHARE = 0.25


@dataclass(frozen=True)
class Plan:
    out: Path
    preset: Preset = "small"
    minutes: float = 15.0
    steps: int | None = None  # replaces `minutes`, and makes the run repeatable
    seed: int = 0
    threads: int | None = None
    resume: bool = False
    command: str = ""
    began_s: float | None = None  # on the system's clock: loading libraries and data then counts towards `minutes`

    @property
    def checkpoint(self) -> Path:
        return self.out.with_name(f"{self.out.name}.checkpoint")

    def progress(self, steps: int, seconds: float, overhead_s: float) -> float:
        """The share of the budget that is spent. A budget too short for its overhead still gets some training."""
        budget_s = 60 * self.minutes
        return (
            steps / self.steps if self.steps else seconds / max(budget_s - overhead_s, LEAST_TRAINING_SHARE * budget_s)
        )

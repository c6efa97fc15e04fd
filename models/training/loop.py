"""The one training loop: time budget, seeds, progress, resuming and export."""

import math
import pickle
import time
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass
from typing import Any, Protocol

import numpy as np
import torch
from torch import Tensor, nn

from imaging.clock import SYSTEM_CLOCK, Clock
from imaging.errors import InputError, StationError
from imaging.files import replacing
from imaging.pixels import Floats
from models.card import Card, Kind
from models.training.export import Export, save_checked
from models.training.plan import Plan

REPORT_EVERY_S = 15.0
CHECKPOINT_EVERY_S = 60.0
CLOSING_S = 20.0  # to judge and export a small network
HELD_OUT = 2**32  # no step has this number, so its random samples are never trained on

DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")


class Trainer(Protocol):
    kind: Kind
    data: str
    limits: str
    parts: Mapping[str, nn.Module | torch.optim.Optimizer]  # all that a resumed run needs

    def step(self, rng: np.random.Generator, progress: float) -> dict[str, float]:
        """Learn from one batch, `progress` of the way through the run, and return its losses."""

    def evaluate(self, rng: np.random.Generator) -> dict[str, float]: ...

    def export(self, rng: np.random.Generator) -> Export: ...

    def closing_s(self, step_s: float) -> float:
        """How long judging and export will take, on a machine that takes `step_s` for a step."""


@dataclass
class Spent:
    steps: int = 0
    seconds: float = 0.0
    cpu_seconds: float = 0.0

    @property
    def step_s(self) -> float:
        return self.seconds / max(self.steps, 1)


def train(make: Callable[[], Trainer], plan: Plan, report: Callable[[str], None], clock: Clock = SYSTEM_CLOCK) -> Card:
    """Train until the plan's budget is spent, and write the model. `make` is called once the seeds are set."""
    if plan.threads:
        torch.set_num_threads(plan.threads)
    torch.manual_seed(plan.seed)
    trainer = make()
    spent = _start(trainer, plan)
    report(f"Training the {plan.preset} {trainer.kind} model on {DEVICE.type} from step {spent.steps}: {trainer.data}")
    try:
        _run(trainer, plan, spent, report, clock)
    except KeyboardInterrupt:
        _save_checkpoint(trainer, plan, spent)
        raise StationError(f"Stopped at step {spent.steps}. Run the same command with --resume to go on.") from None
    _save_checkpoint(trainer, plan, spent)  # a failed export then loses nothing
    with torch.no_grad():
        figures = trainer.evaluate(np.random.default_rng([plan.seed, HELD_OUT]))
    export = trainer.export(np.random.default_rng([plan.seed, HELD_OUT]))
    card = Card(
        kind=trainer.kind,
        preset=plan.preset,
        data=trainer.data,
        command=plan.command,
        seed=plan.seed,
        steps=spent.steps,
        cpu_minutes=round(spent.cpu_seconds / 60, 1),
        parameters=sum(weight.numel() for weight in export.network.parameters()),
        figures={name: round(value, 4) for name, value in figures.items()},
        limits=trainer.limits,
        inputs={name: array.shape for name, array in export.inputs.items()},
        sight=export.sight,
    )
    save_checked(export, card, plan.out)
    plan.checkpoint.unlink()
    return card


def tensor(array: Floats) -> Tensor:
    return torch.from_numpy(array).to(DEVICE)


def mixed_precision() -> torch.autocast:
    """bfloat16 where the processor has it; elsewhere it would be emulated, and slower."""
    native = (
        torch.cuda.is_bf16_supported() if DEVICE.type == "cuda" else torch.cpu.get_capabilities().get("avx512_bf16")
    )
    return torch.autocast(DEVICE.type, torch.bfloat16, enabled=bool(native))


def descend(optimizer: torch.optim.Optimizer, loss: Tensor, learning_rate: float) -> None:
    """A group of weights may have a `pace`, its share of the learning rate."""
    weights = [weight for group in optimizer.param_groups for weight in group["params"]]
    for group in optimizer.param_groups:
        group["lr"] = learning_rate * group.get("pace", 1.0)
    optimizer.zero_grad()
    loss.backward(inputs=weights)
    nn.utils.clip_grad_norm_(weights, 1.0)
    optimizer.step()


def one_cycle(progress: float) -> float:
    """A factor for the learning rate: a short rise, then a fall to nothing as the budget runs out."""
    return min(0.05 + progress / 0.02, 1.0, (1 - progress) / 0.7)


def _run(trainer: Trainer, plan: Plan, spent: Spent, report: Callable[[str], None], clock: Clock) -> None:
    began_s, began_cpu_s = clock.now_s() - spent.seconds, time.process_time() - spent.cpu_seconds
    reported_s = saved_s = spent.seconds
    recent: list[dict[str, float]] = []
    opening_s = 0.0 if plan.began_s is None else clock.now_s() - plan.began_s
    while (progress := plan.progress(spent.steps, spent.seconds, opening_s + trainer.closing_s(spent.step_s))) < 1:
        # Seeded by the step's number, so a resumed run sees the batches that an unbroken one would.
        losses = trainer.step(np.random.default_rng([plan.seed, spent.steps]), progress)
        if not all(map(math.isfinite, losses.values())):
            raise StationError(f"Training diverged at step {spent.steps}; no model was written. Try another --seed.")
        recent.append(losses)
        spent.steps += 1
        spent.seconds, spent.cpu_seconds = clock.now_s() - began_s, time.process_time() - began_cpu_s
        if spent.seconds - reported_s >= REPORT_EVERY_S:
            means = "  ".join(f"{name} {np.mean([step[name] for step in recent]):.4f}" for name in losses)
            report(f"{progress:4.0%}  step {spent.steps}  {means}")
            reported_s, recent = spent.seconds, []
        if spent.seconds - saved_s >= CHECKPOINT_EVERY_S:
            _save_checkpoint(trainer, plan, spent)
            saved_s = spent.seconds


def _identity(trainer: Trainer, plan: Plan) -> str:
    return f"the {plan.preset} {trainer.kind} model with seed {plan.seed}, on {trainer.data}"


def _save_checkpoint(trainer: Trainer, plan: Plan, spent: Spent) -> None:
    parts = {name: part.state_dict() for name, part in trainer.parts.items()}
    with replacing(plan.checkpoint) as draft, draft.open("wb") as file:
        torch.save({"identity": _identity(trainer, plan), "spent": asdict(spent), "parts": parts}, file)


def _start(trainer: Trainer, plan: Plan) -> Spent:
    if plan.out.is_dir():
        raise InputError(f"{plan.out} is a folder. Give --out the name of a file, such as model.onnx.")
    if not plan.resume:
        if plan.checkpoint.exists():
            raise InputError(f"{plan.checkpoint} holds an unfinished run. Add --resume, or delete it to start afresh.")
        with replacing(plan.checkpoint) as draft:  # a folder that cannot be written is found now, not at the end
            draft.touch()
        plan.checkpoint.unlink()
        return Spent()
    try:
        saved: dict[str, Any] = torch.load(plan.checkpoint, map_location=DEVICE, weights_only=True)
    except (OSError, RuntimeError, EOFError, pickle.UnpicklingError):
        raise InputError(f"There is no run to resume in {plan.checkpoint}. Leave out --resume.") from None
    if saved["identity"] != _identity(trainer, plan):
        raise InputError(f"{plan.checkpoint} is a run of {saved['identity']}. Repeat its options, or delete it.")
    for name, part in trainer.parts.items():
        part.load_state_dict(saved["parts"][name])
    return Spent(**saved["spent"])

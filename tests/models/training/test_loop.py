from dataclasses import replace

import pytest
import torch

from imaging.clock import ManualClock
from imaging.errors import InputError, StationError
from models.runtime import Model, ModelError
from models.training.loop import CLOSING_S, train
from models.training.plan import Plan
from tests.models.training.toy import Gain, ToyTrainer


@pytest.fixture
def plan(tmp_path):
    return Plan(tmp_path / "模型" / "toy.onnx", steps=20)


def interrupt(plan, error=KeyboardInterrupt):
    clock = ManualClock()

    def on_step(progress):
        clock.sleep(10)
        if progress >= 0.5:
            raise error

    train(lambda: ToyTrainer(on_step), plan, print, clock)


def test_the_time_budget_ends_a_run_and_progress_is_told(plan):
    clock, lines = ManualClock(), []
    card = train(
        lambda: ToyTrainer(lambda _: clock.sleep(1)), replace(plan, steps=None, minutes=2), lines.append, clock
    )
    assert card.steps == 120 - CLOSING_S
    assert card.figures["gain"] == pytest.approx(3, abs=0.05)
    assert len(lines) == 7 and "step 90" in lines[-1]
    assert Model.load(plan.out, "fusion").card == card
    assert list(plan.out.parent.iterdir()) == [plan.out]


def test_the_budget_covers_loading_and_closing(plan):
    class SlowToClose(ToyTrainer):
        def closing_s(self, step_s):
            return 15 * step_s

    clock = ManualClock()
    plan = replace(plan, steps=None, minutes=2, began_s=clock.now_s())
    clock.sleep(30)
    assert train(lambda: SlowToClose(lambda _: clock.sleep(2)), plan, print, clock).steps == (120 - 30 - 30) / 2


@pytest.mark.parametrize(("error", "seen"), [(KeyboardInterrupt, StationError), (MemoryError, MemoryError)])
def test_a_resumed_run_ends_as_an_unbroken_one(plan, error, seen):
    unbroken = train(ToyTrainer, plan, print)
    with pytest.raises(seen):
        interrupt(plan, error)
    steps = []
    assert train(lambda: ToyTrainer(steps.append), replace(plan, resume=True), print).figures == unbroken.figures
    assert len(steps) < plan.steps
    assert train(ToyTrainer, replace(plan, seed=1), print).figures != unbroken.figures


def test_an_unfinished_run_is_neither_overwritten_nor_mixed_with_another(plan):
    with pytest.raises(InputError, match="no run to resume"):
        train(ToyTrainer, replace(plan, resume=True), print)
    with pytest.raises(StationError, match="--resume"):
        interrupt(plan)
    with pytest.raises(InputError, match="unfinished run"):
        train(ToyTrainer, plan, print)
    with pytest.raises(InputError, match="with seed 0"):
        train(ToyTrainer, replace(plan, resume=True, seed=1), print)


def test_an_unwritable_folder_is_found_before_training(plan):
    plan.out.parent.touch()
    with pytest.raises(InputError, match="Cannot write"):
        train(lambda: ToyTrainer(lambda _: pytest.fail("it trained")), plan, print)


def test_an_export_that_differs_from_torch_is_not_saved(plan):
    class Unfaithful(Gain):
        def forward(self, x):
            return super().forward(x) + (0.01 if torch.compiler.is_exporting() else 0)

    plan.out.parent.mkdir()
    plan.out.write_bytes(b"the model in use")
    with pytest.raises(ModelError, match="differs from torch"):
        train(lambda: ToyTrainer(network=Unfaithful), plan, print)
    assert plan.out.read_bytes() == b"the model in use"
    assert plan.checkpoint.exists()


def test_a_run_that_diverges_writes_no_model(plan):
    class Diverging(Gain):
        def forward(self, x):
            return super().forward(x) * torch.nan

    with pytest.raises(StationError, match="diverged"):
        train(lambda: ToyTrainer(network=Diverging), plan, print)
    assert not plan.out.exists()

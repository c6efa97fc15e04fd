"""Training the two generators and two discriminators of one class."""

from collections.abc import Callable, Mapping
from contextlib import nullcontext

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from models.card import Kind
from models.synthesis.translation.networks import Discriminator, Generator, surroundings
from models.synthesis.translation.presets import Design
from models.synthesis.translation.subject import Subject
from models.synthesis.translation.tiles import Stock
from models.training.average import WeightAverage
from models.training.export import Export
from models.training.loop import DEVICE, descend, mixed_precision, one_cycle, tensor

CYCLE_WEIGHT = 10.0  # CycleGAN's own
GUIDED_CYCLE_WEIGHT = 3.0  # its losses are means over the defect alone
CYCLE_NOISE = 0.03  # drowns the faint code in which a generator would hide a tile for its partner to read back


class TranslationTrainer:
    kind: Kind = "generator"
    limits = "It draws one class of defect on the surfaces, and at the magnification, of its training images."

    def __init__(
        self, design: Design, subject: Subject, stock: Stock, data: str, closing: Callable[[float], float]
    ) -> None:
        self.design, self.stock, self.data, self._closing = design, stock, data, closing
        self.spoil, self.mend = (Generator(design, subject.channels) for _ in range(2))
        self.judges = nn.ModuleList(Discriminator(design, subject.channels) for _ in range(2))  # good, defective
        generators = nn.ModuleList([self.spoil, self.mend])
        for networks in (generators, self.judges):
            networks.to(DEVICE, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.drawing, self.judging = (
            torch.optim.Adam(networks.parameters(), betas=(0.5, 0.999), fused=True)
            for networks in (generators, self.judges)
        )
        self.average = WeightAverage(self.spoil)
        self.parts: Mapping[str, nn.Module | torch.optim.Optimizer] = {
            "generators": generators,
            "judges": self.judges,
            "drawing": self.drawing,
            "judging": self.judging,
            "average": self.average,
        }

    def step(self, rng: np.random.Generator, progress: float) -> dict[str, float]:
        published = self.design.published
        rate = self.design.learning_rate * (min(1.0, 2 * (1 - progress)) if published else one_cycle(progress))
        precision = mixed_precision if published else nullcontext  # converting small tiles costs more than it saves
        real = [tensor(tiles) for tiles in self.stock.draw(rng, self.design.batch)]
        good, defective = real
        near = torch.ones_like(good[:, -1:]) if published else surroundings(good[:, -1:])
        noise = rng.standard_normal(good.shape, np.float32) * (0 if published else CYCLE_NOISE)
        noise[:, -1] = 0
        with precision():
            made = self.mend(defective, near), self.spoil(good, near)
            back = self.mend(made[1] + near * tensor(noise), near), self.spoil(made[0] + near * tensor(noise), near)
            verdicts = [judge(tiles) for judge, tiles in zip(self.judges, made, strict=True)]
        # A defect fills little of its tile. Judged evenly, it would be lost among the patches that nothing changes.
        focus = functional.adaptive_avg_pool2d(near, verdicts[0].shape[2:])
        fooling = _mean((verdicts[0] - 1) ** 2 + (verdicts[1] - 1) ** 2, focus)
        cycle = _mean(((back[0] - good).abs() + (back[1] - defective).abs())[:, :-1], near)
        descend(self.drawing, fooling + (CYCLE_WEIGHT if published else GUIDED_CYCLE_WEIGHT) * cycle, rate)
        self.average.update(self.spoil)
        errors = []
        for judge, true, false in zip(self.judges, real, made, strict=True):
            with precision():
                # Plain CycleGAN's batch norms must see here the batches that they saw above.
                both = (
                    (judge(true), judge(false.detach()))
                    if self.design.plain
                    else judge(torch.cat([true, false.detach()])).chunk(2)
                )
            errors.append(_mean((both[0] - 1) ** 2 + both[1] ** 2, focus) / 2)
        descend(self.judging, judging := errors[0] + errors[1], rate)
        return {"fooling": fooling.item(), "cycle": cycle.item(), "judging": judging.item()}

    def evaluate(self, rng: np.random.Generator) -> dict[str, float]:
        """No figures: a GAN's losses say nothing of its images, and synthesis may not look at held-out ones."""
        self.average.copy_to(self.spoil)
        return {}

    def export(self, rng: np.random.Generator) -> Export:
        tiles = np.ascontiguousarray(self.stock.draw(rng, 2)[0])
        return Export(self.spoil, {"tiles": tiles}, {"tiles": (0,)}, traced=True)

    def closing_s(self, step_s: float) -> float:
        return self._closing(step_s)


def _mean(values: Tensor, weights: Tensor) -> Tensor:
    """Every tile counts alike, however small its defect."""
    return ((values * weights).mean((1, 2, 3)) / (weights.mean((1, 2, 3)) + 1e-3)).mean()

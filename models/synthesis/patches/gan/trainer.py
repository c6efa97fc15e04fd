"""Training one class's GAN on the shared loop."""

from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from imaging.pixels import Floats
from models.card import Kind, Preset
from models.synthesis.patches.gan.networks import DESIGNS, Discriminator, Generator
from models.synthesis.patches.gan.perception import Perception, to_nearest
from models.training.average import WeightAverage
from models.training.export import Export
from models.training.loop import DEVICE, descend, tensor

PERCEPTUAL_WEIGHT = 4.0
REDRAWING_WEIGHT = 4.0
PIXEL_WEIGHT, CRITIC_NOISE, CRITIC_PACE = 30.0, 0.08, 0.25  # the quick design's
JUDGED = 16
CLOSING_STEPS = 15


class PatchTrainer:
    kind: Kind = "generator"
    limits = "It makes patches of one class of defect, and may copy the few that it was shown."

    def __init__(self, real: Floats, preset: Preset, backbone: str, data: str) -> None:
        """`real` is patches x channels x side x side, from -1 to 1."""
        self.real, self.design, self.data = tensor(real), DESIGNS[preset], data
        self.generator = Generator(self.design, real.shape[1]).to(DEVICE)
        self.critic = Discriminator(self.design, real.shape[1]).to(DEVICE)
        self.perception = Perception(preset, backbone).to(DEVICE)
        self.average = WeightAverage(self.generator)
        self.optimizers = [
            torch.optim.Adam(network.parameters(), betas=(0.5, 0.999), fused=True)
            for network in (self.generator, self.critic)
        ]
        self.parts: Mapping[str, nn.Module | torch.optim.Optimizer] = {
            "generator": self.generator,
            "critic": self.critic,
            "average": self.average,
            "generator's optimizer": self.optimizers[0],
            "critic's optimizer": self.optimizers[1],
        }

    def step(self, rng: np.random.Generator, progress: float) -> dict[str, float]:
        batch, rate = self.design.batch, self.design.learning_rate
        real = _varied(self.real[rng.integers(len(self.real), size=batch).tolist()], rng)
        made = self.generator(tensor(self._noise(rng, batch)))
        shown_real, shown_made = _disguised(real, rng), _disguised(made, rng)
        if self.design.quick:  # or the discriminator wins at once, by the real patches' perfectly even margins
            noise = tensor(CRITIC_NOISE * rng.standard_normal((2, *real.shape), np.float32))
            shown_real, shown_made = shown_real + noise[0], shown_made + noise[1]

        scores, fine, coarse = self.critic(shown_real)
        margin = rng.uniform(0.8, 1)
        hinge = (margin - scores).relu().mean() + (margin + self.critic(shown_made.detach())[0]).relu().mean()
        redrawing = functional.l1_loss(*self.critic.redraw(shown_real, fine, coarse, *rng.integers(2, size=2).tolist()))
        descend(
            self.optimizers[1], hinge + REDRAWING_WEIGHT * redrawing, rate * (CRITIC_PACE if self.design.quick else 1)
        )

        adversarial = -self.critic(shown_made)[0].mean()
        perceptual = to_nearest(self.perception(made), self.perception(real))
        pixels = PIXEL_WEIGHT * to_nearest(made.flatten(1), real.flatten(1)) if self.design.quick else 0
        descend(self.optimizers[0], adversarial + PERCEPTUAL_WEIGHT * perceptual + pixels, rate)
        self.average.update(self.generator)
        losses = {"hinge": hinge, "redrawing": redrawing, "adversarial": adversarial, "perceptual": perceptual}
        return {name: loss.item() for name, loss in losses.items()}

    def evaluate(self, rng: np.random.Generator) -> dict[str, float]:
        self.average.copy_to(self.generator)
        # Averaged weights need their own statistics, and their own estimates of the spectral norms.
        batches = (tensor(self._noise(rng, self.design.batch)) for _ in range(JUDGED // self.design.batch))
        torch.optim.swa_utils.update_bn(batches, self.generator)
        made = self.generator.eval()(tensor(self._noise(rng, self.design.batch)))
        return {"perceptual": to_nearest(self.perception(made), self.perception(self.real[:JUDGED])).item()}

    def export(self, rng: np.random.Generator) -> Export:
        for module in self.generator.modules():
            if hasattr(module, "weight_orig"):
                nn.utils.remove_spectral_norm(module)
        return Export(self.generator, {"noise": self._noise(rng, 1)}, traced=True)

    def closing_s(self, step_s: float) -> float:
        return CLOSING_STEPS * step_s

    def _noise(self, rng: np.random.Generator, count: int) -> Floats:
        return rng.standard_normal((count, self.design.noise), np.float32)


def _moved(patches: Tensor, spread: tuple[float, float], rng: np.random.Generator) -> Tensor:
    """Each by its own small affine map: `spread` is that of its linear part, and of its shift."""
    maps = np.eye(2, 3) + rng.uniform(-1, 1, (len(patches), 2, 3)) * (spread[0], spread[0], spread[1])
    grid = functional.affine_grid(tensor(maps.astype(np.float32)), list(patches.shape), align_corners=False)
    return functional.grid_sample(patches, grid, padding_mode="border", align_corners=False)


def _varied(real: Tensor, rng: np.random.Generator) -> Tensor:
    """Variety that the generator is to learn."""
    return _moved(real, (0.12, 0.0), rng)


def _disguised(patches: Tensor, rng: np.random.Generator) -> Tensor:
    """Differentiable augmentation of real and made patches alike, lest the discriminator learn a few by heart."""
    gains = np.ones((*patches.shape[:2], 1, 1), np.float32)
    gains[:, :-1] = rng.uniform(0.7, 1.1, (len(patches), 1, 1, 1))
    return _moved(patches * tensor(gains), (0.0, 0.2), rng)

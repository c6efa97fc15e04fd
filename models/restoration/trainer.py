"""Training the restorer: the paper's losses, under its three-stage weights."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from imaging.pixels import Floats
from imaging.quality import psnr_db, ssim
from models.card import Kind, Preset
from models.restoration.crops import REGION
from models.restoration.discriminators import GlobalDiscriminator, LocalDiscriminator
from models.restoration.network import SCALES_PX, Generator, middle, shrunk
from models.restoration.pairs import DAMAGES, Feature, Pair, make_pair, training_pair
from models.restoration.restorer import NOISE_LENGTH, Restorer
from models.training.export import Export, load_weights
from models.training.loop import CLOSING_S, DEVICE, descend, mixed_precision, one_cycle, tensor

RECONSTRUCTION = (2.5, 5.0, 10.0)  # the paper's lambda at 32, 64 and 128 px


@dataclass(frozen=True)
class Design:
    widths: tuple[int, int, int, int]
    judge_width: int
    guided: bool
    batch: int
    judged: int  # how many of a batch the discriminators see
    adversarial: float
    learning_rate: float
    held_out_pairs: int


DESIGNS: dict[Preset, Design] = {
    "paper": Design((128, 256, 512, 1024), 64, False, 16, 16, 1.0, 1e-4, 12),
    "small": Design((16, 16, 32, 48), 4, True, 8, 2, 0.002, 2e-3, 120),
}


def scale_weights(progress: float) -> tuple[float, float, float]:
    """Coarse first, then even, then fine. The paper's text gives the order; the values are ours."""
    if progress < 0.3:
        return 0.5, 0.3, 0.2
    return (1 / 3, 1 / 3, 1 / 3) if progress < 0.7 else (0.1, 0.2, 0.7)


class RestorerTrainer:
    kind: Kind = "restorer"
    limits = "Grey only. It paints the feature even where none is left, so its output may only propose a pose."

    def __init__(
        self, design: Design, features: Sequence[Feature], held_out: Sequence[Feature], data: str, start: Path | None
    ) -> None:
        self.design, self.features, self.held_out, self.data = design, features, held_out, data
        self.start = start
        self.generator = Generator(design.widths, guided=design.guided)
        if start:
            load_weights(self.generator, start)
        self.local = LocalDiscriminator(design.judge_width, normalise=not design.guided)
        self.whole = GlobalDiscriminator(design.judge_width, normalise=not design.guided)
        networks = nn.ModuleList([self.generator, self.local, self.whole])
        networks.to(DEVICE, memory_format=torch.channels_last)  # type: ignore[call-overload]
        betas = (0.9, 0.99) if design.guided else (0.5, 0.999)
        self.painter = torch.optim.Adam(self.generator.parameters(), betas=betas, fused=True)
        self.critic = torch.optim.Adam(networks[1:].parameters(), betas=(0.5, 0.999), fused=True)
        self.parts: Mapping[str, nn.Module | torch.optim.Optimizer] = {
            "networks": networks,
            "painter": self.painter,
            "critic": self.critic,
        }

    def step(self, rng: np.random.Generator, progress: float) -> dict[str, float]:
        design, weights = self.design, scale_weights(progress)
        pairs = [training_pair(self.features, rng) for _ in range(design.batch)]
        inputs = {name: tensor(array) for name, array in self._inputs(pairs).items()}
        noise = tensor(rng.standard_normal((design.batch, NOISE_LENGTH), np.float32))
        clean = tensor(np.stack([pair.clean for pair in pairs])[:, None] / np.float32(255))
        real = [shrunk(middle(clean), size_px) for size_px in SCALES_PX]
        with mixed_precision():
            drawn = self.generator.draw(inputs["damaged"], noise, inputs.get("reference"))

        def judge(regions: Sequence[Tensor], as_real: bool) -> tuple[Tensor, Tensor]:
            """The local and the global loss for calling these regions real, or generated."""
            shown = [region[: design.judged] for region in regions]
            pasted = clean[: design.judged].clone()
            pasted[(..., *REGION)] = shown[-1]
            with mixed_precision():
                verdicts = [logits.float() for logits in (*self.local(shown), self.whole(pasted))]
            *local, whole = (functional.softplus(-logits if as_real else logits).mean() for logits in verdicts)
            return _weighted(local, weights), whole

        on_real, on_drawn = judge(real, True), judge([region.detach() for region in drawn], False)
        local_loss, global_loss = ((a + b) / 2 for a, b in zip(on_real, on_drawn, strict=True))
        descend(self.critic, local_loss + global_loss, 1e-4)

        errors = [factor * functional.l1_loss(a, b) for factor, a, b in zip(RECONSTRUCTION, drawn, real, strict=True)]
        reconstruction, adversarial = _weighted(errors, weights), _weighted(judge(drawn, True), (1, 1))
        rate = design.learning_rate * (one_cycle(progress) if design.guided else 1)
        descend(self.painter, reconstruction + design.adversarial * adversarial, rate)
        losses = {"l1": reconstruction, "adversarial": adversarial, "local": local_loss, "global": global_loss}
        return {name: loss.item() for name, loss in losses.items()}

    def evaluate(self, rng: np.random.Generator) -> dict[str, float]:
        self.generator.eval()
        before = Restorer.load(self.start, "cpu") if self.start else None
        figures = defaultdict(list)
        for index in range(self.design.held_out_pairs):
            feature = self.held_out[int(rng.integers(len(self.held_out)))]
            pair = make_pair(feature, DAMAGES[index % len(DAMAGES)], rng)
            drawn = self.generator(*map(tensor, self._inputs([pair]).values()))[0, 0]
            restored, clean = (255 * drawn.clamp(0, 1)).round().byte().cpu().numpy(), pair.clean[REGION]
            figures["psnr_db"].append(psnr_db(clean, restored))
            figures["ssim"].append(ssim(clean, restored))
            figures["damaged_psnr_db"].append(psnr_db(clean, pair.damaged[REGION]))
            if before:
                figures["psnr_db_at_start"].append(psnr_db(clean, before.restore(pair.damaged, pair.reference)[REGION]))
        # An exact copy scores infinity; rounding to 8 bits alone would leave 59 dB.
        return {name: float(np.minimum(values, 59).mean()) for name, values in figures.items()}

    def export(self, rng: np.random.Generator) -> Export:
        return Export(self.generator, self._inputs([training_pair(self.features, rng)]))

    def closing_s(self, step_s: float) -> float:
        return CLOSING_S

    def _inputs(self, pairs: Sequence[Pair]) -> dict[str, Floats]:
        damaged = np.stack([pair.damaged for pair in pairs]) / np.float32(255)
        inputs = {"damaged": damaged[:, None], "noise": np.zeros((len(pairs), NOISE_LENGTH), np.float32)}
        if self.design.guided:  # aligned as on the line, so that the network also meets the aligner's mistakes
            laid = [pair.reference.laid_over(light) for pair, light in zip(pairs, damaged, strict=True)]
            inputs["reference"] = np.stack(laid)[:, None]
        return inputs


def _weighted(losses: Sequence[Tensor], weights: Sequence[float]) -> Tensor:
    return torch.stack([weight * loss for weight, loss in zip(weights, losses, strict=True)]).sum()

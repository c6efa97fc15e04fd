"""Training ELANet on brackets of aligned 8-bit grey exposures."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from imaging.pixels import Floats, Image
from imaging.quality import mef_ssim
from models.card import Kind, Preset
from models.fusion.blend import blend, shrunken
from models.fusion.draft import detail_weights, fuse_gradients, mixed
from models.fusion.fuser import SHRINK, Fuser
from models.fusion.losses import InformationMeasure, mef_ssim_loss, paper_loss
from models.fusion.network import ELANet
from models.training.export import Export
from models.training.loop import CLOSING_S, DEVICE, descend, mixed_precision, one_cycle, tensor

Bracket = Sequence[Image]  # darkest first


@dataclass(frozen=True)
class Design:
    width: int
    groups: int
    refines: bool
    crop_px: int
    batch: int
    learning_rate: float
    held_out_crops: int

    @property
    def shrink(self) -> int:
        return SHRINK if self.refines else 1


DESIGNS: dict[Preset, Design] = {
    "paper": Design(64, 4, False, 64, 4, 1e-4, 8),
    "small": Design(16, 4, True, 160, 4, 2e-3, 100),
}
PAPER_LOSS_SHARE = 0.002  # when refining: more of it pulls the result towards the plain mean of the exposures


class FusionTrainer:
    kind: Kind = "fusion"
    limits = "It fuses brightness, and colour is mixed classically. The exposures must be aligned."

    def __init__(
        self, design: Design, brackets: Sequence[Bracket], held_out: Sequence[Bracket], data: str, vgg16: str | None
    ) -> None:
        self.design, self.brackets, self.held_out, self.data = design, brackets, held_out, data
        self.network = ELANet(design.width, design.groups, refines=design.refines).to(DEVICE)
        self.information = InformationMeasure(vgg16).to(DEVICE)
        self.optimizer = torch.optim.Adam(self.network.parameters(), fused=True)
        self.parts: Mapping[str, nn.Module | torch.optim.Optimizer] = {
            "network": self.network,
            "optimizer": self.optimizer,
        }

    def step(self, rng: np.random.Generator, progress: float) -> dict[str, float]:
        count = 3 if rng.random() < 0.2 else 2
        crops = [self._crop(self.brackets, count, rng) for _ in range(self.design.batch)]
        scenes = tensor(np.array(crops, np.float32))[:, :, None] / 255
        fused = self._fuse(crops)
        losses = {"paper": paper_loss(scenes, fused, self.information(scenes))}
        if self.design.refines:
            losses["mef_ssim"] = mef_ssim_loss(scenes, fused.clamp(0, 1))
            loss, rate = 100 * (losses["mef_ssim"] + PAPER_LOSS_SHARE * losses["paper"]), one_cycle(progress)
        else:
            loss, rate = losses["paper"], 1.0
        descend(self.optimizer, loss, rate * self.design.learning_rate)
        return {name: value.item() for name, value in losses.items()}

    def evaluate(self, rng: np.random.Generator) -> dict[str, float]:
        scores = []
        for _ in range(self.design.held_out_crops):
            crop = self._crop(self.held_out, 2, rng)
            fused = (255 * self._fuse([crop])[0, 0].clamp(0, 1)).round().byte().cpu().numpy()
            scores.append((mef_ssim(crop, fused), mef_ssim(crop, Fuser().fuse(crop))))
        return dict(zip(("mef_ssim", "classical_mef_ssim"), np.mean(scores, axis=0).tolist(), strict=True))

    def export(self, rng: np.random.Generator) -> Export:
        greys = shrunken(self._crop(self.brackets, 3, rng), self.design.shrink, 255)[:, :-4]
        inputs = {"exposures": np.ascontiguousarray(greys[:, None])}
        if self.design.refines:
            inputs["draft"] = np.ascontiguousarray(fuse_gradients(greys, detail_weights(greys))[None, None])
        return Export(self.network, inputs, {"exposures": (0, 2, 3), "draft": (2, 3)})

    def closing_s(self, step_s: float) -> float:
        return CLOSING_S

    def _crop(self, brackets: Sequence[Bracket], count: int, rng: np.random.Generator) -> list[Image]:
        bracket, side = brackets[int(rng.integers(len(brackets)))], self.design.crop_px
        top, left = (rng.integers(length - side + 1) for length in bracket[0].shape)
        chosen, turns = np.sort(rng.choice(len(bracket), count, replace=count > len(bracket))), int(rng.integers(4))
        return [np.rot90(bracket[index][top : top + side, left : left + side], turns).copy() for index in chosen]

    def _fuse(self, crops: Sequence[Bracket]) -> Tensor:
        """What the fuser would give at full size, before clipping, with gradients."""
        greys = np.array([shrunken(crop, self.design.shrink, 255) for crop in crops])
        if not self.design.refines:
            with mixed_precision():
                return self.network.fuse(tensor(greys[:, :, None]), None)
        drafts, blends = zip(*map(_classical, crops, greys), strict=True)
        draft = tensor(np.array(drafts)[:, None])
        with mixed_precision():
            correction = self.network.fuse(tensor(greys[:, :, None]), draft) - draft
        return tensor(np.array(blends)[:, None]) + functional.interpolate(
            correction, scale_factor=SHRINK, mode="bilinear"
        )


def _classical(crop: Bracket, greys: Floats) -> tuple[Floats, Floats]:
    """The draft, and its blend at full size. That is made at half scale in 16 bits, so that nothing clips."""
    weights = detail_weights(greys)
    draft = fuse_gradients(greys, weights)
    halved = [each.astype(np.uint16) * 128 for each in crop]
    offset = ((draft - mixed(greys, weights)) / 2 + 0.25).astype(np.float32)
    return draft, (blend(halved, weights, offset, SHRINK, 255 * 256) / (255 * 128) - 0.5).astype(np.float32)

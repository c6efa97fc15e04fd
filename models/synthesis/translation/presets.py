"""The sizes at which the two CycleGANs are built."""

from dataclasses import dataclass
from typing import Literal

Name = Literal["small", "paper", "cyclegan", "cyclegan-paper"]
TILE_STEP_PX = 16  # every network halves a tile at most four times


@dataclass(frozen=True)
class Design:
    plain: bool  # CycleGAN's ResNet and PatchGAN, in place of TC-UNet and TC-PatchGAN
    published: bool  # if not, the networks are told where the defect lies, and change nothing elsewhere
    widths: tuple[int, ...]  # of the generator, at each halving
    blocks: int  # convolutions at each level of a U-Net, or residual blocks of a ResNet
    judge_widths: tuple[int, ...]
    tile_px: int
    learning_rate: float
    batch: int = 4


DESIGNS: dict[Name, Design] = {
    "small": Design(False, False, (16, 32, 32), 1, (16, 32, 48), 48, 1.5e-3),
    "cyclegan": Design(True, False, (16, 32, 32), 3, (16, 32, 48), 48, 1.5e-3),
    "paper": Design(False, True, (64, 128, 256, 512, 512), 2, (64, 128, 256, 512), 512, 2e-4),
    "cyclegan-paper": Design(True, True, (64, 128, 256), 9, (64, 128, 256, 512), 512, 2e-4),
}

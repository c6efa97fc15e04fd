"""FastGAN's generator and self-supervised discriminator, with DMGF-SLE in place of plain skip-layer excitation."""

from dataclasses import dataclass
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils import spectral_norm

from models.card import Preset
from models.training.pretrained import RESNET, VGG16

REDUCTION = 16
SKIP = 4  # an excitation comes from this many doublings below: 4 px excites 64 px


@dataclass(frozen=True)
class Design:
    noise: int
    widths: tuple[int, ...]  # of the generator at 4, 8, 16... px
    critic_widths: tuple[int, ...]  # from half the patch's side down to 8 px
    skip: int
    batch: int
    learning_rate: float
    backbone: str
    quick: bool = False  # aids of our own, for a run of minutes

    @property
    def side_px(self) -> int:
        return 2 << len(self.widths)


DESIGNS: dict[Preset, Design] = {
    "paper": Design(256, (1024, 512, 256, 128, 128, 64, 32), (32, 64, 128, 256, 512), SKIP, 8, 1e-4, VGG16),
    "small": Design(32, (96, 48, 32, 16, 8), (16, 32, 64), 2, 8, 2e-3, RESNET, quick=True),
}


def _conv(inputs: int, outputs: int, kernel: int, stride: int = 1, padding: int = 0) -> nn.Module:
    return spectral_norm(nn.Conv2d(inputs, outputs, kernel, stride, padding, bias=False))


def _gated(convolution: nn.Module, outputs: int) -> nn.Sequential:
    return nn.Sequential(convolution, nn.BatchNorm2d(2 * outputs), nn.GLU(1))


def _up(inputs: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(nn.Upsample(scale_factor=2), _gated(_conv(inputs, 2 * outputs, 3, 1, 1), outputs))


class DmgfSle(nn.Module):
    """Coarse features gate a fine map's channels; then channel and spatial attention weigh it, in learned shares."""

    def __init__(self, coarse: int, fine: int) -> None:
        super().__init__()
        narrow = max(fine // REDUCTION, 2)
        self.excite = nn.Sequential(
            nn.AdaptiveAvgPool2d(4), _conv(coarse, fine, 4), nn.SiLU(), _conv(fine, fine, 1), nn.Sigmoid()
        )
        self.channel = nn.Sequential(
            nn.AdaptiveAvgPool2d(1), nn.Conv2d(fine, narrow, 1), nn.ReLU(), nn.Conv2d(narrow, fine, 1), nn.Sigmoid()
        )
        self.spatial = nn.Sequential(
            nn.Conv2d(fine, narrow, 3, 1, 1), nn.ReLU(), nn.Conv2d(narrow, 1, 3, 1, 1), nn.Sigmoid()
        )
        self.alpha, self.beta = nn.Parameter(torch.tensor(0.5)), nn.Parameter(torch.tensor(0.5))

    def forward(self, coarse: Tensor, fine: Tensor) -> Tensor:
        excited: Tensor = fine * self.excite(coarse)
        weights: Tensor = self.alpha * self.channel(excited) + self.beta * self.spatial(excited)
        return excited * weights


class Generator(nn.Module):
    def __init__(self, design: Design, channels: int) -> None:
        super().__init__()
        widths, self.skip = design.widths, design.skip
        self.start = _gated(spectral_norm(nn.ConvTranspose2d(design.noise, 2 * widths[0], 4, bias=False)), widths[0])
        self.ups = nn.ModuleList(_up(inputs, outputs) for inputs, outputs in pairwise(widths))
        self.fusions = nn.ModuleList(DmgfSle(*pair) for pair in zip(widths, widths[self.skip :], strict=False))
        self.end = _conv(widths[-1], channels, 3, 1, 1)

    def forward(self, noise: Tensor) -> Tensor:
        maps = [self.start(noise[:, :, None, None])]
        for up in self.ups:
            fine, coarse = up(maps[-1]), len(maps) - self.skip
            maps.append(self.fusions[coarse](maps[coarse], fine) if coarse >= 0 else fine)
        return torch.tanh(self.end(maps[-1]))


class _Down(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()

        def then() -> tuple[nn.Module, ...]:
            return nn.BatchNorm2d(outputs), nn.LeakyReLU(0.2)

        self.main = nn.Sequential(_conv(inputs, outputs, 4, 2, 1), *then(), _conv(outputs, outputs, 3, 1, 1), *then())
        self.direct = nn.Sequential(nn.AvgPool2d(2), _conv(inputs, outputs, 1), *then())

    def forward(self, maps: Tensor) -> Tensor:
        total: Tensor = self.main(maps) + self.direct(maps)
        return total / 2


class Discriminator(nn.Module):
    """It must also redraw real patches from its features, whole and in part, which a few of them can teach."""

    def __init__(self, design: Design, channels: int) -> None:
        super().__init__()
        widths = design.critic_widths
        self.start = nn.Sequential(_conv(channels, widths[0], 4, 2, 1), nn.LeakyReLU(0.2))
        self.downs = nn.ModuleList(_Down(inputs, outputs) for inputs, outputs in pairwise(widths))
        self.judge = nn.Sequential(_conv(widths[-1], widths[-1], 1), nn.LeakyReLU(0.2), _conv(widths[-1], 1, 4))
        drawn = design.widths[3:]  # from 16 px up to half the patch's side
        self.whole, self.quarter = (
            nn.Sequential(
                *(_up(*pair) for pair in pairwise((inputs, *drawn))), _conv(drawn[-1], channels, 3, 1, 1), nn.Tanh()
            )
            for inputs in (widths[-1], widths[-2])
        )

    def forward(self, patches: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """5 x 5 scores, and the features at 16 and 8 px."""
        maps = [self.start(patches)]
        for down in self.downs:
            maps.append(down(maps[-1]))
        return self.judge(maps[-1]), maps[-2], maps[-1]

    def redraw(self, patches: Tensor, fine: Tensor, coarse: Tensor, row: int, column: int) -> tuple[Tensor, Tensor]:
        """The patches and one quarter of each: as redrawn, and as they are."""

        def quarter(maps: Tensor) -> Tensor:
            return maps.chunk(2, 2)[row].chunk(2, 3)[column]

        drawn = torch.cat([self.whole(coarse), self.quarter(quarter(fine))])
        return drawn, torch.cat([functional.avg_pool2d(patches, 2), quarter(patches)])

"""Generators and discriminators. Both take tiles whose last channel is the guide: 1 where the defect lies."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from models.synthesis.translation.layers import (
    ContraNorm,
    SelectiveFusion,
    SoftReconstruction,
    SpatialChannelExcitation,
)
from models.synthesis.translation.presets import Design
from models.synthesis.translation.tiles import BRIGHTEST, REACH_PX


def _conv(before: int, after: int, stride: int = 1, *, normed: bool, kernel: int = 3) -> nn.Sequential:
    norm = [nn.InstanceNorm2d(after)] if normed else []
    return nn.Sequential(nn.Conv2d(before, after, kernel, stride, kernel // 2), *norm, nn.LeakyReLU(0.2))


class TcUNet(nn.Module):
    def __init__(self, design: Design, inputs: int, channels: int) -> None:
        super().__init__()
        self.channels, widths = channels, design.widths

        def level(before: int, after: int, stride: int) -> nn.Sequential:
            steps = [(before, after, stride)] + [(after, after, 1)] * (design.blocks - 1)
            return nn.Sequential(*(_conv(*step, normed=design.published) for step in steps))

        self.first = level(inputs, widths[0], 1)
        self.downs = nn.ModuleList(
            nn.Sequential(level(fine, coarse, 2), SpatialChannelExcitation(coarse)) for fine, coarse in pairwise(widths)
        )
        self.bottom = level(widths[-1], widths[-1], 1)
        rising = list(pairwise(reversed(widths)))
        self.ups = nn.ModuleList(nn.Conv2d(coarse, fine, 1) for coarse, fine in rising)
        self.fusions = nn.ModuleList(SelectiveFusion(fine) for _, fine in rising)
        self.decoders = nn.ModuleList(level(fine, fine, 1) for _, fine in rising)
        self.last = SoftReconstruction(widths[0], channels)
        for layer in self.modules():  # with no norms, torch's own first weights would let the signal die away
            if isinstance(layer, nn.Conv2d) and layer is not self.last.terms:
                nn.init.kaiming_normal_(layer.weight, 1.0)

    def forward(self, tiles: Tensor) -> Tensor:
        skipped = [self.first(tiles)]
        for down in self.downs:
            skipped.append(down(skipped[-1]))
        features = self.bottom(skipped.pop())
        for up, fuse, decode in zip(self.ups, self.fusions, self.decoders, strict=True):
            features = decode(fuse(functional.interpolate(up(features), scale_factor=2.0), skipped.pop()))
        drawn: Tensor = self.last(features, tiles[:, : self.channels])
        return drawn


class _Residual(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(_conv(width, width, normed=True), _conv(width, width, normed=True)[:-1])

    def forward(self, features: Tensor) -> Tensor:
        added: Tensor = self.layers(features)
        return features + added


class ResNet(nn.Module):
    """CycleGAN's own generator."""

    def __init__(self, design: Design, inputs: int, channels: int) -> None:
        super().__init__()
        widths, deep, rim = design.widths, design.widths[-1], 7 if design.published else 3
        layers: list[nn.Module] = [_conv(inputs, widths[0], normed=True, kernel=rim)]
        layers += (_conv(fine, coarse, 2, normed=True) for fine, coarse in pairwise(widths))
        layers += (_Residual(deep) for _ in range(design.blocks))
        for coarse, fine in pairwise(reversed(widths)):
            layers += nn.ConvTranspose2d(coarse, fine, 3, 2, 1, 1), nn.InstanceNorm2d(fine), nn.ReLU()
        self.layers = nn.Sequential(*layers, nn.Conv2d(widths[0], channels, rim, padding=rim // 2))

    def forward(self, tiles: Tensor) -> Tensor:
        return BRIGHTEST * torch.tanh(self.layers(tiles).float() / BRIGHTEST)


class Generator(nn.Module):
    def __init__(self, design: Design, channels: int) -> None:
        super().__init__()
        self.guided = not design.published
        self.body = (ResNet if design.plain else TcUNet)(design, channels + self.guided, channels)

    def forward(self, tiles: Tensor, near: Tensor | None = None) -> Tensor:
        """The other domain's tiles, with the same guide. `near` saves working `surroundings` out again."""
        before, guide = tiles[:, :-1], tiles[:, -1:]
        after = self.body(tiles if self.guided else before)
        if self.guided:
            after = before + (surroundings(guide) if near is None else near) * (after - before)
        return torch.cat([after, guide], 1)


class Discriminator(nn.Module):
    """A PatchGAN, which scores overlapping patches. With the published widths they are 70 px wide."""

    def __init__(self, design: Design, channels: int) -> None:
        super().__init__()
        widths = design.judge_widths
        layers: list[nn.Module] = [nn.Conv2d(channels + (not design.published), widths[0], 4, 2, 1), nn.LeakyReLU(0.2)]
        kernel = 4 if design.published else 3
        for depth, (before, after) in enumerate(pairwise(widths), 2):
            convolution = (
                nn.Conv2d(before, after, 4, 2, 1) if depth < len(widths) else nn.Conv2d(before, after, kernel, 1, 1)
            )
            layers += convolution, nn.BatchNorm2d(after) if design.plain else ContraNorm(), nn.LeakyReLU(0.2)
        self.layers = nn.Sequential(*layers, nn.Conv2d(widths[-1], 1, kernel, 1, 1))
        self.guided = not design.published

    def forward(self, tiles: Tensor) -> Tensor:
        scores: Tensor = self.layers(tiles if self.guided else tiles[:, :-1])
        return scores.float()


def surroundings(guide: Tensor) -> Tensor:
    """1 on the guide, falling to 0 at `REACH_PX` from it."""
    side, half = REACH_PX + 1, REACH_PX // 2
    grown = functional.max_pool2d(guide, side, 1, half)
    return functional.avg_pool2d(grown, side, 1, half, count_include_pad=False)

"""ELANet's unsupervised loss, and MEF-SSIM in a form that can be descended. Images run from 0 to 1."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from imaging.quality import GAUSSIAN, MEF_SCALE_WEIGHTS, WINDOW_PX, desired_mix
from models.training.pretrained import IMAGENET_MEAN, IMAGENET_STD, load_vgg16

MSE_WEIGHT = 20.0  # the paper's lambda
VARIATION_WEIGHT = 20.0
_C1, _C2 = 0.01**2, 0.03**2


class InformationMeasure(nn.Module):
    """How much each exposure has to show: the gradient energy of VGG-16's five stages, or of five image scales."""

    def __init__(self, vgg16: str | None) -> None:
        super().__init__()
        self.vgg = None if vgg16 is None else load_vgg16(vgg16, "--vgg16")

    @torch.no_grad()
    def forward(self, scenes: Tensor) -> Tensor:
        """From scenes x exposures x 1 x rows x columns to each exposure's share of its scene's loss."""
        maps = (scenes.flatten(0, 1) - IMAGENET_MEAN) / IMAGENET_STD
        maps, layers = (maps.expand(-1, 3, -1, -1), self.vgg) if self.vgg else (maps, [nn.AvgPool2d(2)] * 5)
        energies = []
        for layer in layers:
            if isinstance(layer, nn.MaxPool2d | nn.AvgPool2d):
                energies.append(_gradient_energy(maps))
            maps = layer(maps)
        information = torch.stack(energies).mean(0).view(scenes.shape[:2])
        return torch.softmax(information / (information.mean(1, keepdim=True) + 1e-8), 1)


def paper_loss(scenes: Tensor, fused: Tensor, shares: Tensor) -> Tensor:
    """SSIM, squared error and total variation of the difference, against each exposure by its share."""
    a, b = scenes.flatten(0, 1), fused[:, None].expand_as(scenes).flatten(0, 1)
    mean_a, mean_b = _mean(a), _mean(b)
    brightness = (2 * mean_a * mean_b + _C1) / (mean_a**2 + mean_b**2 + _C1)
    structure = (2 * _covariance(a, b) + _C2) / (_covariance(a, a) + _covariance(b, b) + _C2)
    each = (1 - brightness * structure).mean((1, 2, 3)) + MSE_WEIGHT * (a - b).square().mean((1, 2, 3))
    return ((each + VARIATION_WEIGHT * _gradient_energy(a - b)).view(shares.shape) * shares).sum(1).mean()


def mef_ssim_loss(scenes: Tensor, fused: Tensor) -> Tensor:
    """1 less the mean of `imaging.quality.mef_ssim`. The desired patches are constants, so they come from there."""
    exposures, score = scenes[:, :, 0], torch.ones(len(scenes), device=scenes.device)
    for weight in MEF_SCALE_WEIGHTS:
        levels = 255 * exposures.double().cpu().numpy()
        mix = torch.from_numpy(np.array([desired_mix(list(scene)) for scene in levels])).to(exposures)
        desired = sum(
            (mix * mix[:, [k]] * _covariance(exposures, exposures[:, [k]])).sum(1) for k in range(mix.shape[1])
        )
        shared = (mix * _covariance(exposures, fused)).sum(1)
        similarity = (2 * shared + _C2) / (desired + _covariance(fused, fused)[:, 0] + _C2)
        score = score * similarity.mean((1, 2)).clamp(min=1e-3) ** weight
        exposures, fused = functional.avg_pool2d(exposures, 2), functional.avg_pool2d(fused, 2)
    return 1 - score.mean()


def _gradient_energy(maps: Tensor) -> Tensor:
    return maps.diff(dim=2).square().mean((1, 2, 3)) + maps.diff(dim=3).square().mean((1, 2, 3))


def _mean(maps: Tensor) -> Tensor:
    """Under the Gaussian window, as products with banded matrices: far quicker than a one-channel convolution."""
    down, across = (_band(length).to(maps) for length in maps.shape[-2:])
    return down @ maps @ across.T


def _band(length: int) -> Tensor:
    row = functional.pad(torch.from_numpy(GAUSSIAN).flatten(), (0, length + 1 - WINDOW_PX))
    rows = length - WINDOW_PX + 1
    return row.repeat(rows)[: rows * length].view(rows, length)


def _covariance(a: Tensor, b: Tensor) -> Tensor:
    return _mean(a * b) - _mean(a) * _mean(b)

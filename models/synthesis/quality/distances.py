"""FID and KID: torchmetrics' estimators, on the features of timm's Inception v3."""

import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from torchmetrics.image.fid import FrechetInceptionDistance
from torchmetrics.image.kid import KernelInceptionDistance

from imaging.pixels import Image
from models.training.loop import DEVICE, mixed_precision
from models.training.pretrained import INCEPTION, load_network

INPUT_PX, BATCH = 299, 8
SUBSETS = 50
LEAST_GROUPS, MOST_GROUPS = 3, 10


class Kid(NamedTuple):
    value: float
    error: float | None  # one standard error, from which real parts happened to be at hand


class Features:
    def __init__(self, weights: Path | None = None) -> None:
        network = load_network(str(weights or INCEPTION), INCEPTION, "--inception")
        network.fc = nn.Identity()
        self._mean, self._std = (
            torch.tensor(network.pretrained_cfg[key], device=DEVICE)[:, None, None]  # type: ignore[index]
            for key in ("mean", "std")
        )
        self._network = network.eval().to(DEVICE, memory_format=torch.channels_last)  # type: ignore[call-overload]

    @torch.no_grad()
    def __call__(self, crops: Sequence[Image]) -> Tensor:
        features = []
        for batch in torch.from_numpy(np.stack(crops)).split(BATCH):
            rgb = batch.to(DEVICE).flip(3).permute(0, 3, 1, 2) / 255
            rgb = functional.interpolate(rgb, (INPUT_PX, INPUT_PX), mode="bilinear")
            with mixed_precision():
                features.append(self._network((rgb - self._mean) / self._std))
        return torch.cat(features).cpu().double()


class _Given(nn.Identity):
    """Stands in for torchmetrics' network, so that features are worked out once for both measures."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.num_features = width


def fid(real: Tensor, made: Tensor) -> float:
    # Few samples span few dimensions. Turning into those changes no distance, and saves a 2048 x 2048 eigenproblem.
    basis = torch.linalg.qr(torch.cat([real, made]).T).Q
    metric = FrechetInceptionDistance(_Given(basis.shape[1]))
    metric.update(real @ basis, real=True)
    metric.update(made @ basis, real=False)
    return float(metric.compute())


def kid(real: Tensor, made: Tensor, parts: Sequence[str] = ()) -> Kid:
    """The error is a jackknife over the real `parts`. Shots of one part are alike, so they are left out together."""
    if len(set(parts)) < LEAST_GROUPS:
        return Kid(_kid(real, made), None)
    groups = torch.from_numpy(np.unique(parts, return_inverse=True)[1] % MOST_GROUPS)
    rests = [real[groups != group] for group in groups.unique()]
    return Kid(_kid(real, made), float(np.std([_kid(rest, made) for rest in rests]) * np.sqrt(len(rests) - 1)))


def _kid(real: Tensor, made: Tensor) -> float:
    with warnings.catch_warnings(action="ignore"), torch.random.fork_rng([]):  # it warns that it keeps the features
        torch.manual_seed(0)
        metric = KernelInceptionDistance(_Given(real.shape[1]), SUBSETS, min(len(real), len(made)))
        metric.update(real, real=True)
        metric.update(made, real=False)
        return float(metric.compute()[0])

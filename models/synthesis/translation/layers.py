"""The four layers that TC-CycleGAN adds to CycleGAN."""

import torch
from torch import Tensor, nn
from torch.nn import functional


class SpatialChannelExcitation(nn.Module):
    """scSE: the features weighted by channel, plus the features weighted by place."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.by_channel = nn.Sequential(nn.Linear(width, width // 2), nn.ReLU(), nn.Linear(width // 2, width))
        self.by_place = nn.Conv2d(width, 1, 1)

    def forward(self, features: Tensor) -> Tensor:
        channels: Tensor = self.by_channel(features.mean((2, 3)))[..., None, None]
        return features * (channels.sigmoid() + torch.sigmoid(self.by_place(features)))


class SelectiveFusion(nn.Module):
    """DehazeFormer's SK fusion: each channel takes its own mix of the decoder's features and the skipped ones."""

    def __init__(self, width: int) -> None:
        super().__init__()
        narrow = max(width // 8, 4)
        self.choose = nn.Sequential(nn.Linear(width, narrow, bias=False), nn.ReLU(), nn.Linear(narrow, 2 * width))

    def forward(self, decoded: Tensor, skipped: Tensor) -> Tensor:
        logits: Tensor = self.choose(decoded.mean((2, 3)) + skipped.mean((2, 3)))
        shares = logits.unflatten(1, (2, -1)).softmax(1)[..., None, None]
        fused: Tensor = decoded * (1 + shares[:, 0]) + skipped * shares[:, 1]
        return fused


class SoftReconstruction(nn.Module):
    """DehazeFormer's K x - B + x, with one K for all colours. It starts as the identity."""

    def __init__(self, width: int, channels: int) -> None:
        super().__init__()
        self.terms = nn.Conv2d(width, 1 + channels, 3, padding=1)
        for weight in self.terms.parameters():
            nn.init.zeros_(weight)

    def forward(self, features: Tensor, tiles: Tensor) -> Tensor:
        terms: Tensor = self.terms(features).float()
        return terms[:, :1] * tiles - terms[:, 1:] + tiles


class ContraNorm(nn.Module):
    """LayerNorm(H - s softmax(H Hᵀ / τ) H) over a tile's places, with unit rows inside the softmax. No weights."""

    def __init__(self, strength: float = 0.1, temperature: float = 1.0) -> None:
        super().__init__()
        self.strength, self.temperature = strength, temperature

    def forward(self, features: Tensor) -> Tensor:
        places = features.flatten(2).transpose(1, 2).contiguous()[:, None]
        unit = functional.normalize(places, dim=-1).to(places.dtype)
        # The fused kernel never holds the whole matrix, which for a tile of 512 px has 268 million entries.
        alike = functional.scaled_dot_product_attention(unit, unit, places, scale=1 / self.temperature)
        spread = functional.layer_norm(places - self.strength * alike, places.shape[-1:])
        return spread[:, 0].transpose(1, 2).reshape(features.shape)

"""A pretrained ResNet under a light feature pyramid. ImageNet's features are what make minutes of training enough."""

from typing import Self

import torch
from torch import Tensor, nn
from torch.nn import functional

from models.training.pretrained import IMAGENET_MEAN, IMAGENET_STD

STRIDES = (8, 16, 32)


def _conv(inputs: int, outputs: int, kernel: int, stride: int = 1) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


class Pyramid(nn.Module):
    """Features at strides 8, 16 and 32. The stem and first stage stay as they were trained, which saves a third."""

    def __init__(self, resnet: nn.Module, channels: int, widths: tuple[int, int, int]) -> None:
        super().__init__()
        stages = dict(resnet.named_children())
        first = stages["conv1"]
        assert isinstance(first, nn.Conv2d)
        if channels == 1:
            first.weight, first.in_channels = nn.Parameter(first.weight.sum(1, keepdim=True)), 1
        self.stem = nn.Sequential(*(stages[name] for name in ("conv1", "bn1", "maxpool", "act1", "layer1")))
        self.stem.requires_grad_(False)
        self.fine, self.middle = stages["layer2"], stages["layer3"]
        fine, middle = (stage["num_chs"] for stage in resnet.feature_info[2:4])  # type: ignore[index]
        self.coarse = _conv(middle, widths[2], 3, 2)
        self.context = _conv(3 * widths[2], widths[2], 1)
        self.lateral = nn.ModuleList([_conv(fine, widths[0], 1), _conv(middle, widths[1], 1)])
        self.down = nn.ModuleList([_conv(widths[1], widths[0], 1), _conv(widths[2], widths[1], 1)])
        self.smooth = nn.ModuleList([_conv(width, width, 3) for width in widths[:2]])

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        self.stem.eval()
        return self

    def forward(self, images: Tensor) -> list[Tensor]:
        fine = self.fine(self.stem((images - IMAGENET_MEAN) / IMAGENET_STD))
        middle = self.middle(fine)
        coarse = self.coarse(middle)
        near = functional.max_pool2d(coarse, 5, 1, 2)
        levels = [self.context(torch.cat([coarse, near, functional.max_pool2d(near, 5, 1, 2)], 1))]
        for index, features in ((1, middle), (0, fine)):
            above = functional.interpolate(self.down[index](levels[0]), scale_factor=2.0)
            levels.insert(0, self.smooth[index](self.lateral[index](features) + above))
        return levels

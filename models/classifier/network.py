"""A ResNet whose stages are all concatenated at an eighth of the input's size, under one 1 x 1 convolution."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional
from torchvision.models.resnet import BasicBlock, Bottleneck

from models.classifier.grading import STRIDE_PX

GOOD_AT_FIRST = 5.0  # the logit of "good" before training: most cells are


@dataclass(frozen=True)
class Layout:
    stem: tuple[int, int, int]  # width, kernel, stride
    stages: tuple[tuple[int, int, int], ...]  # width, blocks, stride
    bottleneck: bool
    pooled_cells: int  # the side of the square of cells whose logits are averaged into one grade


class PatchNet(nn.Module):
    def __init__(self, layout: Layout, channels: int, labels: int) -> None:
        super().__init__()
        self.pooled_cells = layout.pooled_cells
        (width, kernel, stride), block = layout.stem, Bottleneck if layout.bottleneck else BasicBlock
        stages = [nn.Sequential(*_normed(channels, width, kernel, stride), nn.ReLU(inplace=True))]
        self.shrinks, widths = [STRIDE_PX // stride], [width]
        for inner, blocks, stride in layout.stages:
            before, width = width, inner * block.expansion
            shortcut = nn.Sequential(*_normed(before, width, 1, stride)) if (before, 1) != (width, stride) else None
            rest = (block(width, inner) for _ in range(blocks - 1))
            stages.append(nn.Sequential(block(before, inner, stride, shortcut), *rest))
            self.shrinks.append(self.shrinks[-1] // stride)
            widths.append(width)
        self.stages = nn.ModuleList(stages)
        self.head = nn.Conv2d(sum(widths), 1 + labels, 1)
        assert self.head.bias is not None
        self.head.bias.data[0] = GOOD_AT_FIRST

    def logits(self, images: Tensor) -> Tensor:
        """Of "good" and then each label, for every patch that fits, 8 px apart."""
        features, gathered = torch.log(images + 0.1) * 2 + 1, []  # so that a change of exposure is only an offset
        for stage, shrink in zip(self.stages, self.shrinks, strict=True):
            features = stage(features)
            gathered.append(functional.max_pool2d(features, shrink) if shrink > 1 else features)
        cells = self.head(torch.cat(gathered, dim=1)).float()
        return functional.avg_pool2d(cells, self.pooled_cells, 1) if self.pooled_cells > 1 else cells

    def forward(self, images: Tensor) -> Tensor:
        """Each label's chance in every cell: the mean over the patches that hold the cell."""
        chances = self.logits(images).softmax(dim=1)[:, 1:]
        if self.pooled_cells == 1:
            return chances
        padded = functional.pad(chances, [self.pooled_cells - 1] * 4, mode="replicate")
        return functional.avg_pool2d(padded, self.pooled_cells, 1)


def _normed(before: int, after: int, kernel: int, stride: int) -> tuple[nn.Module, nn.Module]:
    # Repeating the edge keeps the image's border from looking like a step.
    padding = {"padding": kernel // 2, "padding_mode": "replicate" if kernel > 1 else "zeros"}
    return nn.Conv2d(before, after, kernel, stride, bias=False, **padding), nn.BatchNorm2d(after)  # type: ignore[arg-type]

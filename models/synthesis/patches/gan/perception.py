"""The perceptual loss: how far apart two patches lie in a pretrained network's features."""

from pathlib import Path

import timm
import torchvision
from torch import Tensor, nn

from imaging.errors import StationError
from models.card import Preset
from models.detection.training.backbone import IMAGENET_MEAN, IMAGENET_STD, UNTRAINED, load_resnet

VGG_LAYERS = 24  # up to its fourth pooling, where the fifth block begins


class Perception(nn.Module):
    def __init__(self, preset: Preset, backbone: str) -> None:
        super().__init__()
        if preset == "paper":
            self.layers = _vgg16(backbone)[:VGG_LAYERS]
        else:
            stages = dict(load_resnet(backbone).named_children())
            self.layers = nn.Sequential(*(stages[n] for n in ("conv1", "bn1", "act1", "maxpool", "layer1", "layer2")))
        self.requires_grad_(False).eval()

    def forward(self, patches: Tensor) -> Tensor:
        """A row for each patch, whose last channel is its shape and is left out."""
        pictures = (patches[:, :-1].flip(1).expand(-1, 3, -1, -1) + 1) / 2
        features: Tensor = self.layers((pictures - IMAGENET_MEAN) / IMAGENET_STD)
        return features.flatten(1)


def to_nearest(made: Tensor, real: Tensor) -> Tensor:
    """Squared distances of features, as a share of the real ones' size. Both ways, so no real patch is forgotten."""
    distances = (made.square().sum(1)[:, None] + real.square().sum(1) - 2 * made @ real.T).clamp(min=0)
    return (distances.amin(0).mean() + distances.amin(1).mean()) / 2 / (real.square().sum(1).mean() + 1e-8)


def _vgg16(source: str) -> nn.Sequential:
    layers: nn.Sequential = torchvision.models.vgg.make_layers(torchvision.models.vgg.cfgs["D"])
    if source == UNTRAINED:
        return layers
    try:
        name, overlay = ("vgg16", {"file": source}) if Path(source).is_file() else (source, None)
        stored = timm.create_model(name, pretrained=True, pretrained_cfg_overlay=overlay).state_dict()
        layers.load_state_dict({key: stored[f"features.{key}"] for key in layers.state_dict()})
    except Exception as error:  # the hub's, the file formats' and timm's own have no common base
        raise StationError(
            f'Cannot load "{source}" as a VGG-16: {str(error).splitlines()[0]}\nIts first use downloads it from '
            "huggingface.co. With no internet, give --backbone a copy of timm/vgg16.tv_in1k's model.safetensors."
        ) from None
    return layers

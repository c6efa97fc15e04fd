"""ImageNet networks from timm: by name, which downloads them once, or from a file of weights."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import timm
import torchvision
from torch import nn

from imaging.errors import InputError

RESNET, VGG16, INCEPTION = "resnet18.a1_in1k", "vgg16.tv_in1k", "inception_v3.tv_in1k"
UNTRAINED = "untrained"
IMAGENET_MEAN, IMAGENET_STD = 0.45, 0.226


def load_network(source: str, usual: str, option: str) -> nn.Module:
    """The network that `source` names, or else the `usual` one: untrained, or with the weights in that file."""
    with _loading(source, usual, option):
        if source == UNTRAINED:
            return timm.create_model(usual)
        if Path(source).is_file():
            return timm.create_model(usual, pretrained=True, pretrained_cfg_overlay={"file": source})
        return timm.create_model(source, pretrained=True)


def load_resnet(source: str) -> nn.Module:
    resnet = load_network(source, RESNET, "--backbone")
    if not isinstance(resnet, timm.models.ResNet) or not isinstance(resnet.conv1, nn.Conv2d):
        raise InputError(f'The backbone "{source}" is not a plain ResNet. Try {RESNET} or resnet50.a1_in1k.')
    return resnet


def load_vgg16(source: str, option: str) -> nn.Sequential:
    """Its convolutions alone, which are a tenth of it."""
    layers: nn.Sequential = torchvision.models.vgg.make_layers(torchvision.models.vgg.cfgs["D"])
    if source != UNTRAINED:
        with _loading(source, VGG16, option):
            if Path(source).is_file():
                stored = timm.models.load_state_dict(source)
            else:
                stored = timm.create_model(source, pretrained=True).state_dict()
            layers.load_state_dict({key: stored[f"features.{key}"] for key in layers.state_dict()})
    return layers


@contextmanager
def _loading(source: str, usual: str, option: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # the hub's, the file formats' and timm's own have no common base
        raise InputError(
            f'Cannot load "{source}", as a file of weights or as a name in timm: {error!s:.200}\n'
            f"The first use of a name downloads it from huggingface.co. With no internet, copy model.safetensors of "
            f"timm/{usual} to this machine, and give its path to {option}."
        ) from None

"""The perceptual loss: how far apart two patches lie in a pretrained network's features."""

from torch import Tensor, nn

from models.card import Preset
from models.training.pretrained import IMAGENET_MEAN, IMAGENET_STD, load_resnet, load_vgg16

VGG_LAYERS = 24  # up to its fourth pooling, where the fifth block begins


class Perception(nn.Module):
    def __init__(self, preset: Preset, backbone: str) -> None:
        super().__init__()
        if preset == "paper":
            self.layers = load_vgg16(backbone, "--backbone")[:VGG_LAYERS]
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

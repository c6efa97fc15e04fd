"""A running average of a network's weights, which generalises better than the last step's."""

import torch
from torch import Tensor, nn

RECENT_SHARE = 0.12  # it remembers this much of the run so far, so it suits any budget


class WeightAverage(nn.Module):
    steps: Tensor

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.register_buffer("steps", torch.zeros(()))
        self.means = nn.ParameterList(nn.Parameter(each.clone(), requires_grad=False) for each in _weights(network))

    def update(self, network: nn.Module) -> None:
        torch._foreach_lerp_(list(self.means), _weights(network), 1 / (1 + RECENT_SHARE * float(self.steps)))
        self.steps += 1

    def copy_to(self, network: nn.Module) -> None:
        torch._foreach_copy_(_weights(network), list(self.means))


def _weights(network: nn.Module) -> list[Tensor]:
    """With the statistics of batch norms."""
    return [each.detach() for each in (*network.parameters(), *network.buffers()) if each.is_floating_point()]

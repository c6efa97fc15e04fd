import numpy as np
import torch

from models.training.export import Export
from models.training.loop import CLOSING_S, descend


class Gain(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.gain = torch.nn.Parameter(torch.rand(1))

    def forward(self, x):
        return self.gain * x


class ToyTrainer:
    """Learns to multiply by 3. `on_step` is called before each step."""

    kind, data, limits = "fusion", "random numbers", "None known."

    def __init__(self, on_step=lambda progress: None, network=Gain):
        self.network, self.on_step = network(), on_step
        self.optimizer = torch.optim.Adam(self.network.parameters())
        self.parts = {"network": self.network, "optimizer": self.optimizer}

    def step(self, rng, progress):
        self.on_step(progress)
        x = torch.from_numpy(rng.random(4, np.float32))
        loss = (self.network(x) - 3 * x).square().mean()
        descend(self.optimizer, loss, 0.3 * (1 - progress))
        return {"loss": loss.item()}

    def evaluate(self, rng):
        return {"gain": self.network.gain.item()}

    def closing_s(self, step_s):
        return CLOSING_S

    def export(self, rng):
        return Export(self.network, {"x": rng.random((1, 4), np.float32)})

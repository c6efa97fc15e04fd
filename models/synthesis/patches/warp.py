"""A patch's new geometry: bent, stretched, turned and mirrored, by a map that can be undone exactly."""

import math
from dataclasses import dataclass

import numpy as np

from imaging.pixels import Floats
from models.synthesis.patches.patch import Patch

LEAST_PX = 6  # a defect is not shrunk below this length
QUARTER_TURNS = 0.15  # for lines and textures, which mostly follow the part's grain
SLANTED = 0.2  # the share of lines that are turned far
FINEST_WAVE_PX = 12


@dataclass(frozen=True)
class Warp:
    """Bends in the patch's own axes, then `linear`, then `shift`. Points are rows of x and y."""

    centre: Floats
    axes: Floats
    waves: Floats  # for each axis, rows of amplitude, wave number and phase
    linear: Floats
    shift: Floats

    def forward(self, points: Floats) -> Floats:
        own = (points - self.centre) @ self.axes.T
        own[..., 1] += self._wave(0, own[..., 0])
        own[..., 0] += self._wave(1, own[..., 1])
        return np.asarray(own @ self.linear.T + self.shift, np.float32)

    def backward(self, points: Floats) -> Floats:
        own = (points - self.shift) @ np.linalg.inv(self.linear).T
        own[..., 0] -= self._wave(1, own[..., 1])
        own[..., 1] -= self._wave(0, own[..., 0])
        return np.asarray(own @ self.axes + self.centre, np.float32)

    def heading(self, direction: Floats) -> tuple[int, bool]:
        """The axis that a direction in the patch now runs along, and whether towards its far end."""
        turned = np.linalg.inv(self.linear @ self.axes).T @ direction
        axis = int(np.abs(turned).argmax())
        return axis, bool(turned[axis] > 0)

    def _wave(self, axis: int, along: Floats) -> Floats:
        return np.asarray(sum(size * np.sin(number * along + phase) for size, number, phase in self.waves[axis]))


def spread_for(parts: int) -> float:
    """The greatest factor of size. The fewer parts show a class, the less is known of the sizes that it comes in."""
    return 1.2 + 0.9 / math.sqrt(parts)


def draw_warp(patch: Patch, spread: float, rng: np.random.Generator) -> Warp:
    length, width = patch.extent_px
    size, aspect = spread ** rng.uniform(-1, 1), spread ** rng.uniform(-0.5, 0.5)
    if not patch.outlined:  # perhaps a texture, whose grain has one size
        size, aspect = size**0.6, aspect**0.6
    # A line may be of any length, but its thickness varies little.
    scales = np.array([size * aspect, spread ** rng.uniform(-0.7, 0.3) if patch.line else size / aspect])
    scales *= max(1.0, min(LEAST_PX, length) / (scales * patch.extent_px).max())

    if not patch.outlined:
        angle_deg, bends = rng.uniform(-2, 2), (0.015 * min(length, 2 * width), 0.015 * width)
    elif patch.line:
        slanted = rng.random() < SLANTED
        angle_deg, bends = rng.uniform(-35, 35) if slanted else rng.normal(0, 4), (0.03 * length, 0.0)
    else:
        angle_deg = rng.uniform(-12, 12) * width / length if patch.contacts else rng.uniform(-180, 180)
        bends = 0.1 * width, 0.1 * width
    waves = np.zeros((2, 3, 3))
    for axis, shares in np.ndindex(2, 3):
        wavelength = patch.extent_px[axis] * rng.uniform(1, 2.2) / 2.5**shares
        amplitude = rng.uniform(0, bends[axis]) / 2.5**shares * (wavelength > FINEST_WAVE_PX or not shares)
        waves[axis, shares] = amplitude, 2 * math.pi / max(wavelength, 4), rng.uniform(0, 2 * math.pi)

    cos, sin = math.cos(math.radians(angle_deg)), math.sin(math.radians(angle_deg))
    mirror = np.diag(rng.choice([-1, 1], 2))
    if rng.random() < (QUARTER_TURNS if patch.line or not patch.outlined else 0.5):
        mirror = mirror[::-1]
    linear = mirror @ np.array([[cos, -sin], [sin, cos]]) @ patch.axes.T @ np.diag(scales)
    return Warp(
        patch.points.mean(0), patch.axes, waves.astype(np.float32), linear.astype(np.float32), np.zeros(2, np.float32)
    )

"""A detection network, and what it expects, whatever runs it."""

from collections.abc import Callable
from dataclasses import dataclass

from imaging.pixels import Floats
from models.card import Card
from models.detection.decode import Layout
from models.detection.prepare import Size


@dataclass(frozen=True)
class Network:
    run: Callable[[Floats], Floats]  # (1, channels, height, width), RGB from 0 to 1, to its first output
    labels: tuple[str, ...]
    channels: int = 3
    layout: Layout = "anchors"
    size: Size | None = None  # the only one that it takes; None if it takes any multiple of `stride`
    stride: int = 32
    scale: float = 1.0  # it learned from images resized by this
    fit: Size | None = None  # or, if Ultralytics trained it, from images that were each fitted into this
    min_score: float = 0.25
    voting: bool = True  # off for a user's export, whose boxes are to be those of Ultralytics
    provider: str = "cpu"
    card: Card | None = None
    run_gated: Callable[[Floats, float], Floats] | None = None  # gives one number, sooner, if no score reaches that

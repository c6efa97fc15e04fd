"""What a model file says about itself. The card travels inside the ONNX file, so the two cannot part."""

import hashlib
from typing import Literal

from pydantic import BaseModel, ConfigDict

FORMAT = 1
CARD_KEY = "station.card"
SEAL_KEY = "station.sha256"
SEAL_LENGTH = 64

Kind = Literal["restorer", "fusion", "detector", "classifier", "generator"]
Preset = Literal["small", "paper"]


class Sight(BaseModel):
    """How a defect model looks at an image."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    labels: tuple[str, ...]
    scale: float = 1.0  # an image is resized by this first
    min_score: float = 0.25
    seen: str = ""  # the fingerprints of the images that it trained on


class Card(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    format: int = FORMAT
    kind: Kind
    preset: Preset
    data: str
    command: str
    seed: int
    steps: int
    cpu_minutes: float
    parameters: int
    figures: dict[str, float]  # on samples that training never saw
    limits: str
    inputs: dict[str, tuple[int, ...]]  # shapes that the network takes, for its warm-up
    sight: Sight | None = None


def seal(content: bytes) -> bytes:
    """The content with its last bytes, the value of the last metadata entry, set to the digest of all before them."""
    body = content[:-SEAL_LENGTH]
    return body + hashlib.sha256(body).hexdigest().encode()

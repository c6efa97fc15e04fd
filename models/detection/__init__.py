"""Detectors that draw boxes, on ONNX Runtime alone: our own exports, and those of Ultralytics."""

from models.detection.detector import Detector
from models.detection.network import Network
from models.detection.tiles import Tiling

__all__ = ["Detector", "Network", "Tiling"]

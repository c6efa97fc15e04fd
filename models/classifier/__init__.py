"""The patch classifier: which 64 px patches hold a defect, as a heat map. Running it needs ONNX Runtime alone."""

from models.classifier.classifier import PatchClassifier
from models.classifier.heat import HeatMap

__all__ = ["HeatMap", "PatchClassifier"]

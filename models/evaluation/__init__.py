"""Judging a defect model: by its boxes, and by the parts that it would pass and reject."""

from models.evaluation.precision import Precision, average_precision
from models.evaluation.thresholds import choose_threshold

__all__ = ["Precision", "average_precision", "choose_threshold"]

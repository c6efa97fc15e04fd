"""Judging a defect model: by its boxes, and by the parts that it would pass and reject."""

from models.evaluation.finding import LEAST_SCORE, find_all
from models.evaluation.precision import Precision, average_precision
from models.evaluation.thresholds import choose_threshold

__all__ = ["LEAST_SCORE", "Precision", "average_precision", "choose_threshold", "find_all"]

"""Labelled data sets as users have them."""

from models.datasets.digests import fingerprint
from models.datasets.load import load_dataset
from models.datasets.sample import Dataset, Mark, Sample, Split

__all__ = ["Dataset", "Mark", "Sample", "Split", "fingerprint", "load_dataset"]

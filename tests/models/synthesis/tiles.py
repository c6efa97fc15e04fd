"""Small grey tiles in several exposures, with a dark pit in their left half or a chip in their top edge."""

from pathlib import Path

import cv2
import numpy as np

from models.datasets import Mark, Sample
from models.datasets.writer import DatasetWriter
from models.synthesis.marks import mark_of

WIDTH, HEIGHT = 128, 96
DARKER = 0.5


def tile(rng, kind="", level=150.0):
    mask = np.zeros((HEIGHT, WIDTH), np.uint8)
    if kind == "pit":
        cv2.ellipse(mask, (int(rng.integers(22, 36)), int(rng.integers(30, 70))), (7, 5), 30, 0, 360, 1, -1)
    elif kind == "chip":
        cv2.ellipse(mask, (int(rng.integers(50, 100)), 0), (13, 12), 0, 0, 360, 1, -1)
    elif kind == "crack":
        cv2.ellipse(mask, (0, 0), (50, 44), 0, 0, 90, 1, 2)
    image = level * rng.normal(1, 0.015, mask.shape) * np.where(mask, DARKER, 1)
    return image.round().astype(np.uint8), (mark_of(kind, mask > 0),) if kind else ()


def tiles(folder, kinds=("pit", "chip", "", ""), parts=20, seed=0, convert=None, boxes=False):
    """Two exposures of each part."""
    writer, rng = DatasetWriter(folder), np.random.default_rng(seed)
    for part in range(parts):
        for level in (60, 180):
            image, marks = tile(rng, kinds[part % len(kinds)], level)
            marks = tuple(Mark(mark.label, mark.box) for mark in marks) if boxes else marks
            sample = Sample(Path(f"{seed}-{part}-{level}.png"), (WIDTH, HEIGHT), marks, f"p{seed}-{part}", "train")
            writer.add(sample, convert(image) if convert else image)
    writer.finish()
    return folder

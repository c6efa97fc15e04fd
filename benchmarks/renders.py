"""A patch classifier that has seen only renders, on real scratches and cracks, beside the paper's figures.

Run with `python -m benchmarks.renders DATA_DIR [MODEL.onnx]`. The folder holds any of NEU-DET as neu_det, KolektorSDD
as kolektor_sdd and the Magnetic Tile set as magnetic_tile. The model is by default the shipped one, at its own
threshold. Nothing is fitted to these images, so all of them count.
"""

import sys
from pathlib import Path

import cv2

from models.classifier import PatchClassifier
from models.classifier.counting import PatchCounts
from models.classifier.examples import photographed
from models.datasets import load_dataset

CLASSES = {"neu_det": "scratches", "kolektor_sdd": "defect", "magnetic_tile": "Crack"}
SCALES = 1.0, 0.5
PAPER = PatchCounts(defective=2165, found=1704, good=1804, false_alarms=35)


def show(name: str, scale: str, counts: PatchCounts) -> None:
    """Precision depends on how rare defects are, so it is also given for the paper's mix of patches."""
    recall, alarms = counts.recall or 0, counts.false_alarms / max(counts.good, 1)
    as_mixed = recall * PAPER.defective / max(recall * PAPER.defective + alarms * PAPER.good, 1e-9)
    shares = "".join(f"{share:14.1%}" for share in (recall, counts.precision or 0, alarms, as_mixed))
    print(f"{name:26}{scale:>6}{counts.defective:11}{counts.good:7}{shares}", flush=True)


def main(data: Path, model: Path | None) -> None:
    if not (present := {name: label for name, label in CLASSES.items() if (data / name).is_dir()}):
        sys.exit(f"{data} holds none of the folders {', '.join(CLASSES)}.")
    classifier = PatchClassifier.load(model, "cpu", scale=1)
    titles = "".join(f"{title:>14}" for title in ("recall", "precision", "false alarms", "paper's mix"))
    print(f"{'':26}{'scale':>6}{'defective':>11}{'good':>7}{titles}")
    show("the paper", "", PAPER)
    for name, label in present.items():
        dataset = load_dataset([data / name])
        samples = [sample for sample in dataset.samples if all(mark.label == label for mark in sample.marks)]
        for scale in SCALES:
            counts = PatchCounts()
            for sample in samples:
                example = photographed(sample, dataset.labels, scale, 1)
                counts.add(example.truth, classifier.heat_map(example.image).heat >= classifier.min_score)
            show(f"{name}, {label}", f"{scale:g}", counts)


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    cv2.setNumThreads(1)
    main(Path(sys.argv[1]), Path(sys.argv[2]) if sys.argv[2:] else None)

"""Loading data sets, and average precision beside faster-coco-eval.

python -m benchmarks.datasets load FOLDER...
python -m benchmarks.datasets precision
"""

import argparse
import time
from collections.abc import Callable
from contextlib import redirect_stdout
from pathlib import Path

import numpy as np

from benchmarks.timing import elapsed_ms
from models.datasets import Mark, Sample, load_dataset
from models.defects import Defect, Extent
from models.evaluation import average_precision

LABELS = tuple("abcdef")


def load(folders: list[Path]) -> None:
    for folder in folders:
        began_s = time.perf_counter()
        images = len(load_dataset([folder]).samples)
        print(f"{folder.name}: {images} images in {time.perf_counter() - began_s:.2f} s")


def precision_beside_peer(images: int, seed: int = 0) -> tuple[Callable[[], float], Callable[[], float]]:
    """Our way to AP50-95, and faster-coco-eval's, on three defects and 100 detections an image."""
    from faster_coco_eval import COCO, COCOeval_faster

    rng = np.random.default_rng(seed)
    samples, found = [], []
    for number in range(images):
        boxes, kinds = rng.uniform(20, 100, (100, 4)), rng.choice(LABELS, 100).tolist()
        marks = (Mark(kinds[n], Extent(*(boxes[n] + rng.normal(0, 4, 4)).tolist())) for n in range(3))
        scores = np.sort(rng.random(100) ** 8)[::-1].tolist()
        samples.append(Sample(Path(), (200, 200), tuple(marks), str(number), "val"))
        found.append([Defect(kinds[n], scores[n], Extent(*boxes[n].tolist())) for n in range(100)])

    def entries(groups):
        flat = ((image, one) for image, group in enumerate(groups) for one in group)
        return [
            {"id": number, "image_id": image, "category_id": LABELS.index(one.label), "bbox": list(one.box)}
            | {"area": one.box.width * one.box.height, "iscrowd": 0, "score": getattr(one, "score", 1)}
            for number, (image, one) in enumerate(flat, 1)
        ]

    content = {
        "images": [{"id": number} for number in range(images)],
        "categories": [{"id": number, "name": label} for number, label in enumerate(LABELS)],
        "annotations": entries(sample.marks for sample in samples),
    }
    results = entries(found)

    def peer() -> float:
        with redirect_stdout(None):
            truth = COCO(content)
            (evaluation := COCOeval_faster(truth, truth.loadRes(results), "bbox")).run()
        return evaluation.stats[0]

    return lambda: average_precision(LABELS, samples, found).map50_95, peer


def precision(images: int) -> None:
    ours, peer = precision_beside_peer(images)
    times = f"{elapsed_ms(ours) / 1e3:.3f} s, faster-coco-eval {elapsed_ms(peer) / 1e3:.3f} s"
    print(f"{images} images: {times}; AP50-95 {ours():.6f} and {peer():.6f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["load", "precision"])
    parser.add_argument("folders", nargs="*", type=Path)
    arguments = parser.parse_args()
    if arguments.what == "load":
        load(arguments.folders)
    else:
        for count in (130, 2000):
            precision(count)

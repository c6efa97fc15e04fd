"""The search for near-duplicates in a data set: its time, and how many of the planted copies it finds.

python -m benchmarks.look_alikes [--images 100000] [--load]
"""

import argparse
import resource
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np

from models.datasets import load_dataset
from models.datasets.nearest import pack
from models.datasets.similar import COARSE_PX, MIN_COARSE, candidates

COPIES = 0.01
# For each kind of set: its products, and the share of an image's signs that are its own and not its product's.
KINDS = {"unrelated": (1, 1.0), "one fixture": (1, 0.15), "50 fixtures": (50, 0.15)}


def planted(images: int, products: int, own: float, seed: int = 0) -> tuple[np.ndarray, set[tuple[int, int]]]:
    """Packed looks, and the pairs that are copies. Those differ by up to what still counts as a copy."""
    rng = np.random.default_rng(seed)

    def changed(signs, share):
        return np.where(rng.random(len(signs)) < share / 2, -signs, signs)

    usual = rng.choice(np.array([-1, 1], np.float32), (products, COARSE_PX**2))
    looks, pairs = [], set()
    while len(looks) < images:
        looks.append(pack(signs := changed(usual[rng.integers(products)], own)))
        if rng.random() < COPIES:
            pairs.add((len(looks) - 1, len(looks)))
            looks.append(pack(changed(signs, rng.uniform(0, 0.8 * min(1 - MIN_COARSE, own / 2)))))
    return np.array(looks), pairs


def search(images: int) -> None:
    for kind, (products, own) in KINDS.items():
        looks, copies = planted(images, products, own)
        began_s = time.process_time()
        found = set(candidates(looks))
        spent_s = time.process_time() - began_s
        print(f"{kind}: {spent_s:.1f} s, {len(found & copies)} of {len(copies)} copies, {len(found - copies)} others")


def load(images: int) -> None:
    """Small images, so that decoding does not hide the rest."""
    rng = np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as folder:
        for number in range(images):
            path = Path(folder, f"n{number}.jpg")
            cv2.imencode(".jpg", rng.integers(0, 256, (64, 64), np.uint8))[1].tofile(path)
            path.with_suffix(".txt").write_text("0 0.5 0.5 0.2 0.2\n")
        began_s, began_cpu_s = time.perf_counter(), time.process_time()
        loaded = len(load_dataset([Path(folder)]).samples)
        spent = f"{time.perf_counter() - began_s:.1f} s ({time.process_time() - began_cpu_s:.1f} s of CPU)"
        print(f"{loaded} images loaded in {spent}, {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MB")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--images", type=int, default=100_000)
    parser.add_argument("--load", action="store_true", help="Write so many files, and load them as a data set.")
    arguments = parser.parse_args()
    (load if arguments.load else search)(arguments.images)

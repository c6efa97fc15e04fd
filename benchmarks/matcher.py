"""The matcher beside OpenCV's matchTemplate, on simulated 20 MP frames, and its hit rate on photographs.

Run with `python -m benchmarks.matcher [--photos DIR]`, on Linux.
"""

import argparse
import math
import os
import statistics
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np

from benchmarks.timing import median_ms
from drivers.sim.cell import feeding_cell
from imaging.errors import InputError
from imaging.files import IMAGE_SUFFIXES, read_image
from imaging.geometry import Pose
from imaging.pixels import Image
from recipes.folder import load_recipe
from station import Template
from station.demo.lcm import reference_part, write_recipe

CORES = os.sched_getaffinity(0)


def pinned_ms(call: Callable[[], object], cores: set[int], repeats: int = 7) -> float:
    os.sched_setaffinity(0, cores)
    cv2.setNumThreads(len(cores))
    try:
        return median_ms(call, repeats)
    finally:
        os.sched_setaffinity(0, CORES)


def turned(image: Image, centre: tuple[float, float], pose: Pose, size: tuple[int, int]) -> Image:
    warp = cv2.getRotationMatrix2D(centre, pose.angle_deg, 1)
    warp[:, 2] += pose.x - centre[0], pose.y - centre[1]
    return cv2.warpAffine(image, warp, size, flags=cv2.INTER_LANCZOS4, borderMode=cv2.BORDER_REPLICATE)


def speed() -> None:
    cell, rng, one_core = feeding_cell(seed=1), np.random.default_rng(1), {min(CORES)}
    with TemporaryDirectory() as folder:
        write_recipe(Path(folder), cell)
        files = load_recipe(Path(folder))
    other = replace(cell, part=replace(reference_part(cell), seed=5)).photograph()  # its own noise
    print(f"template, method, range: teach ms | find ms on 1 and {len(CORES)} cores | matchTemplate ms | rms px, deg")
    for level in files.recipe.locating.levels:
        picture = files.reference[level.box.slices]
        baseline_ms = pinned_ms(lambda p=picture: cv2.matchTemplate(other, p, cv2.TM_CCOEFF_NORMED), one_core, 3)
        for method, reach in (("intensity", 0), ("intensity", 15), ("intensity", 180), ("gradient", 180)):
            start = time.perf_counter()
            template = Template.teach(picture, angle_range=(-reach, reach), method=method)
            teach_ms, rows = 1e3 * (time.perf_counter() - start), []
            for _ in range(5):
                pose = Pose(*rng.uniform((2400, 1600), (3000, 2000)), rng.uniform(-reach, reach))
                scene = turned(other, level.box.centre, pose, files.size)
                (match,) = template.find(scene)
                times = (pinned_ms(lambda t=template, s=scene: t.find(s), cores) for cores in (one_core, CORES))
                turn = math.remainder(match.angle - pose.angle_deg, 360)
                rows.append((*times, math.dist((match.x, match.y), (pose.x, pose.y)) ** 2, turn**2))
            one, all_cores, px, deg = np.mean(rows, axis=0)
            print(
                f"{level.name} {level.box.width} x {level.box.height}, {method}, ±{reach}: {teach_ms:.0f} | "
                f"{one:.2f} {all_cores:.2f} | {baseline_ms:.0f} | {px**0.5:.3f} {deg**0.5:.3f}"
            )


def hit_rate(folder: Path, count: int = 300) -> None:
    """Crops of 24 to 256 px cut at random, good templates or not, and sought at any angle under noise."""
    paths = sorted(path for path in folder.rglob("*") if path.suffix.lower() in IMAGE_SUFFIXES)
    rng, outcomes, times, errors = np.random.default_rng(1), Counter[str](), [], []
    while outcomes.total() < count:
        image = read_image(paths[rng.integers(len(paths))])
        width, height = (int(min(24 * 2 ** rng.uniform(0, 3.4), side * 0.6)) for side in image.shape[::-1])
        x, y = rng.integers(image.shape[1] - width), rng.integers(image.shape[0] - height)
        picture, side = image[y : y + height, x : x + width], round(math.hypot(*image.shape))
        try:
            template = Template.teach(picture)
        except InputError:
            continue
        pose = Pose(*(side / 2 + rng.uniform(-20, 20, 2)), rng.uniform(-180, 180))
        scene = turned(image, (x + (width - 1) / 2, y + (height - 1) / 2), pose, (side, side))
        scene = np.clip(scene + rng.normal(0, 3, scene.shape), 0, 255).astype(np.uint8)
        if (true_score := template.score(scene, pose)) < 0.8:  # too faint for this noise
            continue
        times.append(pinned_ms(lambda t=template, s=scene: t.find(s), {min(CORES)}, 1))
        matches = template.find(scene)
        if matches and (error := math.dist((matches[0].x, matches[0].y), (pose.x, pose.y))) < 1.5:
            outcomes["at the truth"] += 1
            errors.append(error)
        else:
            outcomes["as good, elsewhere" if matches and matches[0].score > true_score - 0.01 else "missed"] += 1
    print(dict(outcomes), f"median error {statistics.median(errors):.3f} px")
    print("find ms on one core: median {:.1f}, p90 {:.0f}, worst {:.0f}".format(*np.percentile(times, (50, 90, 100))))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--photos", type=Path, help="a folder of 8-bit photographs")
    photos = parser.parse_args().photos
    Template.teach(np.eye(16, dtype=np.uint8) * 255).find(np.eye(32, dtype=np.uint8))  # load the kernels
    hit_rate(photos) if photos else speed()

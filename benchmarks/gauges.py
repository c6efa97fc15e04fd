"""Repeatability, bias and time of the gauges, on exact edges at random places and angles under sensor noise.

python -m benchmarks.gauges
"""

import argparse
import time

import numpy as np

from imaging.badlight import expose
from imaging.geometry import Pose
from recipes.gauges import Gauge
from station.pipeline.inspection.calipers import Scanner
from station.pipeline.inspection.gauges import read_gauge
from station.pipeline.inspection.ruler import PIXELS

SIDE_PX, MIDDLE = 280, 139.5
WEDGE = np.radians(30)
# Each gauge, its true value, and how far a point (u, v) from the middle lies inside the bright shape.
CASES = {
    "width": ({"box": [90, 120, 100, 40]}, 60.3, lambda u, v: 30.15 - abs(u)),
    "distance": (
        {"box": [40, 120, 40, 40], "to": {"box": [200, 120, 40, 40]}},
        160.7,
        lambda u, v: 80.35 - abs(u),
    ),
    "diameter": ({"box": [90, 90, 100, 100]}, 101.4, lambda u, v: 50.7 - np.hypot(u, v)),
    "angle": (
        {"box": [40, 100, 40, 80], "to": {"box": [163, 75, 40, 80], "angle_deg": 28}},
        30.0,
        lambda u, v: np.minimum(u + 80, 50 - u * np.cos(WEDGE) + v * np.sin(WEDGE)),
    ),
}


def errors(kind, blur_px=1.0, contrast=120.0, count=200, seed=0):
    """What the gauge reads too much, and its times in ms. The part moves, and is placed a pixel or so wrongly."""
    keys, truth, inside = CASES[kind]
    gauge, rng = Gauge(name=kind, kind=kind, unit="px", **keys), np.random.default_rng(seed)
    x, y = np.meshgrid(*[np.arange(SIDE_PX, dtype=np.float32)] * 2)
    misses, times = [], []
    for _ in range(count):
        pose = Pose(*(MIDDLE + rng.uniform(-5, 5, 2)), rng.uniform(-180, 180) * rng.integers(2))
        # This tanh is within 2% of a Gaussian edge.
        light = 60 + contrast * (0.5 + 0.5 * np.tanh(0.85 * inside(*pose.to_local(x, y)) / blur_px))
        placement = pose.moved(*rng.uniform(-1, 1, 2), rng.uniform(-0.3, 0.3)).moved(-MIDDLE, -MIDDLE)
        scanner, began = Scanner(expose(light.astype(np.float32), rng), 255, placement, PIXELS), time.perf_counter()
        value = read_gauge(gauge, scanner).value
        times.append(1e3 * (time.perf_counter() - began))
        misses.append(np.nan if value is None else value - truth)
    return np.array(misses), np.array(times)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=200)
    count = parser.parse_args().count
    print("gauge     blur_px  contrast  found   sigma    bias   worst     ms   (px, or degrees for the angle)")
    for kind in CASES:
        for blur_px, contrast in ((0.6, 120), (1.0, 120), (2.5, 120), (1.0, 40)):
            misses, times = errors(kind, blur_px, contrast, count)
            figures = np.nanstd(misses), np.nanmean(misses), np.nanmax(abs(misses))
            row = "".join(f"{figure:8.3f}" for figure in figures)
            print(f"{kind:9} {blur_px:7.1f} {contrast:9} {np.isfinite(misses).sum():6}{row}{np.median(times):7.2f}")


if __name__ == "__main__":
    main()

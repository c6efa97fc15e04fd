"""Exposure fusion beside OpenCV's Mertens: `python -m benchmarks.fusion [PAIRS]`.

PAIRS holds a folder of exposures for each scene, such as MEFB's `input`. Without it, only time and memory
are measured. Peak memory is read as Linux reports it.
"""

import sys
import tempfile
from functools import partial
from pathlib import Path
from typing import Annotated

import cv2
import numpy as np
import typer

from benchmarks.timing import STATION, elapsed_ms, run_command
from imaging.files import read_image, write_image
from imaging.quality import mef_ssim
from models.fusion import Fuser
from models.fusion.alignment import align
from models.fusion.scenes import simulated_bracket
from models.runtime import SHIPPED

ELANET = SHIPPED / "fusion.onnx"
FRAME = (5472, 3648)
MERTENS = """
import sys, cv2
exposures = [cv2.imread(name, cv2.IMREAD_ANYCOLOR) for name in sys.argv[1:-2]]
fused = cv2.createMergeMertens(1, 0, 1).process(exposures)
cv2.imwrite(sys.argv[-1], cv2.convertScaleAbs(fused.clip(0, out=fused), alpha=255))
"""


def mertens(exposures):
    return np.clip(255 * cv2.createMergeMertens(1, 0, 1).process(exposures) + 0.5, 0, 255).astype(np.uint8)


def quality(folder, methods):
    scenes = [sorted(scene.iterdir()) for scene in sorted(folder.iterdir()) if scene.is_dir()]
    print(f"MEF-SSIM on {len(scenes)} scenes, against the files as given | against the aligned exposures")
    for colour in (False, True):
        given = [[read_image(path, colour=colour) for path in scene] for scene in scenes]
        aligned = [[each.image for each in align(images, paths)] for images, paths in zip(given, scenes, strict=True)]
        for name, fuse in methods.items():
            fused = list(map(fuse, aligned))
            # Mertens does no aligning, so the first figure is for the files as they are.
            as_given = list(map(mef_ssim, given, map(fuse, given) if fuse is mertens else fused))
            as_aligned = list(map(mef_ssim, aligned, fused))
            print(
                f"  {'colour' if colour else 'grey':6} {name:8} mean {np.mean(as_given):.4f} worst {min(as_given):.4f}"
                f" | mean {np.mean(as_aligned):.4f} worst {min(as_aligned):.4f}"
            )


def pair(size, colour=False):
    rng = np.random.default_rng(1)
    dark, _, bright = (cv2.resize(each, size, interpolation=cv2.INTER_CUBIC) for each in simulated_bracket(rng))
    noisy = [cv2.add(each, rng.integers(0, 4, each.shape, np.uint8)) for each in (dark, bright)]
    return [cv2.applyColorMap(each, cv2.COLORMAP_PINK) for each in noisy] if colour else noisy


def crops(methods):
    print("Two grey exposures in memory, best of 5")
    for size in ((200, 200), (1280, 1024), FRAME):
        exposures = pair(size)
        ms = {name: min(elapsed_ms(partial(fuse, exposures)) for _ in range(5)) for name, fuse in methods.items()}
        print(f"  {size[0]} x {size[1]}: " + ", ".join(f"{name} {each:.1f} ms" for name, each in ms.items()))


def commands(model):
    print("The whole command on two 20 MP files, best of 3")
    fuse = [STATION, "fuse"]
    programs = {"mertens": [sys.executable, "-c", MERTENS], "station": fuse, "elanet": [*fuse, "--model", model]}
    with tempfile.TemporaryDirectory() as folder:
        for colour, suffix in ((False, "png"), (False, "bmp"), (True, "png"), (True, "jpg")):
            *paths, out = (Path(folder, f"{name}.{suffix}") for name in ("dark", "bright", "fused"))
            for path, image in zip(paths, pair(FRAME, colour), strict=True):
                write_image(path, image)
            results = {
                name: min(run_command(*each, *paths, "--out", out) for _ in range(3)) for name, each in programs.items()
            }
            figures = "; ".join(f"{name} {cost}" for name, cost in results.items())
            print(f"  {'colour' if colour else 'grey'} {suffix}: {figures}", flush=True)


def main(pairs: Annotated[Path | None, typer.Argument()] = None, model: Path = ELANET, timed: bool = True):
    methods = {"mertens": mertens, "station": Fuser.load().fuse, "elanet": Fuser.load(model).fuse}
    if pairs:
        quality(pairs, methods)
    if timed:
        crops(methods)
        commands(model)


if __name__ == "__main__":
    typer.run(main)

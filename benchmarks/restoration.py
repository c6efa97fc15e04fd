"""The restorer on frames of the simulated cell that it has never seen: `python -m benchmarks.restoration`.

Each damaged crop is compared with a second, well-lit frame of the same part, so no noise is shared. The
simulated parts are all alike; in the row "varied" they also differ from the reference in tone, size and marks.
"""

from collections import defaultdict
from dataclasses import replace
from itertools import product
from pathlib import Path

import cv2
import numpy as np
import typer

from benchmarks.timing import median_ms
from drivers.sim import artwork
from drivers.sim.cell import SimCell
from drivers.sim.optics import Placement
from drivers.sim.part import Part, centred, random_part
from imaging.files import write_image
from imaging.geometry import Box, Pose
from imaging.quality import psnr_db, ssim
from models.restoration import REGION, Restorer, context_scale, cut_context
from models.restoration.pairs import DAMAGES, VIEW_PX, Feature, make_pair

PAPER = "29.14 dB, SSIM 0.84"


def fingers(cell, part):
    """An upright view of the part's gold fingers, from a new frame."""
    u0, v0, u1, v1 = artwork.TIP
    scale = context_scale(Box(0, 0, *(round(mm / cell.optics.mm_per_px) for mm in (u1 - u0, v1 - v0))))
    middle = part.pick.moved((u0 + u1) / 2 - artwork.PICK_MM[0], 0)
    (x, y), (ahead_x, ahead_y) = cell.optics.project([middle[:2], middle.moved(1, 0)[:2]], 0)
    pose = Pose(x, y, np.degrees(np.arctan2(y - ahead_y, ahead_x - x)), scale)
    return cut_context(replace(cell, part=part).photograph(), pose, VIEW_PX)


def rivals(restorer, pair):
    laid = pair.reference.laid_over(pair.damaged / np.float32(255))
    return {
        "damaged": pair.damaged,
        "equalised": cv2.createCLAHE().apply(pair.damaged),
        "reference": cv2.convertScaleAbs(laid, alpha=255),
        "restored": restorer.restore(pair.damaged, pair.reference),
    }


def main(model: Path | None = None, parts: int = 100, seed: int = 1, picture: Path | None = None):
    restorer, cell, rng = Restorer.load(model), SimCell(), np.random.default_rng(seed)
    reference = Feature(fingers(cell, Part(centred(Placement()))), ())
    scores, sheet = defaultdict(lambda: defaultdict(list)), {}
    for _ in range(parts):
        part = random_part(cell.optics, rng)
        twins = [replace(reference, parts=(fingers(cell, part),)) for _ in range(2)]
        for damage, vary in product(DAMAGES, (False, True)):
            same = int(rng.integers(2**32))
            pair, twin = (make_pair(each, damage, np.random.default_rng(same), vary=vary) for each in twins)
            images = {name: image[REGION] for name, image in rivals(restorer, pair).items()}
            sheet[damage] = np.vstack([*images.values(), twin.clean[REGION]])
            for name, image in images.items():
                scores["varied" if vary else damage][name].append(
                    (psnr_db(twin.clean[REGION], image), ssim(twin.clean[REGION], image))
                )
    scores["all"] = {name: [each for damage in DAMAGES for each in scores[damage][name]] for name in images}
    scores["varied"] = scores.pop("varied")
    print(f"Mean PSNR and SSIM of the region, {parts} parts. The paper: {PAPER}.")
    print(f"{'':12}" + "".join(f"{name:>16}" for name in images))
    for damage, methods in scores.items():
        print(f"{damage:12}" + "".join("{:10.2f} {:.3f}".format(*np.mean(each, axis=0)) for each in methods.values()))
    print(f"Restored crops under the paper's PSNR: {np.mean(np.array(scores['all']['restored'])[:, 0] < 29.14):.1%}")
    ms = median_ms(lambda: restorer.restore(pair.damaged, pair.reference), 300)
    print(f"One crop on {restorer.provider}: median {ms:.2f} ms")
    if picture:
        write_image(picture, np.hstack(list(sheet.values())))


if __name__ == "__main__":
    typer.run(main)

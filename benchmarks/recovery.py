"""What each step of the recovery ladder adds, and what it costs, on simulated 20 MP frames.

Run with `python -m benchmarks.recovery [PARTS_FOR_EACH_FAULT]`.
"""

import math
import statistics
import sys
from collections import Counter, defaultdict
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from drivers.sim.cell import feeding_cell
from drivers.sim.part import random_part
from imaging.badlight import BadLight
from imaging.clock import Deadline
from recipes.locating import Step
from station.demo.lcm import write_recipe
from station.pipeline.cycle import run_cycle
from station.pipeline.frames import Frame, HeldFrames, Shot
from station.pipeline.job import Job

LADDERS = [(), *((step,) for step in Step), *(tuple(Step)[:count] for count in (2, 3, 4))]
# What it counts as, the bad light, whether the cable is torn, and the lamp's strength.
PARTS = [
    ("good", None, False, 1.0),
    *(("spoiled", light, False, 1.0) for light in BadLight if light is not BadLight.WHITEOUT),
    ("severe", BadLight.OVERLIT, False, 3.0),
    ("severe", BadLight.GLARE, False, 2.5),
    ("severe", BadLight.SHADOW, False, 0.15),
    ("hopeless", BadLight.WHITEOUT, False, 1.0),
    ("hopeless", None, True, 1.0),
    ("hopeless", BadLight.OVERLIT, True, 1.5),
]


def with_steps(job: Job, steps: tuple[Step, ...]) -> Job:
    locate = job.recipe.locating
    locate = locate.model_copy(update={"recovery": locate.recovery.model_copy(update={"steps": steps})})
    return replace(job, recipe=job.recipe.model_copy(update={"locate": locate}))


def main(count: int) -> None:
    cell, rng = feeding_cell(seed=1), np.random.default_rng(1)
    with TemporaryDirectory() as folder:
        write_recipe(Path(folder), cell)
        job = Job.load(Path(folder))
    outcomes: dict[tuple[Step, ...], Counter[str]] = defaultdict(Counter)
    times, errors = defaultdict(list), []
    for kind, bad_light, torn, gain in PARTS * count:
        lit = replace(cell, part=(part := replace(random_part(cell.optics, rng), torn=torn, bad_light=bad_light)))
        frames = HeldFrames({Shot(ev=ev): Frame(lit.photograph(gain * 2.0**ev)) for ev in (0, -2, 2)})
        for steps in LADDERS:
            result = run_cycle(with_steps(job, steps), frames, Deadline.never())
            times[steps, result.pose_source.word if result.pose_source else "refused"].append(result.ms)
            if result.pick is None or result.uncertainty is None:
                continue
            error_px = math.dist((result.pick.x, result.pick.y), cell.view.project(part.pick[:2], 0.0))
            outcomes[steps]["wrong" if kind == "hopeless" or error_px > job.tolerance.px else kind] += 1
            errors += [(error_px, result.uncertainty.px)] * (steps == tuple(Step))
    print("right poses and median ms, of", dict(Counter(kind for kind, *_ in PARTS * count)))
    for steps in LADDERS:
        ms = {kind: round(statistics.median(seen), 1) for (ladder, kind), seen in times.items() if ladder == steps}
        print(
            f"{' + '.join(steps) or 'none':34}",
            {kind: outcomes[steps][kind] for kind in ("good", "spoiled", "severe", "wrong")},
            ms,
        )
    error_px, bound_px = np.transpose(errors)
    print(
        f"whole ladder: rms {np.sqrt(np.mean(error_px**2)):.3f} px, worst {error_px.max():.3f} px; "
        f"the reported uncertainty covers {np.mean(error_px <= bound_px):.1%}"
    )


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 40)

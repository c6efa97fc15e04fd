"""A GAN for each class in turn, and a pool of its patches."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from imaging.clock import SYSTEM_CLOCK
from imaging.errors import InputError
from models.datasets.digests import digest_text, fingerprint
from models.runtime import Model
from models.synthesis.patches.gan.networks import DESIGNS
from models.synthesis.patches.gan.squares import Squares
from models.synthesis.patches.gan.trainer import PatchTrainer
from models.synthesis.patches.patch import Patch
from models.training.loop import train
from models.training.plan import Plan

POOL = 120
LEAST_S = 1.0


def generate_patches(
    real: Mapping[str, Sequence[Patch]], plan: Plan, backbone: str | None, until_s: float, report: Callable[[str], None]
) -> dict[str, list[Patch]]:
    """The classes share the time that is left. Their models lie beside `plan.out`, where a resumed run finds them."""
    folder, design, generated = plan.out.parent, DESIGNS[plan.preset], {}
    if not plan.resume and folder.is_dir() and any(folder.iterdir()):
        raise InputError(f"{folder} holds an unfinished run. Add --resume, or delete it to start afresh.")
    for number, (label, patches) in enumerate(real.items()):
        squares, now_s = Squares(patches, design.side_px), SYSTEM_CLOCK.now_s()
        images = digest_text(fingerprint(source.path for source in squares.sources))
        data = f"{len(patches)} patches of {label!r} ({images})"
        minutes = max((until_s - now_s) / (len(real) - number), LEAST_S) / 60
        own = replace(plan, out=folder / f"{number}.onnx", minutes=minutes, began_s=now_s)
        if not own.out.exists():
            make = partial(PatchTrainer, squares.real, plan.preset, backbone or design.backbone, data)
            train(make, replace(own, resume=own.checkpoint.exists()), report)
        model = Model.load(own.out, "generator", threads=plan.threads or 1)
        if (model.card.data, model.card.preset, model.card.seed) != (data, plan.preset, plan.seed):
            raise InputError(f"{folder} holds a run on other images or options. Repeat those, or delete it.")
        noises = np.random.default_rng([plan.seed, number]).standard_normal((POOL, 1, design.noise), np.float32)
        generated[label] = [patch for noise in noises if (patch := squares.patch(model.run(noise=noise)[0]))]
        usable = f"{len(generated[label])} of {POOL} generated patches are usable"
        report(f"{label!r}: {usable} after {model.card.steps} steps.")
    return generated

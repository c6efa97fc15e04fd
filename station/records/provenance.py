"""Naming exactly what ran: the software, the models and the calibration."""

import hashlib
from contextlib import suppress
from functools import cache
from importlib import metadata
from pathlib import Path

from station.pipeline.job import Job
from station.records.record import Setup

_PACKAGES = ("calibration", "drivers", "imaging", "models", "recipes", "station")
_LIBRARIES = ("station", "numpy", "numba", "opencv-python-headless", "onnxruntime", "onnxruntime-gpu")


@cache
def software() -> dict[str, str]:
    """`source` is a digest of the code, as a version number does not tell two checkouts apart."""
    root, digest = Path(__file__).parents[2], hashlib.sha256()
    for name in sorted(path.relative_to(root).as_posix() for p in _PACKAGES for path in (root / p).rglob("*.py")):
        digest.update((root / name).read_bytes().replace(b"\r\n", b"\n"))
    versions = {"source": digest.hexdigest()[:16]}
    for library in _LIBRARIES:
        with suppress(metadata.PackageNotFoundError):
            versions[library] = metadata.version(library)
    return versions


def describe(job: Job, recipe_digest: str, simulated: bool) -> Setup:
    inspector = job.inspector
    runners = {"restorer": job.restorer, "fusion": job.fuser, "bracket fusion": inspector.fuser if inspector else None}
    models = {
        kind: {"sha256": runner.model.sha256, "provider": runner.model.provider}
        for kind, runner in runners.items()
        if runner and runner.model
    }
    for model in inspector.models if inspector else ():
        models[model.name] = {"sha256": model.sha256, "provider": model.finder.provider}
    return Setup(recipe_digest, job.calibration.to_json() if job.calibration else None, models, software(), simulated)

"""The optional parts of the install, and the one message for a command that lacks one."""

import sys
from importlib.util import find_spec

from imaging.errors import StationError

# For each extra of pyproject.toml that a command can need: a module, and the package that holds it.
EXTRAS = {
    "cluster": {"distributed": "distributed"},
    "pylon": {"pypylon": "pypylon"},
    "train": {
        "onnx": "onnx",
        "onnxscript": "onnxscript",
        "timm": "timm",
        "torch": "torch",
        "torchmetrics": "torchmetrics",
        "torchvision": "torchvision",
        "ultralytics": "ultralytics-opencv-headless",
    },
}


class MissingExtraError(StationError):
    """`problem` is the message without its subject."""

    def __init__(self, job: str, problem: str) -> None:
        super().__init__(job, problem)
        self.problem = problem

    def __str__(self) -> str:
        return " ".join(self.args)


def require(extra: str, job: str, *modules: str) -> None:
    """Raise unless those modules of the extra, or else all of them, are installed. It imports none."""
    if missing := [EXTRAS[extra][module] for module in modules or EXTRAS[extra] if not find_spec(module)]:
        # Packages by their own names are right after any kind of install. An index may hold another "station".
        python = f'"{sys.executable}"' if " " in sys.executable else sys.executable
        raise MissingExtraError(job, f"needs the {extra} extra. Run: {python} -m pip install {' '.join(missing)}")

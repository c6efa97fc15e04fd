"""The project's wheel, in an environment that has its declared dependencies and nothing else."""

import os
import subprocess
import sys
import sysconfig
import tomllib
import venv
import zipfile
from dataclasses import dataclass
from importlib.metadata import distribution
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[2]
PYPROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))
PROJECT = PYPROJECT["project"]
PACKAGES = PYPROJECT["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"]


def applying(lines, extra=""):
    wanted = map(Requirement, lines or ())
    return [each for each in wanted if not each.marker or each.marker.evaluate({"extra": extra})]


def closure(lines):
    """The names of those packages, and of all that they need."""
    seen, waiting = set(), applying(lines)
    while waiting:
        wanted = waiting.pop()
        for extra in ("", *wanted.extras):
            if (key := (canonicalize_name(wanted.name), extra)) not in seen:
                seen.add(key)
                waiting += applying(distribution(wanted.name).requires, extra)
    return {name for name, _ in seen}


@dataclass
class Install:
    folder: Path
    wheel: Path

    def start(self, *words, cwd=None, **variables):
        command = [self.folder / "bin" / "python", "-P", "-c", "from station.cli.main import main; main()", *words]
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        environment = os.environ | {"PYTHONPATH": ""} | variables
        environment.pop("ORT_DISABLE_TELEMETRY", None)  # the station must set it itself
        return subprocess.Popen(command, cwd=cwd or self.folder, env=environment, **streams)

    def run(self, *words, cwd=None):
        with self.start(*words, cwd=cwd) as process:
            out, errors = process.communicate()
        return subprocess.CompletedProcess(words, process.returncode, out, errors)


def install(folder):
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder], cwd=ROOT, check=True)
    (wheel,) = folder.glob("*.whl")
    venv.create(folder, symlinks=True)
    site = Path(sysconfig.get_path("purelib", "venv", {"base": folder}))
    for package in map(distribution, closure(PROJECT["dependencies"])):
        for top in {file.parts[0] for file in package.files} - {"..", "__pycache__"}:
            if not (site / top).exists():
                (site / top).symlink_to(package.locate_file(top))
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(site)
    # numba's cache goes by path. A test holds these sources equal to the wheel's, so spare half a minute of compiling.
    (site / "station/matching/__init__.py").write_text(f"__path__ = [{str(ROOT / 'station/matching')!r}]")
    return Install(folder, wheel)

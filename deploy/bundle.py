"""Make a folder that installs the station on a computer with no internet.

Run it on the system, processor and Python version that the cell has: pip chooses wheels for where it runs.
"""

import argparse
import hashlib
import json
import platform
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

PROJECT = Path(__file__).resolve().parents[1]
TARGET = {"python": sysconfig.get_python_version(), "platform": sysconfig.get_platform()}


def fill(bundle: Path, extras: str) -> None:
    wanted = f"{PROJECT}[{extras}]" if extras else str(PROJECT)
    options = ["--constraint", PROJECT / "constraints.txt", "--prefer-binary", "--wheel-dir", bundle / "wheels"]
    if subprocess.run([sys.executable, "-m", "pip", "wheel", "--quiet", *options, wanted]).returncode:
        sys.exit("pip could not gather the wheels, so no bundle was made.")
    describe(bundle)


def describe(bundle: Path) -> None:
    """Put beside the wheels all else that the cell needs. The digests let pip refuse a damaged copy."""
    pins = "".join(_pinned(wheel) for wheel in sorted((bundle / "wheels").glob("*.whl")))
    (bundle / "requirements.txt").write_text(pins, encoding="utf-8")
    (bundle / "target.json").write_text(json.dumps(TARGET), encoding="utf-8")
    for name in ("deploy/install.py", "README.md", "LICENSE"):
        shutil.copy(PROJECT / name, bundle)
    for name in ("deploy", "docs"):
        shutil.copytree(PROJECT / name, bundle / name, ignore=shutil.ignore_patterns("*.py", "__pycache__", "generate"))


def _pinned(wheel: Path) -> str:
    name, version = wheel.name.split("-")[:2]
    with wheel.open("rb") as file:
        return f"{name}=={version} --hash=sha256:{hashlib.file_digest(file, 'sha256').hexdigest()}\n"


def main() -> None:
    usual = PROJECT / "dist" / f"station-py{TARGET['python']}-{sys.platform}-{platform.machine()}".lower()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--extras", default="", help="such as pylon, or pylon,train")
    parser.add_argument("--out", type=Path, default=usual, help="a new folder (default: %(default)s)")
    options = parser.parse_args()
    if options.out.exists():
        sys.exit(f"{options.out} exists. Delete it, or name another folder with --out.")
    options.out.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=options.out.parent) as draft:
        fill(bundle := Path(draft, "bundle"), options.extras)
        bundle.rename(options.out)
    megabytes = sum(file.stat().st_size for file in options.out.rglob("*")) / 1e6
    print(f"Wrote {options.out}, {megabytes:.0f} MB. Copy it to the cell, and run there: python install.py FOLDER")


if __name__ == "__main__":
    main()

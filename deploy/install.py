"""Install the station from the bundle that this file is in, with no network."""

import argparse
import json
import os
import subprocess
import sys
import sysconfig
from pathlib import Path

BUNDLE = Path(__file__).resolve().parent


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="a new folder such as /opt/station, or an earlier install to update")
    folder = parser.parse_args().folder.absolute()
    if not (BUNDLE / "target.json").exists():
        sys.exit("This is not a bundle. Make one with deploy/bundle.py, and run the install.py in it.")
    target = json.loads((BUNDLE / "target.json").read_text(encoding="utf-8"))
    here = {"python": sysconfig.get_python_version(), "platform": sysconfig.get_platform()}
    if here != target:
        told = "Python {python} on {platform}".format
        sys.exit(
            f"The bundle is for {told(**target)}, and this is {told(**here)}. Use that, or make a bundle for this."
        )
    if folder.exists() and any(folder.iterdir()) and not (folder / "pyvenv.cfg").exists():
        sys.exit(f"{folder} holds other files. Name a new folder.")

    os.umask(0o022)  # the service's user must be able to read it
    programs = folder / ("Scripts" if os.name == "nt" else "bin")
    pip = [programs / "python", "-m", "pip", "--isolated", "--disable-pip-version-check", "install", "--quiet"]
    wheels = ["--no-index", "--find-links", "wheels", "--require-hashes", "--requirement", "requirements.txt"]
    # Forced, since two builds of the station may have one version.
    for command in ([sys.executable, "-m", "venv", folder], [*pip, "--force-reinstall", *wheels]):
        if subprocess.run(command, cwd=BUNDLE).returncode:
            sys.exit("The station was not installed.")
    print(f"Installed. Try: {programs / 'station'} demo")


if __name__ == "__main__":
    main()

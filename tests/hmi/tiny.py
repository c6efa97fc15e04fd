"""`station run` on a folder of tiny images, for tests that need a real station but not the simulated cell."""

import itertools
import shutil
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import tomlkit

from imaging.files import write_image
from station.hmi.users import Users
from tests.hmi.bench import PASSWORD, ROLES, Running
from tests.station.records.lines import part, write_recipe

MARKUP = "<img src=x onerror=alert(1)>{{1+1}}"


@cache
def _users():
    with TemporaryDirectory() as folder:
        for name, role in ROLES.items():
            Users(Path(folder)).add(name, role, PASSWORD, by="station")
        return Users(Path(folder)).path.read_bytes()


def run_tiny(folder, *, users=True, hmi=None, **how):
    """Its camera shows a part, then an empty belt, in turn. Recipe 2 has markup for a name; 3 fuses, and fails."""
    shutil.rmtree(folder / "images", ignore_errors=True)
    write_image(folder / "images" / "1.png", part(3, 2))
    write_image(folder / "images" / "2.png", part(grey=60))
    for number, ev in itertools.product((1, 2), (-2, 2)):
        write_image(folder / "images" / f"{number}@{ev:+}ev.png", part(3, 2) // (2 if ev < 0 else 1))
    write_recipe(folder / "recipes" / "one")
    gauge = {"name": "glow", "kind": "brightness", "box": [60, 40, 50, 50], "min": 0.99}
    write_recipe(
        folder / "recipes" / "three", id=3, views={"main": {"bracket_ev": [-2, 2]}}, inspect={"gauges": [gauge]}
    )
    write_recipe(folder / "recipes" / "two", id=2, name=MARKUP)
    (data := folder / "data").mkdir(exist_ok=True)
    if users:
        (data / "users.json").write_bytes(_users())
    camera = {"top": {"driver": "folder", "path": "images"}}
    wiring = {"format": 1, "data": "data", "cameras": camera, "plc": {"port": 0}, "hmi": {"port": 0, **(hmi or {})}}
    wiring["records"] = {"keep_passes": 0, "sample_every": 0}
    (folder / "station.toml").write_text(tomlkit.dumps(wiring))
    return Running(["run", "--config", folder / "station.toml"], data, **how)

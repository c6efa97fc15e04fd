"""Past a limit, an input is refused at little cost. Below it, the cost grows no faster than the input."""

import json
import os
import subprocess
import sys
import time
import tracemalloc
import zipfile
from functools import partial
from pathlib import Path

import numpy as np
import pytest

from benchmarks.look_alikes import planted
from calibration.table import read_points
from imaging.files import read_image, write_image
from imaging.settings import parse_toml
from models.datasets import load_dataset
from models.datasets.similar import candidates
from recipes.archive import unpack
from recipes.snapshot import RECIPE_ARCHIVE
from tests.inputs.oversized import CASES, POINTS
from tests.models.datasets import sets


@pytest.fixture(scope="module")
def outcomes(tmp_path_factory):
    command = sys.executable, "-m", "tests.inputs.oversized", tmp_path_factory.mktemp("oversized")
    one_heap = os.environ | {"MALLOC_ARENA_MAX": "1"}  # each thread's own would count against the cap
    done = subprocess.run(command, cwd=Path(__file__).parents[2], env=one_heap, capture_output=True, check=False)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


@pytest.mark.parametrize("name", CASES)
def test_an_input_past_a_limit_is_refused_quickly_under_a_memory_cap(outcomes, name):
    message, cpu_s = outcomes[name]
    assert CASES[name][3] in message and len(message) < 5000 and cpu_s < 2


def image(folder, size):
    write_image(folder / "a.png", np.random.default_rng(0).integers(0, 256, (200 * size, 1000), np.uint8))
    return partial(read_image, folder / "a.png")


def settings(folder, size):
    return partial(parse_toml, "".join(f"[views.v{n}]\nlights.a.b = 0.5\n" for n in range(200 * size)), "")


def table(folder, size):
    sets.save(folder / "a.csv", POINTS + "1.5,2,3,4\n" * 100 * size)
    return partial(read_points, folder / "a.csv")


def archive(folder, size):
    with zipfile.ZipFile(folder / "a.zip", "w") as packed:
        packed.writestr("manifest.json", '{"kind": "recipe", "format": 1}')
        for number in range(30 * size):
            packed.writestr(f"new/{number}", "x")
    return partial(unpack, folder / "a.zip", RECIPE_ARCHIVE, folder)


def folder_for_each_part(folder, size):
    for part in range(15 * size):
        write_image(folder / f"p{part}/a.bmp", sets.grain(part))
        sets.yolo(folder / f"p{part}/a.txt", [sets.DENT])
        sets.save(folder / f"p{part}/classes.txt", "dent")
    return partial(load_dataset, [folder])


def coco_file(folder, size):
    sets.photo(folder / "a.png")
    sets.coco(folder / "set.json", {"a.png": [("dent", (n / 1000, 0, 9, 9)) for n in range(200 * size)]})
    return partial(load_dataset, [folder])


def look_alikes(folder, size):
    return partial(candidates, planted(1100 * size, 1, 0.15)[0])


def cost(work):
    """Processor time, which other programs hardly change, and the peak of memory."""
    tracemalloc.start()
    try:
        began_s = time.process_time()
        work()
        return time.process_time() - began_s, tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("job", [image, settings, table, archive, folder_for_each_part, coco_file, look_alikes])
def test_ten_times_the_input_costs_about_ten_times_as_much(tmp_path_factory, job):
    (small_s, small_bytes), (large_s, large_bytes) = (cost(job(tmp_path_factory.mktemp("job"), n)) for n in (1, 10))
    assert large_s < 30 * small_s + 0.3  # the square would be 100 times
    assert large_bytes < 15 * small_bytes + 4e6  # Python's own tables grow in steps

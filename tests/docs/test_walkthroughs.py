"""The README and the tutorial, typed as they stand."""

import re
import shutil
import subprocess

import pytest

from tests.docs.pages import README, ROOT, TUTORIAL, blocks
from tests.docs.photographs import POSES, save_labelled, save_photographs, true_pick
from tests.docs.reader import Reader


def rows(table):
    """By the name of the picture."""
    heading, *lines = (line.split() for line in table.splitlines())
    return {re.search(r"(\w+)\.png", line[0])[1]: dict(zip(heading, line, strict=False)) for line in lines}


def numbers(row, *keys):
    return [float(row[key]) for key in keys]


def test_the_readme(tmp_path):
    save_photographs(tmp_path, "good")
    save_photographs(tmp_path / "photos", "p1")
    save_labelled(tmp_path / "labelled")
    with Reader(tmp_path) as reader:
        reader.follow(README)
    [demo], [matches] = reader.printed("station demo"), reader.printed("python")
    located, inspected = (rows(table)["p1"] for table in reader.printed("station replay"))
    assert len(demo.splitlines()) == 3
    assert numbers(located, "x_px", "y_px", "angle_deg") == pytest.approx(true_pick("p1"), abs=0.2)
    assert inspected["verdict"] in ("pass", "fail")
    assert [float(word) for word in matches.split()] == pytest.approx([620, 700, 25, 1], abs=0.2)


@pytest.mark.skipif(not shutil.which("make"), reason="needs make")
def test_make_demo_runs_what_the_readme_test_runs_for_it():
    plan = subprocess.run(
        ["make", "--dry-run", "--silent", "demo"], cwd=ROOT, capture_output=True, text=True, check=True
    )
    assert plan.stdout.splitlines()[-1].split() == [".venv/bin/station", "demo"]


@pytest.mark.skipif(not shutil.which("mbpoll"), reason="needs mbpoll")
def test_the_tutorial(tmp_path):
    save_photographs(tmp_path / "cell" / "photos", *POSES)
    with Reader(tmp_path) as reader:
        reader.follow(TUTORIAL)
        assert reader.stop() == 0

    [shown] = (rows(block.content) for block in blocks(TUTORIAL) if block.info == "text")
    in_px, in_mm = map(rows, reader.printed("station replay"))
    assert shown["p3"]["verdict"] == in_px["p3"]["verdict"] == "not_located"
    for name in ("good", "p1", "p2"):
        x_px, y_px, angle_deg = truth = true_pick(name)
        for row in (shown[name], in_px[name]):
            assert numbers(row, "x_px", "y_px", "angle_deg") == pytest.approx(truth, abs=0.2)
        on_paper = (x_px - 50) / 10, (1150 - y_px) / 10, angle_deg  # which the page's points were read from
        assert numbers(in_mm[name], "x_mm", "y_mm", "rz_deg") == pytest.approx(on_paper, abs=0.1)

    polled = "".join(reader.printed("mbpoll"))
    registers = {int(address): float(value) for address, value in re.findall(r"\[(\d+)\]:\s+(\S+)", polled)}
    pose = numbers(in_mm["good"], "x_mm", "y_mm", "rz_deg")
    assert [registers[address] for address in (120, 121, 122, 123)] == [1, 1, 0, 1]
    assert [registers[address] for address in (134, 136, 138)] == pytest.approx(pose, abs=0.002)
    assert reader.printed("mbpoll")[-1].split()[:2] == ["2", "pass"]
    assert "pass (direct)" in reader.printed("station record show")[0]

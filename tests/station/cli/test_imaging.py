"""`station optics`, `station measure` and `station sweep`."""

import signal
import tomllib

import pytest

from drivers.sim.cell import plate_cell
from drivers.sim.devices import CellSimulator
from imaging.files import write_image
from recipes.schema import View
from station import sweep
from tests.imaging.test_sharpness import disc
from tests.station.cli.test_detect import rows, run

CAMERA = ["--sensor", "4024x3036", "--pixel-um", 1.85]
WIRING = """format = 1
[cameras.top]
driver = "sim"
exposure_us = {exposure_us}
[lights.dome]
driver = "sim"
[lights."low ring"]
driver = "sim"
[stage]
driver = "sim"
"""


@pytest.mark.parametrize("words", [[], [*CAMERA, "--mm-per-px", 0.017, "--scale", 0.25]])
def test_optics_gives_the_published_figures(words):
    found = rows(
        run("optics", *words, "--f-number", "f/11, f/16", "--f-number", 22, "--depth-mm", 55, "--format", "jsonl")
    )
    assert [round(row["depth_of_field_mm"], 1) for row in found[:2]] == [45.7, 66.5]
    assert [round(row["airy_px"], 2) for row in found] == [7.98, 11.61, 15.96]
    assert [row["recommended"] for row in found] == [False, True, False]
    assert found[2]["relative_snr"] == pytest.approx(0.73, abs=0.005)


def test_a_lens_chosen_for_a_field_gives_that_field():
    chosen = rows(run("optics", *CAMERA, "--field-mm", 130, "--distance-mm", 400, "--format", "jsonl"))[0]
    assert 1 / chosen["focal_mm"] == pytest.approx(1 / 400 + 1 / (400 * chosen["magnification"]))
    given = rows(run("optics", *CAMERA, "--focal-mm", chosen["focal_mm"], "--distance-mm", 400, "--format", "jsonl"))[0]
    assert given == pytest.approx(chosen) and given["field_width_mm"] == pytest.approx(130)
    assert "Diffraction then blurs" in run("optics", *CAMERA, "--field-mm", 50, "--depth-mm", 30).stderr


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (CAMERA, "Give one of"),
        (["--mm-per-px", 0.1], "--pixel-um"),
        (["--focal-mm", 25], "--pixel-um"),
        ([*CAMERA, "--focal-mm", 50, "--distance-mm", 40], "cannot focus"),
        (["--sensor", "12MP"], "two whole numbers"),
        (["--f-number", 0], "from 0.5 to 256"),
        (["--pixel-um", "nan"], "above 0"),
    ],
)
def test_optics_names_mistakes(words, message):
    result = run("optics", *words)
    assert result.exit_code and message in f"{result.exception} {result.stderr}"


def test_measure_tells_files_apart(tmp_path):
    for name, image in {"a": disc(1), "b": disc(4), "c": disc(1, gain=2)}.items():
        write_image(tmp_path / f"{name}.png", image)
    sharp, soft, bright = rows(run("measure", tmp_path, "--format", "jsonl"))
    assert sharp["sharpness"] > soft["sharpness"] and soft["blur_px"] == pytest.approx(4, rel=0.1)
    assert sharp["clipped"] == 0 and bright["clipped"] == pytest.approx(0.35, abs=0.02)
    assert "a.png: The box" in str(run("measure", tmp_path, "--box", "0,0,999,99").exception)


@pytest.fixture
def cell(monkeypatch):
    cell = plate_cell((684, 456), seed=0)
    monkeypatch.setattr(sweep, "still_simulator", lambda: CellSimulator(cell))
    before = signal.getsignal(signal.SIGTERM)
    yield cell
    signal.signal(signal.SIGTERM, before)


def swept(tmp_path, *words, exposure_us=10_000):
    (config := tmp_path / "station.toml").write_text(WIRING.format(exposure_us=exposure_us))
    return run("sweep", "--config", config, *words)


@pytest.mark.parametrize("exposure_us", [4000, 100_000])
def test_sweep_finds_the_brightest_unclipped_exposure_from_either_side(cell, tmp_path, exposure_us):
    words = "--light", "dome=1", "--light", "low ring=0", "--format", "jsonl"
    *trials, best = rows(swept(tmp_path, *words, exposure_us=exposure_us))
    clipping_us = min(row["exposure_us"] for row in trials if row["fault"] == "clipped")
    assert best["clipped"] <= 0.005 and clipping_us / 1.5 < best["exposure_us"] < clipping_us
    assert trials[best["best"] - 1]["clarity"] == best["clarity"]
    assert cell.stage_deg == 0 and not any(cell.light_levels.values())


def test_sweep_tries_every_view_and_prints_lines_that_a_recipe_takes(cell, tmp_path):
    result = swept(tmp_path, "--angles", "-20;40", "--exposures-us", "8000 16000", "--save", tmp_path / "frames")
    assert len(list((tmp_path / "frames").iterdir())) == 2 * 3 * 2 and cell.stage_deg == 40
    view = View.model_validate(tomllib.loads(result.stdout.partition("\n\n")[2])["views"]["main"])
    assert (view.exposure_us, view.lights) == (16000, {"dome": 1, "low ring": 0}) and view.stage_deg in (-20, 40)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--light", "dome=0", "--light", "low ring=0", "--exposures-us", 1000], "No view can be recommended"),
        (["--light", "bar=1"], 'no light "bar"'),
        (["--light", "dome"], "name and levels"),
        (["--light", "dome=50"], "from 0 to 1"),
        (["--angles", "10,9999"], "cannot go to 9999"),
        (["--exposures-us", "2"], "cannot expose"),
        (["--box", "600,0,100,100"], "does not lie inside"),
    ],
)
def test_sweep_names_mistakes_and_leaves_the_cell_dark_and_still(cell, tmp_path, words, message):
    assert message in str(swept(tmp_path, *words).exception)
    assert cell.stage_deg == 0 and not any(cell.light_levels.values())

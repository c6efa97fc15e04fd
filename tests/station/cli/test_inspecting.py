"""From a model and a picture to an inspection, as a user types it."""

import pytest

from imaging.files import read_image, write_image
from recipes.folder import read_recipe
from tests.station.cli.test_recipe import rows, station
from tests.station.pipeline.inspection.plates import CENTRE, HOME, LOCATE, plate, turned, write_model, write_recipe


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    home = tmp_path_factory.mktemp("检测")
    write_image(home / "good.png", plate())
    words = "recipe", "new", home / "plate", home / "good.png", "--model", write_model(home / "my model.onnx")
    assert [row["view"] for row in rows(*words)] == ["main"]
    (home / "my model.onnx").unlink()
    return home / "plate"


def test_a_model_and_a_picture_make_a_recipe_that_replays_any_photos(folder, tmp_path):
    write_image(tmp_path / "1.png", plate(seed=3)[:300])
    write_image(tmp_path / "2.png", plate(spots=[(20, 30, 0)]))
    write_image(tmp_path / "3.png", plate(ev=-7))
    results = rows("replay", folder, tmp_path, "--overlay", tmp_path / "drawn")
    assert [(row["verdict"], row["defect_count"]) for row in results] == [("pass", 0), ("fail", 1), ("error", 0)]
    blue, _, red = read_image(tmp_path / "drawn" / "2.overlay.jpg", colour=True).astype(int).transpose(2, 0, 1)
    assert (red - blue > 80).sum() > 200


def test_stress_passes_harmless_changes_and_no_unusable_image(folder):
    table = {row["damage"]: row for row in rows("recipe", "stress", folder, "--trials", 2)}
    assert table["noise"]["pass"] == 2
    assert [table[damage]["error"] for damage in ("black", "saturated", "blurred", "missing")] == [2] * 4


def test_a_file_that_is_no_model_leaves_nothing_behind(folder, tmp_path):
    done = station("recipe", "new", tmp_path / "new", folder / "reference.png", "--model", folder / "recipe.toml")
    assert done.returncode == 1 and "cannot load" in done.stderr and not (tmp_path / "new").exists()


def test_the_stage_centre_is_written_into_the_recipe(tmp_path):
    folder = write_recipe(tmp_path / "plate", locate=LOCATE, views={"b": {"stage_deg": 90}})
    write_image(tmp_path / "p.png", plate())
    write_image(tmp_path / "p@b.png", plate(turned(HOME, 90)))
    assert station("recipe", "stage", folder, tmp_path).returncode == 0
    assert read_recipe(folder).view("main").stage_centre == pytest.approx(CENTRE, abs=0.1)
    assert [row.get("placing") for row in rows("recipe", "check", folder)] == [None, "located", "turned"]

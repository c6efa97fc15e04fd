import re
import tomllib
from pathlib import Path

import numpy as np
import pytest

from imaging.errors import InputError
from imaging.files import write_image
from recipes.folder import load_recipe, save_recipe
from recipes.schema import Recipe

PAGES = (Path(__file__).parents[2] / "docs" / name for name in ("recipes.md", "inspection.md"))
MANUAL = "".join(page.read_text(encoding="utf-8") for page in PAGES)
TEXT = """\
format = 1
id = 7
name = "液晶"
reference = "images/reference.png"

[locate]
tolerance_px = 3.37

[[locate.levels]]
name = "module"
box = [10, 20, 60, 40]
angle_range = [-180, 180]
"""


def saved(folder, text=TEXT, encoding="utf-8"):
    write_image(folder / "images" / "reference.png", np.zeros((100, 120), np.uint8))
    (folder / "recipe.toml").write_bytes(text.encode(encoding))
    return folder


def test_a_recipe_survives_saving(tmp_path):
    files = load_recipe(saved(tmp_path))
    save_recipe(tmp_path / "copy", files.recipe, files.reference)
    assert load_recipe(tmp_path / "copy" / "recipe.toml").recipe == files.recipe
    assert (files.size, files.pick) == ((120, 100), (39.5, 39.5))


def test_a_recipe_from_notepad_is_the_same(tmp_path):
    text = TEXT.replace("\n", "\r\n").replace('"images/reference.png"', r"'images\reference.png'")
    assert load_recipe(saved(tmp_path, text, "utf-8-sig")).recipe.locate == load_recipe(saved(tmp_path)).recipe.locate


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("angle_range", "angel_range", r'locate.levels\[1\].angel_range: unknown key. Did you mean "angle_range"'),
        ("box =", "Box =", r'Box: unknown key. Did you mean "box"'),
        ("id = 7\n", "", "id: is missing"),
        ("id = 7", "id = true", "id: "),
        ("format = 1", "format = 2", "format: .*newer"),
        ("60, 40]", "160, 40]", r"locate.levels\[1\].box: .* outside the 120 x 100 reference"),
        ("60, 40]", "-60, 40]", "positive width"),
        ("60, 40]", "60]", r"box: .*\[x, y, width, height\]"),
        ("3.37", "3,37", "line 7.*a decimal needs a point"),
        ("3.37", "nan", "tolerance_px"),
        ("3.37", "3.37\ntolerance_mm = 0.1", "not both"),
        ("3.37", "3.37\npick = [500, 5]", "locate.pick: .* outside"),
        ("images/", "pictures/", "reference: Cannot read"),
        ("[locate]", "[views.Main]\n[locate]", 'views: .*"main"'),
    ],
)
def test_a_mistake_names_the_file_the_key_and_the_fix(tmp_path, old, new, message):
    with pytest.raises(InputError, match=f"recipe.toml.*{message}") as caught:
        load_recipe(saved(tmp_path, TEXT.replace(old, new)))
    assert "\n" not in str(caught.value)


def test_another_encoding_is_named(tmp_path):
    with pytest.raises(InputError, match="not UTF-8"):
        load_recipe(saved(tmp_path, encoding="utf-16"))


@pytest.mark.parametrize("whole", [True, False])
def test_a_mask_file_and_ignored_boxes_combine(tmp_path, whole):
    drawn = np.full((100, 120), 250, np.uint8)
    drawn[:, :15] = 20
    write_image(tmp_path / "mask.png", drawn if whole else drawn[20:60, 10:70])
    mask = load_recipe(saved(tmp_path, TEXT + 'mask = "mask.png"\nignore = [[60, 0, 50, 30]]\n')).masks["module"]
    expected = np.ones((40, 60), bool)
    expected[:, :5] = expected[:10, 50:] = False
    assert np.array_equal(mask, expected)


def test_the_manuals_examples_load():
    examples = [Recipe.parse(tomllib.loads(text), "") for text in re.findall("```toml\n(.*?)```", MANUAL, re.S)]
    assert [(len(each.levels_of("main")), bool(each.inspect)) for each in examples] == [
        (3, False),
        (0, True),
        (1, True),
    ]

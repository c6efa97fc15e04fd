import copy
import tomllib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from imaging.errors import InputError
from imaging.geometry import Box
from recipes.schema import Recipe
from station.hmi.editor import edits, outlines, typed
from station.hmi.editor.document import comments, rewritten
from station.hmi.editor.faults import check
from station.hmi.editor.merge import merged

TEXT = """\
# For the left feeder
format = 1
id = 4
name = "bracket"  # as on the drawing
reference = "reference.png"

[views.main]
lights = { dome = 0.8 }

[views.turned]
stage_deg = 60

# The whole part
[[locate.levels]]
name = "part"
box = [10, 10, 200, 100]  # with some background

# The hole
[[locate.levels]]
name = "hole"
box = [50, 40, 30, 30]
min_score = 0.8  # oil lowers it

[[inspect.models]]
file = "model.onnx"
views = ["main", "turned"]
regions = ["face"]

[[inspect.regions]]
name = "face"
box = [20, 20, 100, 60]

[[inspect.rules]]
region = "face"
max_count = 2
"""
DOTTED = """\
format = 1  # first
id = 4
name = "a # b"
reference = "reference.png"
# tight
locate.tolerance_px = 1
locate.levels = [{ name = "part", box = [10, 10, 200, 100] }]
"""
LEVELS = ("locate", "levels")


def edited(edit, text=TEXT):
    table = tomllib.loads(text)
    edit(table)
    text = rewritten(text, table)
    assert tomllib.loads(text) == table
    return text


def test_a_new_value_changes_one_line():
    text = edited(lambda table: edits.set_value(table, (*LEVELS, 1, "min_score"), 0.6))
    assert text == TEXT.replace("0.8  # oil", "0.6  # oil")


def test_a_comment_goes_where_its_level_goes():
    swapped = edited(lambda table: edits.swap(table, (*LEVELS, 0), 1))
    assert swapped.index('# The hole\n[[locate.levels]]\nname = "hole"') < swapped.index("# The whole part\n[[")
    shorter = edited(lambda table: edits.remove(table, (*LEVELS, 0)))
    assert '# The hole\n[[locate.levels]]\nname = "hole"' in shorter and "whole part" not in shorter


EDITS = [
    lambda table: edits.add_level(table, "main", Box(1, 2, 30, 40)),
    lambda table: edits.add_mask(table, "main", Box(55, 45, 5, 5), None),
    lambda table: edits.add_region(table, "main", Box(1, 2, 30, 40)),
    lambda table: edits.add_gauge(table, "main", Box(1, 2, 30, 80), in_mm=False),
    lambda table: edits.add_view(table),
    lambda table: edits.append(table, ("inspect", "rules"), {"max_count": 0}),
    lambda table: edits.swap(table, (*LEVELS, 0), 1),
    lambda table: edits.set_value(table, ("locate", "pick"), [5.0, 6.0]),
    lambda table: edits.set_value(table, ("locate", "recovery", "steps"), []),
    lambda table: edits.set_value(table, ("robot", "workspace", "x_mm"), [0, 100]),
    lambda table: edits.set_value(table, ("views", "main", "lights", "ring"), 0.5),
    lambda table: edits.set_value(table, ("deadline_s",), 2),
    lambda table: edits.set_value(table, (*LEVELS, 0, "name"), '"]\n[x] # \\ 零件'),
]


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.sampled_from([TEXT, TEXT.replace("\n", "\r\n"), DOTTED]), st.lists(st.sampled_from(EDITS), max_size=5))
def test_no_edit_loses_a_comment(text, chosen):
    before = {comment.strip() for comment in comments(text)}
    for edit in chosen:
        text = edited(edit, text)
    assert before <= {comment.strip() for comment in comments(text)}


def test_a_new_name_is_followed_everywhere():
    table = tomllib.loads(TEXT)
    edits.rename_view(table, "turned", "side")
    edits.set_value(table, ("inspect", "regions", 0, "name"), "top")
    inspect = Recipe.parse(table, "it").inspect
    assert (inspect.models[0].views, inspect.models[0].regions, inspect.rules[0].region) == (
        ("main", "side"),
        ("top",),
        "top",
    )
    with pytest.raises(InputError, match="name of its own"):
        edits.rename_view(table, "side", "main")


def test_a_view_whose_last_light_is_cleared_inherits_again():
    table, key = tomllib.loads(TEXT), ("views", "turned", "lights", "ring")
    edits.set_value(table, key, 1)
    edits.set_value(table, key, None)
    assert Recipe.parse(table, "it").view("turned").lights == {"dome": 0.8}


def test_a_new_main_reference_takes_the_taught_pick_with_it():
    table = tomllib.loads(TEXT) | {"robot": {"taught": {"robot": [1, 2, 3], "part": [1, 2, 0], "pick_px": [5, 5]}}}
    edits.set_reference(table, "turned", "side.png")
    assert "taught" in table["robot"]
    edits.set_reference(table, "main", "new.png")
    assert (table["reference"], "robot" in table) == ("new.png", False)


def test_a_mask_goes_on_the_chosen_part_or_else_the_smallest():
    table, box = tomllib.loads(TEXT), Box(55, 45, 5, 5)
    assert edits.add_mask(table, "main", box, None) == (*LEVELS, 1, "ignore", 0)
    assert edits.add_mask(table, "main", box, (*LEVELS, 0)) == (*LEVELS, 0, "ignore", 0)
    with pytest.raises(InputError, match="over part of a level"):
        edits.add_mask(table, "main", Box(900, 900, 5, 5), None)


@pytest.mark.parametrize("kind", ["width", "distance", "angle", "diameter"])
def test_a_gauge_is_sound_as_any_kind_that_needs_no_limit(kind):
    table = tomllib.loads(TEXT)
    key = edits.add_gauge(table, "main", Box(20, 10, 30, 80), in_mm=False)
    for each in ("distance", kind):
        edits.set_value(table, (*key, "kind"), each)
    gauge = Recipe.parse(table, "it").inspect.gauges[0]
    assert (gauge.box, gauge.angle_deg) == ((-5, 35, 80, 30), -90)


def test_a_shape_that_is_put_back_unmoved_changes_nothing():
    table = tomllib.loads(TEXT)
    for edit in EDITS[:4]:
        edit(table)
    edits.set_outline(table, ("inspect", "regions", 0), "polygon")
    before = copy.deepcopy(table)
    shapes = outlines.editable(table, "turned")
    for key, shape in shapes.items():
        outlines.reshape(table, key, shape)
    assert len(shapes) == 7 and table == before


def test_a_fault_has_the_key_of_its_field(tmp_path):
    table = tomllib.loads(TEXT)
    edits.set_value(table, (*LEVELS, 1, "angle_range"), [0, "ten"])
    recipe, [fault] = check(table, tmp_path)
    assert recipe is None and fault.under((*LEVELS, 1, "angle_range")) and "valid number" in fault.problem


def test_a_draft_names_only_its_own_files(tmp_path):
    (folder := tmp_path / "draft").mkdir()
    (tmp_path / "other.png").touch()
    for name in ("../other.png", str(tmp_path / "other.png")):
        recipe, [fault] = check({**tomllib.loads(DOTTED), "reference": name}, folder)
        assert recipe is None and fault.key == "reference"


def test_changes_to_different_things_are_both_kept():
    base, mine, theirs = (tomllib.loads(TEXT) for _ in range(3))
    mine["locate"]["levels"][1]["min_score"], mine["name"] = 0.6, "mine"
    theirs["locate"]["levels"].insert(1, {"name": "rim", "box": [1, 1, 9, 9]})
    theirs["locate"]["levels"][2]["box"], theirs["name"] = [51, 40, 30, 30], "theirs"
    del theirs["inspect"]["rules"]
    both = merged(base, mine, theirs)
    assert [level["name"] for level in both["locate"]["levels"]] == ["part", "rim", "hole"]
    assert both["locate"]["levels"][2] == {"name": "hole", "box": [51, 40, 30, 30], "min_score": 0.6}
    assert both["name"] == "mine" and "rules" not in both["inspect"]


def test_two_new_gauges_of_one_name_are_not_blended():
    base, mine, theirs = (tomllib.loads(TEXT) for _ in range(3))
    edits.add_gauge(mine, "main", Box(1, 2, 80, 30), in_mm=True)
    edits.add_gauge(theirs, "main", Box(9, 9, 30, 80), in_mm=False)
    gauges = merged(base, mine, theirs)["inspect"]["gauges"]
    assert gauges == mine["inspect"]["gauges"] + theirs["inspect"]["gauges"]  # for the schema to ask for another name


@pytest.mark.parametrize(
    ("text", "value"),
    [(" 0,75 ", 0.75), ("\uff10\u3002\uff15", 0.5), ("\u22128°", -8), ("1e3", 1000), ("0,125", 0.125), ("+.5", 0.5)],
)
def test_numbers_as_people_type_them(text, value):
    assert typed.number(text) == value


@pytest.mark.parametrize("text", ["4,000", "nan", "1e999", "1_0", "ten", "1.2.3"])
def test_what_is_not_clearly_a_number_stays_text(text):
    assert typed.number(text) == text


@pytest.mark.parametrize("text", ["-2, 1.5", "-2,1.5", "-2; 1,5", "[-2 1.5]", "-2\uff0c1.5"])
def test_lists_as_people_type_them(text):
    assert typed.number_list(text) == [-2, 1.5]

import json
import os
import shutil
import tomllib
from pathlib import Path

import numpy as np
import pytest

from imaging.errors import InputError
from imaging.files import IMAGE_SUFFIXES, write_image
from station.hmi.editor import edits, publishing
from station.hmi.editor.document import rewritten
from station.hmi.editor.drafts import STATE_FILE, Draft, Drafts, StaleDraftError
from station.hmi.editor.samples import keep_upload
from station.hmi.editor.shelf import Shelf
from station.records.changes import Changes
from station.records.folder import DataFolder
from station.records.revisions import STATION, Revisions, freeze

TEXT = """\
format = 1
id = 1
name = "bracket"  # as on the drawing
reference = "reference.png"

[locate.recovery]
steps = []

[[locate.levels]]
name = "part"
box = [10, 10, 20, 20]
"""
SCORE = ("locate", "levels", 0, "min_score")


@pytest.fixture
def shelf(tmp_path):
    folder = tmp_path / "recipes" / "bracket"
    write_image(folder / "reference.png", np.zeros((50, 50), np.uint8))
    (folder / "recipe.toml").write_text(TEXT, "utf-8-sig", newline="\r")
    with Changes(DataFolder(tmp_path)) as changes:
        yield Shelf(Revisions(changes), Drafts(tmp_path / "drafts"), folder.parent)


def changed(draft, key, value):
    table = tomllib.loads(draft.text)
    edits.set_value(table, key, value)
    return draft.saved(rewritten(draft.text, table))


def publish(shelf, draft):
    return publishing.publish(shelf, publishing.review(shelf, draft), draft.state.owner, "")


def publish_folder(shelf):
    snapshot = freeze(shelf.folder / "bracket")
    shelf.revisions.publish(shelf.revisions.store(snapshot, snapshot.digest()), STATION)


def test_undo_and_redo_outlast_the_process(shelf):
    token = changed(changed(shelf.edit("ann", 1), SCORE, 0.8), SCORE, 0.9).undone().token
    draft = shelf.drafts.get(token)
    assert "min_score = 0.8" in draft.text and "# as on the drawing" in draft.text
    assert "min_score = 0.9" in draft.redone().text
    assert shelf.edit("ann", 1).undone().undone().undone().text == TEXT


def test_a_second_window_cannot_save_over_the_first(shelf):
    draft = shelf.edit("ann", 1)
    changed(draft, SCORE, 0.8)
    with pytest.raises(StaleDraftError):
        changed(draft, ("name",), "other")
    assert shelf.edit("ann", 1).table["name"] == "bracket"


def test_the_station_publishing_its_folder_is_no_conflict(shelf):
    draft = changed(shelf.edit("ann", 1), SCORE, 0.8)
    publish_folder(shelf)
    seen = publishing.review(shelf, draft)
    assert seen.theirs is None and [(each.key, each.old, each.new) for each in seen.mine] == [(SCORE, 0.7, 0.8)]
    assert (publish(shelf, draft).number, shelf.drafts.all()) == (2, [])


def test_a_publication_after_the_review_is_not_overwritten(shelf):
    seen = publishing.review(shelf, changed(shelf.edit("ann", 1), SCORE, 0.8))
    publish(shelf, changed(shelf.edit("bo", 1), SCORE, 0.9))
    with pytest.raises(InputError, match="published again"):
        publishing.publish(shelf, seen, "ann", "")
    assert shelf.revisions.get(1).who == "bo" and shelf.edit("ann", 1).token == seen.draft.token


def test_a_roll_back_counts_as_a_change_and_replacing_it_is_noted(shelf):
    publish_folder(shelf)
    publish(shelf, changed(shelf.edit("bo", 1), SCORE, 0.9))
    draft = changed(shelf.edit("ann", 1), ("name",), "new")
    with pytest.raises(InputError, match="published again"):
        shelf.revisions.roll_back(1, "bo", 1, based_on=1)
    shelf.revisions.roll_back(1, "bo", 1, based_on=2)
    assert [each.key for each in publishing.review(shelf, draft).theirs] == [SCORE]
    assert "In place of revision 1" in publish(shelf, draft).note


def test_keeping_both_takes_a_file_that_changed_under_its_old_name(shelf):
    draft = changed(shelf.edit("ann", 1), SCORE, 0.8)
    write_image(shelf.folder / "bracket" / "reference.png", np.ones((50, 50), np.uint8))
    publish_folder(shelf)
    draft = publishing.keep_both(shelf, publishing.review(shelf, draft))
    seen = publishing.review(shelf, draft)
    assert seen.theirs is None and [each.key for each in seen.mine] == [SCORE]
    assert draft.undone() == draft


def test_new_and_copied_recipes_get_numbers_of_their_own(shelf):
    new, copied = shelf.new("ann", "Recipe"), shelf.copy("bo", shelf.snapshot(1), " 2")
    assert (new.table["id"], copied.table["id"], copied.table["name"]) == (2, 3, "bracket 2")
    assert not publishing.review(shelf, copied).number_taken
    assert publishing.review(shelf, changed(copied, ("id",), 1)).number_taken


def test_an_exported_recipe_comes_back_as_a_draft(shelf, tmp_path):
    shelf.snapshot(1).export(tmp_path / "it.zip")
    seen = publishing.review(shelf, shelf.unpack("ann", tmp_path / "it.zip"))
    assert seen.number_taken and seen.mine == []


def test_a_file_is_kept_for_as_long_as_undo_can_reach_it(shelf, tmp_path):
    draft, names = shelf.edit("ann", 1), []
    for content in (b"one", b"two"):
        (tmp_path / "file").write_bytes(content)
        names.append(draft.keep_file(tmp_path / "file", "../../图 1.PNG"))
        os.utime(draft.folder / names[-1], (0, 0))
        draft = changed(draft, ("reference",), names[-1])
    draft = changed(draft.undone(), SCORE, 0.8)
    assert {path.name for path in draft.folder.glob("*.png")} == {"reference.png", names[0]}


@pytest.mark.parametrize("suffix", IMAGE_SUFFIXES)
def test_any_image_is_kept_to_try_under_a_name_that_every_system_takes(tmp_path, suffix):
    write_image(path := tmp_path / f"upload{suffix}", np.zeros((9, 9, 3) if suffix == ".ppm" else (9, 9), np.uint8))
    kept = keep_upload(tmp_path, path, f"零件 10:30@side{suffix.upper()}")
    assert kept.name == f"零件 10-30@side{suffix.upper()}" and kept.read_bytes() == path.read_bytes()


def test_a_stored_draft_opens_and_a_newer_or_damaged_one_hides_no_other(shelf):
    folder = shutil.copytree(Path(__file__).with_name("draft-1"), shelf.drafts.path / ("0" * 12))
    assert Draft.open(folder).undone().table["name"] == "before"
    own = shelf.new("ann", "Recipe")
    for state, problem in ((json.dumps({"format": 2}), "newer version"), ("{", "damaged")):
        (folder / STATE_FILE).write_text(state)
        with pytest.raises(InputError, match=problem):
            shelf.drafts.get(folder.name)
        assert shelf.drafts.all() == [own]

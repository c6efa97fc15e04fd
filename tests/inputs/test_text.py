"""Typed and saved files, as Windows, macOS and spreadsheets write them."""

import zipfile

import pytest

from imaging.errors import InputError
from recipes.editing import set_keys
from recipes.folder import load_recipe
from recipes.snapshot import Snapshot, import_recipe
from station.cli.numbers import numbers
from tests.models.datasets import sets
from tests.models.datasets.sets import DENT, SCRATCH, labelled, load, marks_of, save
from tests.recipes.test_folder import TEXT, saved

TRUTH = {"a": [DENT], "b": [DENT, SCRATCH], "c": []}
EDITORS = {
    "Notepad": lambda text: "\ufeff" + text.replace("\n", "\r\n") + "\r\n\r\n",
    "old Mac": lambda text: text.replace("\n", "\r"),
    "pasted": lambda text: "\n" + text.replace("\n", " \t\n").rstrip(),
}


def resave(folder, editor):
    for file in (file for file in folder.rglob("*.*") if file.suffix != ".png"):
        save(file, EDITORS[editor](file.read_text("utf-8")))


@pytest.mark.parametrize("editor", EDITORS)
def test_a_recipe_from_any_editor(tmp_path, editor):
    clean = load_recipe(saved(tmp_path)).recipe
    resave(tmp_path, editor)
    assert load_recipe(tmp_path).recipe == Snapshot.take(tmp_path).recipe == clean
    set_keys(tmp_path, {("id",): 8})
    assert load_recipe(tmp_path).recipe.id == 8
    assert (b"\r\n" in (tmp_path / "recipe.toml").read_bytes()) == (editor == "Notepad")


@pytest.mark.parametrize("editor", EDITORS)
@pytest.mark.parametrize("end", ["txt", "xml", "json", "coco"])
def test_labels_classes_and_parts_from_any_editor(tmp_path, end, editor):
    for name, marks in TRUTH.items():
        sets.photo(tmp_path / f"{name}.png")
        if write := {"txt": sets.yolo, "xml": sets.voc, "json": sets.labelme}.get(end):
            write(file := tmp_path / f"{name}.{end}", marks)
            save(file, '<?xml version="1.0"?>\n' * (end == "xml") + file.read_text())
    if end == "coco":
        sets.coco(tmp_path / "set.json", {f"{name}.png": marks for name, marks in TRUTH.items()})
    save(tmp_path / "data.yaml", "val: val.txt\nnames:\n  - dent\n  - scratch\n")
    save(tmp_path / "val.txt", "c.png\n")
    save(tmp_path / "parts.csv", "image,part\na.png,é\nb.png,e\u0301\nc.png,2\n")
    resave(tmp_path, editor)
    dataset = load(tmp_path)
    assert marks_of(dataset) == TRUTH and not dataset.problems
    assert [(one.part, one.split) for one in dataset.samples] == [("é", "train"), ("é", "train"), ("2", "val")]


@pytest.mark.parametrize("encoding", ["gbk", "utf-16"])
@pytest.mark.parametrize("name", ["classes.txt", "data.yaml", "parts.csv", "set.json", "a.json", "a.txt"])
def test_another_encoding_is_named(tmp_path, name, encoding):
    sets.photo(tmp_path / "a.png")
    (tmp_path / name).write_text("names: [划痕]", encoding)
    with pytest.raises(InputError, match=f"{name}.* is not UTF-8"):
        load(tmp_path)


def test_mistakes_that_windows_invites_are_named(tmp_path):
    with pytest.raises(InputError, match="reference: between double quotes, a backslash"):
        load_recipe(saved(tmp_path, TEXT.replace("images/", "images\\")))
    for plain, other, name in ((", ", "\uff0c", "fullwidth comma"), ("= ", "=\xa0", "no-break space")):
        with pytest.raises(InputError, match=f"There is a {name} there"):
            load_recipe(saved(tmp_path, TEXT.replace(plain, other)))
    (tmp_path / "recipe.toml").rename(tmp_path / "recipe.toml.txt")
    with pytest.raises(InputError, match=r"was saved as recipe\.toml\.txt"):
        load_recipe(tmp_path)
    save(labelled(tmp_path / "set", TRUTH) / "parts.csv", "image;part\na;2,40115E+13\nb;2,40115E+13")
    with pytest.raises(InputError, match="a spreadsheet rounded"):
        load(tmp_path / "set")


def test_chinese_folders_tell_good_from_bad_and_the_splits(tmp_path):
    images = {"训练集/不良/a": [DENT], "训练集/不良/b": None, "训练集/良品/c": None, "验证集/不良/d": [DENT]}
    dataset = load(labelled(tmp_path, images))
    assert marks_of(dataset) == {"a": [DENT], "c": [], "d": [DENT]} and dataset.split("val")[0].path.stem == "d"


@pytest.mark.parametrize("text", ["1.5,-2", "[1.5, -2]", "1,5; -2", "\uff11\uff0e5\uff0c-2"])
def test_numbers_on_a_command_line(text):
    assert numbers(text, "--pick", "X,Y") == [1.5, -2]


@pytest.mark.parametrize(("around", "slash"), [("配方/", "/"), ("", "\\"), ("a\\", "\\")])
def test_an_archive_that_was_unpacked_and_packed_again(tmp_path, around, slash):
    snapshot = Snapshot.take(saved(tmp_path / "recipe"))
    snapshot.export(tmp_path / "a.zip")
    with zipfile.ZipFile(tmp_path / "a.zip") as old, zipfile.ZipFile(tmp_path / "b.zip", "w") as new:
        for name in ("images/", *old.namelist()):
            new.writestr(around + name.replace("/", slash), b"" if name == "images/" else old.read(name))
        new.writestr("__MACOSX/._recipe.toml", b"")
    assert import_recipe(tmp_path / "b.zip", tmp_path / "new") == snapshot.recipe

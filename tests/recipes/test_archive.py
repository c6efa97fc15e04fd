"""Snapshots of recipes, and the archives that carry them."""

import json
import shutil
import zipfile

import pytest

from imaging.errors import InputError
from imaging.files import read_image, write_image
from recipes.archive import unpack
from recipes.folder import load_recipe
from recipes.snapshot import RECIPE_ARCHIVE, RESTORER, Snapshot, import_recipe
from tests.station.records.lines import change, write_recipe


@pytest.fixture
def recipe(tmp_path):
    return write_recipe(tmp_path / "配方")


def archive_of(recipe, path, more=(), compression=zipfile.ZIP_DEFLATED, **manifest):
    with zipfile.ZipFile(path, "w", compression) as archive:
        archive.writestr("manifest.json", json.dumps({"kind": "recipe", "format": 1, **manifest}))
        for name, content in (*((file.name, file.read_bytes()) for file in recipe.iterdir()), *more):
            archive.writestr(name, content)
    return path


def test_an_export_brings_files_from_outside_the_folder_and_keeps_comments(recipe, tmp_path):
    (tmp_path / "shared.onnx").write_bytes(b"fusion")
    (tmp_path / "default.onnx").write_bytes(b"restorer")
    (recipe / "masks").mkdir()
    write_image(recipe / "masks/part.png", read_image(recipe / "reference.png") | 255)
    (recipe / "notes.txt").write_text("not named, so not packed")
    change(recipe, "locate", "recovery", "fusion_model", to="..\\shared.onnx")
    text = change(recipe, "locate", "levels", 0, "mask", to="masks\\part.png") / "recipe.toml"
    text.write_bytes(b"\xef\xbb\xbf# Taught in March\r\n" + text.read_bytes().replace(b"\n", b"\r\n"))
    snapshot = Snapshot.take(recipe, {RESTORER: tmp_path / "default.onnx"})
    snapshot.export(tmp_path / "a.zip")
    import_recipe(tmp_path / "a.zip", tmp_path / "there/new")
    files = load_recipe(tmp_path / "there/new")
    recovery = files.recipe.locate.recovery
    assert [files.path(name).read_bytes() for name in (recovery.fusion_model, recovery.restorer)] == [
        b"fusion",
        b"restorer",
    ]
    assert files.masks and "# Taught in March" in (files.folder / "recipe.toml").read_text()
    assert Snapshot.take(files.folder).digest() == snapshot.digest() and not (files.folder / "notes.txt").exists()


@pytest.mark.parametrize(
    "locate",
    [
        'locate = { levels = [{ name = "a", box = [1, 1, 9, 9] }] }',
        'locate.levels = [{ name = "a", box = [1, 1, 9, 9] }]\nlocate.symmetry = 2',
        '[[locate.levels]]\nname = "a"\nbox = [1, 1, 9, 9]\n[robot]\n[locate.recovery]\nsteps = ["restore"]',
        '[locate]\nrecovery.always_fuse = true\n[[locate.levels]]\nname = "a"\nbox = [1, 1, 9, 9]',
        '[locate]\nsymmetry = 2\n[views.main]\n[[locate.levels]]\nname = "a"\nbox = [1, 1, 9, 9]',
    ],
)
def test_a_default_is_written_in_however_the_tables_were_typed(recipe, locate):
    (recipe / "recipe.toml").write_text(f'format = 1\nid = 1\nname = "n"\nreference = "reference.png"\n{locate}')
    plain, full = Snapshot.take(recipe), Snapshot.take(recipe, {RESTORER: recipe / "reference.png"})
    assert [key for key, _, _ in plain.differences(full)] == ["locate.recovery.restorer"]


def test_differences_name_keys_and_changed_files(recipe, tmp_path):
    draft = change(shutil.copytree(recipe, tmp_path / "draft"), "locate", "levels", 0, "min_score", to=0.9)
    (draft / "reference.png").write_bytes(b"other")
    reference, score = Snapshot.take(recipe).differences(Snapshot.take(draft))
    assert reference[0] == "reference" and score == ("locate.levels[1].min_score", 0.7, 0.9)


@pytest.mark.parametrize(
    "name", ["../out.txt", "a/../../out.txt", "{tmp}/out.txt", "..\\out.txt", "C:out.txt", "a/NUL"]
)
def test_an_archive_cannot_write_outside_its_folder(recipe, tmp_path, name):
    archive = archive_of(recipe, tmp_path / "a.zip", [(name.format(tmp=tmp_path), "x")])
    with pytest.raises(InputError, match="not a plain name"):
        import_recipe(archive, tmp_path / "new")
    assert sorted(tmp_path.iterdir()) == [archive, recipe]


def test_a_link_arrives_as_a_plain_file_and_a_recipe_cannot_name_what_lies_outside(recipe, tmp_path):
    link = zipfile.ZipInfo("link")
    link.external_attr = 0o120777 << 16
    import_recipe(archive_of(recipe, tmp_path / "a.zip", [(link, "..")]), tmp_path / "new")
    assert (tmp_path / "new/link").read_text() == ".."
    change(recipe, "reference", to="../new/reference.png")
    with pytest.raises(InputError, match="which is not in it"):
        import_recipe(archive_of(recipe, tmp_path / "a.zip"), tmp_path / "other")


def test_an_archive_cannot_unpack_past_its_limits_even_by_lying(recipe, tmp_path):
    kind, out = RECIPE_ARCHIVE._replace(max_gb=0.001, max_files=5), tmp_path / "out"
    out.mkdir()
    for more in ([(str(number), "") for number in range(5)], [("big", bytes(2_000_000))]):
        with pytest.raises(InputError, match=r"The limit is 0\.001 GB in 5 files"):
            unpack(archive_of(recipe, tmp_path / "a.zip", more), kind, out)
    assert not list(out.iterdir())
    content = (tmp_path / "a.zip").read_bytes()
    (tmp_path / "a.zip").write_bytes(content.replace((2_000_000).to_bytes(4, "little"), (100).to_bytes(4, "little")))
    with pytest.raises(InputError, match="damaged"):
        unpack(tmp_path / "a.zip", kind, out)
    assert (out / "big").stat().st_size <= 100


def test_other_files_are_refused_by_name(recipe, tmp_path):
    for words, keys in {
        "has format 2": {"format": 2},
        "of the kind 'backup'": {"kind": "backup"},
        "is damaged": {"format": "one"},
        "stored or deflated": {"compression": zipfile.ZIP_BZIP2},
    }.items():
        with pytest.raises(InputError, match=words):
            import_recipe(archive_of(recipe, tmp_path / "a.zip", **keys), tmp_path / "new")
    with pytest.raises(InputError, match="not made by `station recipe export`"):
        import_recipe(recipe / "reference.png", tmp_path / "new")
    with pytest.raises(InputError, match="already exists"):
        import_recipe(archive_of(recipe, tmp_path / "a.zip"), recipe)

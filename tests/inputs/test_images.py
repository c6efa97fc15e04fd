"""However a picture or a mask was saved, it reads the same, or a message says why not."""

import re
from pathlib import Path

import numpy as np
import PIL.Image
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st

from imaging.errors import InputError
from imaging.files import image_size, read_image, write_image
from imaging.pixels import white_level
from recipes.folder import load_recipe
from tests.inputs import forms
from tests.inputs.forms import FORMS, saved
from tests.models.datasets import sets
from tests.models.datasets.sets import DENT, SCRATCH, load, marks_of
from tests.recipes import test_folder

GREY = np.random.default_rng(0).integers(0, 256, (30, 40), np.uint8)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("forms") / "图片 (1)"


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_a_picture_reads_the_same(folder, form):
    path = saved(form, GREY, folder)
    image = read_image(path)
    assert image.itemsize == (2 if re.search(r"1[0246]", form) else 1) and image_size(path) == (40, 30)
    assert np.abs(image * (255 / white_level(image)) - GREY).max() < (4 if "jp" in form.lower() else 0.5)
    assert image.flags.writeable and image.flags.c_contiguous


@pytest.mark.parametrize("options", [{}, {"compression": "zlib"}, {"planarconfig": "separate"}])
def test_red_stays_red_in_a_tiff(tmp_path, options):
    red = np.dstack([GREY, GREY // 2, GREY // 4])
    tifffile.imwrite(
        tmp_path / "a.tif", np.moveaxis(red, 2, 0) if "planarconfig" in options else red, photometric="rgb", **options
    )
    assert np.array_equal(read_image(tmp_path / "a.tif", colour=True), red[..., ::-1])


@pytest.mark.parametrize(
    ("name", "save", "words"),
    [
        ("a.tif", forms.pillow("L", save_all=True, append_images=[PIL.Image.fromarray(~GREY)]), "several pictures"),
        ("a.png", forms.pillow("L", save_all=True, append_images=[PIL.Image.fromarray(~GREY)]), "several pictures"),
        ("a.tif", forms.pillow("F"), "float32 pixels"),
        ("a.tif", forms.pillow("I"), "int32 pixels"),
        ("a.tif", forms.pillow("L", compression="zstd"), "Save it uncompressed"),
        ("a.tif", forms.tiff(16, 1, 255, compression="zlib"), "Save it uncompressed"),
        ("a.tif", forms.tiff(16, photometric="miniswhite", compression="zlib"), "Save it uncompressed"),
        ("a.jpg", forms.pillow("L", format="GIF"), "Save it again as PNG"),
    ],
)
def test_a_picture_that_could_be_misread_is_refused(tmp_path, name, save, words):
    save(tmp_path / name, GREY)
    with pytest.raises(InputError, match=words):
        read_image(tmp_path / name)


@given(
    st.sampled_from(["L.BMP", "turned 6.png", "turned 6.jpg", "thumbnail.tif", "16 bits, planes.tif", "12 bits.pgm"]),
    st.integers(0, 200),
    st.binary(min_size=1, max_size=2),
)
def test_a_damaged_header_gives_our_message_or_a_picture_of_the_stated_size(folder, form, at, junk):
    path = saved(form, GREY, folder)
    path.write_bytes(path.read_bytes()[:at] + junk + path.read_bytes()[at + len(junk) :])
    try:
        assert read_image(path).shape[::-1] == image_size(path)
    except InputError as error:
        assert str(path) in str(error)


def test_a_picture_that_its_format_cannot_hold_is_refused(tmp_path):
    with pytest.raises(InputError, match="cannot hold an image of shape"):
        write_image(tmp_path / "a.pgm", np.dstack([GREY] * 3))


def test_only_imaging_opens_image_files():
    """OpenCV's own calls fail on a Chinese path under Windows, and know no limits."""
    root = Path(__file__).parents[2]
    files = (
        file
        for top in ("calibration", "drivers", "models", "recipes", "station")
        for file in (root / top).rglob("*.py")
    )
    calls = re.compile(r"\b(imread|imwrite|Image\.open|TiffFile)\(")
    assert [file.name for file in files if calls.search(file.read_text("utf-8"))] == ["tiff.py"]  # the records' own


def layer(paint, ground):
    return lambda path, drawn: PIL.Image.fromarray(np.where(drawn[..., None], paint, ground).astype(np.uint8)).save(
        path
    )


def palette(colours, **options):
    def save(path, drawn):
        picture = PIL.Image.fromarray(drawn.astype(np.uint8))
        picture.putpalette(colours)
        picture.save(path, **options)

    return save


def plain(save):
    return lambda path, drawn: save(path, drawn * np.uint8(255))


MASKS = {
    **{form: plain(FORMS[form]) for form in ("RGBA.PNG", "palette.png", "12 bits.tif", "turned 6.png", "L.JPG")},
    **{form: plain(FORMS[form]) for form in ("unused alpha.bmp", "8 bits, white is 0.tif", "grey and alpha.png")},
    **{f"one bit.{end}": plain(forms.pillow("1")) for end in ("png", "bmp", "tif")},
    **{f"white on hidden white.{end}": layer((255, 255, 255, 255), (255, 255, 255, 0)) for end in ("png", "tif")},
    **{f"grey layer.{end}": layer((255, 255), (255, 0)) for end in ("png", "tif")},
    "faint red on hidden white.png": layer((255, 0, 0, 90), (255, 255, 255, 0)),
    "blue on black.png": layer((0, 0, 128), (0, 0, 0)),
    "clear palette.png": palette([255, 255, 255, 200, 0, 0], transparency=0),
}


def recipe_mask(folder, name, save):
    drawn = np.zeros((40, 60), bool)
    drawn[8:32, 16:48] = True
    save(folder / name, drawn)
    test_folder.saved(folder, f'{test_folder.TEXT}mask = "{name}"')
    return load_recipe(folder).masks["module"], drawn


def masked_set(folder, name, save, box=DENT[1]):
    drawn = np.zeros((sets.HEIGHT, sets.WIDTH), bool)
    drawn[box[1] : box[1] + box[3], box[0] : box[0] + box[2]] = True
    sets.photo(folder / "images/a.png")
    sets.photo(folder / "images/b.png")
    sets.mask(folder / "masks/b.png", [DENT])
    save(folder / f"masks/a{Path(name).suffix}", drawn)
    return load(folder)


@pytest.mark.parametrize("name", MASKS)
def test_every_form_of_a_mask_reads_the_same(tmp_path, name):
    assert np.array_equal(*recipe_mask(tmp_path, name, MASKS[name]))
    assert marks_of(masked_set(tmp_path / "数据", name, MASKS[name]))["a"] == [("defect", DENT[1])]


def cut_out(path, drawn):
    PIL.Image.fromarray(np.dstack([sets.grain(0, drawn.shape[::-1]), drawn * np.uint8(255)])).save(path)


def test_a_cut_out_is_a_recipes_mask_and_an_empty_layer_is_a_good_image(tmp_path):
    assert np.array_equal(*recipe_mask(tmp_path, "a.png", cut_out))
    assert marks_of(masked_set(tmp_path / "set", "a.png", layer((255, 0), (255, 0))))["a"] == []


@pytest.mark.parametrize(
    ("save", "words"),
    [
        (layer((0, 0, 0, 255), (0, 0, 0, 0)), "black on a transparent ground"),
        (lambda path, drawn: write_image(path, sets.grain(0, drawn.shape[::-1]) * ~drawn), "looks like a photograph"),
    ],
)
def test_a_mask_that_could_mean_two_things_is_refused(tmp_path, save, words):
    with pytest.raises(InputError, match=words):
        recipe_mask(tmp_path, "a.png", save)
    assert words in masked_set(tmp_path / "set", "a.png", save).problems[0].message


@pytest.mark.parametrize(
    ("save", "words"), [(layer((0, 0, 0), (255, 255, 255)), "white all round"), (cut_out, "photograph")]
)
def test_a_data_sets_mask_is_neither_inverted_nor_a_cut_out(tmp_path, save, words):
    dataset = masked_set(tmp_path, "a.png", save)
    assert list(marks_of(dataset)) == ["b"] and words in dataset.problems[0].message


def test_a_palettes_colours_are_classes_and_turn_with_the_mask(tmp_path):
    sets.save(tmp_path / "classes.txt", "dent\nscratch")
    sets.photo(tmp_path / "a.jpg")
    sets.mask(tmp_path / "a.png", [DENT, SCRATCH], indexed=True)
    exif = PIL.Image.Exif()
    exif[0x0112] = 3
    palette([0, 0, 0, 128, 0, 0, 0, 128, 0], exif=exif)(tmp_path / "a.png", np.rot90(read_image(tmp_path / "a.png"), 2))
    assert marks_of(load(tmp_path)) == {"a": [DENT, SCRATCH]}


@pytest.mark.parametrize("form", ["turned 3.jpg", "turned 6.jpg", "turned 5.png", "turned 8.tif", "turned 7.webp"])
def test_labels_lie_on_the_upright_picture(tmp_path, form):
    grey = np.zeros((sets.HEIGHT, sets.WIDTH), np.uint8)
    grey[10:30, 8:24] = 255
    for number, (end, write) in enumerate({"txt": sets.yolo, "xml": sets.voc, "json": sets.labelme}.items()):
        saved(form, grey | number, tmp_path, end)
        write(tmp_path / f"{end}.{end}", [DENT])
    sets.save(tmp_path / "classes.txt", "dent")
    saved(form, grey | 3, tmp_path, "stored")
    sets.voc(tmp_path / "stored.xml", [DENT], (sets.HEIGHT, sets.WIDTH))
    dataset = load(tmp_path)
    assert len(dataset.samples) == 3 and "EXIF" in dataset.problems[0].message
    for sample in dataset.samples:
        x, y, width, height = map(round, sample.marks[0].box)
        assert read_image(sample.path)[y : y + height, x : x + width].min() > 240

"""Every format, in its usual layouts, gives the same marks."""

import json

import cv2
import numpy as np
import PIL.Image
import pytest
from hypothesis import given
from hypothesis import strategies as st

from imaging.errors import InputError
from imaging.files import read_image, write_image
from models.datasets.load import gather
from tests.models.datasets import sets
from tests.models.datasets.sets import DENT, SCRATCH, faults, labelled, load, marks_of, photo, save

TRUTH = {"a": [DENT], "b": [DENT, SCRATCH], "c": [], "零件 d": [SCRATCH]}


@pytest.mark.parametrize(
    ("images", "labels", "write"),
    [
        ("{}.jpg", "{}.txt", sets.yolo),
        ("images/{}.JPG", "labels/{}.TXT", sets.yolo),
        ("images/train/{}.png", "labels/train/{}.txt", sets.yolo),
        ("train/images/{}.png", "train/labels/{}.png.txt", sets.yolo),
        ("JPEGImages/{}.jpg", "Annotations/{}.xml", sets.voc),
        ("shots/{}.bmp", "boxes/{}.xml", sets.voc),
        ("annotations/{}.png", "annotations/{}.json", sets.labelme),
        ("data/{}.tif", "label/{}.json", sets.labelme),
        ("images/{}.png", "masks/{}.png", lambda path, marks: sets.mask(path, marks, indexed=True)),
    ],
)
def test_a_file_for_each_image(tmp_path, images, labels, write):
    save(tmp_path / "classes.txt", "dent\nscratch\n")
    save(tmp_path / "README.txt", "Not labels.")
    for name, marks in TRUTH.items():
        photo(tmp_path / images.format(name))
        write(tmp_path / labels.format(name), marks)
    dataset = load(tmp_path)
    assert marks_of(dataset) == TRUTH and dataset.labels == sets.NAMES and not dataset.problems
    assert {sample.size for sample in dataset.samples} == {(80, 50)}


def test_coco_finds_namesakes_by_split_and_other_machines_paths(tmp_path):
    for name in ("train2017/1.jpg", "train2017/2.png", "val2017/1.jpg", "val2017/unlisted.jpg"):
        photo(tmp_path / name)
    sets.coco(tmp_path / "annotations/instances_train2017.json", {"1.jpg": [DENT], r"D:\x\2.jpg": [], "3.jpg": [DENT]})
    sets.coco(tmp_path / "annotations/instances_val2017.json", {"1.jpg": [SCRATCH]})
    dataset = load(tmp_path)
    read = [(one.split, one.path.name, [mark.label for mark in one.marks]) for one in dataset.samples]
    assert read == [("train", "1.jpg", ["dent"]), ("train", "2.png", []), ("val", "1.jpg", ["scratch"])]
    assert faults(dataset) == [("no_image", "instances_train2017.json"), ("unlabelled", "unlisted.jpg")]


@pytest.mark.parametrize(
    ("name", "text", "labels"),
    [
        ("data.yaml", "nc: 2\nnames: [no, 007]", ("no", "007")),
        ("set.yml", "names:\n  1: 划痕\n  0: dent\n", ("dent", "划痕")),
        ("obj.names", "\ufeffdent\r\n\r\nlong scratch \r\n", ("dent", "long scratch")),
        ("classes.txt", "1: scratch\n0: dent", ("dent", "scratch")),
        ("notes.md", "", ("class0", "class1")),
    ],
)
def test_yolo_class_names(tmp_path, name, text, labels):
    save(tmp_path / name, text)
    photo(tmp_path / "test.jpg")
    sets.yolo(tmp_path / "test.txt", [DENT, SCRATCH])
    assert load(tmp_path).labels == labels


@pytest.mark.parametrize(
    "line",
    [
        "0 0.2 0.4 0.2 0.4",
        "\ufeff\r\n0.0\t.2\t4e-1  0.2 0.4 0.93\r\n\r\n",
        "0,0.2,0.4,0.2,0.4",
        "0; 0,2; 0,4; 0,2; 0,4",
        "# by hand\n0 0.1 0.2 0.3 0.2 0.2 0.6",
    ],
)
def test_yolo_lines_as_people_save_them(tmp_path, line):
    photo(tmp_path / "a.png")
    save(tmp_path / "a.txt", line)
    assert marks_of(load(tmp_path)) == {"a": [("defect", DENT[1])]}


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        ("x.txt", "0 .5 .5 .1 .1\n2 .5 .5 .1 .1", "Line 2: 2 is not the number of a class"),
        ("x.txt", "0 40 25 8 8", "fractions"),
        ("x.txt", "0 .5 .5 .1", "neither a box nor a polygon"),
        ("x.txt", "0 .5 .5 0 .1", "no area"),
        ("x.txt", "0 .5 nan .1 .1", "not a number"),
        ("x.xml", "<annotation><object>", "not XML"),
        ("x.xml", "<annotation><size><width>8</width><height>5</height></size></annotation>", "drawn on 8 x 5"),
        ("x.xml", "<annotation><object><name>dent</name></object></annotation>", "xmin"),
        ("x.json", "", "cannot be read"),
        ("x.json", '{"shapes": [{"label": "dent"}]}', "'points' is missing"),
    ],
)
def test_a_bad_label_is_named_and_its_image_is_not_called_good(tmp_path, name, text, words):
    labelled(tmp_path, {"a": [DENT], "x": None})
    save(tmp_path / "classes.txt", "dent\nscratch")
    save(tmp_path / name, text)
    dataset = load(tmp_path)
    assert list(marks_of(dataset)) == ["a"] and faults(dataset) == [("bad_label", name)]
    assert words in dataset.problems[0].message and "1 with a bad label" in dataset.notes[2]


@given(st.sampled_from(["txt", "xml", "json"]), st.integers(0, 400), st.binary(max_size=4))
def test_a_damaged_file_gives_marks_inside_the_image_or_a_problem(tmp_path_factory, suffix, at, junk):
    root = tmp_path_factory.mktemp("damaged")
    photo(root / "a.png")
    file = root / f"a.{suffix}"
    {"txt": sets.yolo, "xml": sets.voc, "json": sets.labelme}[suffix](file, [DENT, SCRATCH])
    content = file.read_bytes()
    file.write_bytes(content[: at % len(content)] + junk + content[at % len(content) + 2 :])
    dataset = gather([root])
    boxes = [mark.box for sample in dataset.samples for mark in sample.marks]
    assert boxes or dataset.problems
    assert all(0 <= x < x + width <= 80 and 0 <= y < y + height <= 50 for x, y, width, height in boxes)


def test_labelme_shapes_become_boxes_inside_the_image(tmp_path):
    shapes = {
        "rectangle": [[90, 60], [70, 40]],
        "circle": [[20, 20], [23, 24]],
        "line": [[5, 30], [25, 30]],
        "point": [[40, 10]],
        "polygon": [[1, 1], [9, 1], [5, 7]],
    }
    photo(tmp_path / "a.png")
    content = [{"label": kind, "shape_type": kind, "points": points} for kind, points in shapes.items()]
    save(tmp_path / "a.json", json.dumps({"shapes": [*content, {"label": "OK", "points": [[0, 0], [9, 9]]}]}))
    dataset = load(tmp_path)
    boxes = [(15, 15, 10, 10), (5, 28.5, 20, 3), (38.5, 8.5, 3, 3), (1, 1, 8, 6), (70, 40, 10, 10)]
    assert marks_of(dataset)["a"] == list(zip(sorted(shapes), boxes, strict=True))
    assert dataset.samples[0].marks[-1].outline == ((1, 1), (9, 1), (5, 7))


def test_a_cameras_notes_do_not_hide_the_labels_and_formats_may_be_mixed(tmp_path):
    labelled(tmp_path, {"a": [DENT], "b": None, "c": None})
    save(tmp_path / "a.json", '{"exposure_us": 400}')
    sets.labelme(tmp_path / "b.json", [("DENT", DENT[1])])
    sets.yolo(tmp_path / "c.txt", [SCRATCH])
    dataset = load(tmp_path)
    assert len(dataset.labels) == 1 and len(dataset.samples) == 2 and faults(dataset) == [("bad_label", "c.txt")]


def test_mvtec_layout_takes_classes_from_folders_and_trains_on_some_defects(tmp_path):
    for number in range(5):
        for folder in ("train/good", "test/good", "test/dent", "test/scratch"):
            photo(tmp_path / folder / f"00{number}.png")
        for mark in (DENT, SCRATCH):
            sets.mask(tmp_path / "ground_truth" / mark[0] / f"00{number}_mask.png", [mark])
    dataset = load(tmp_path)
    truth = {"good": [], "dent": [DENT], "scratch": [SCRATCH]}
    assert all([(m.label, m.box) for m in one.marks] == truth[one.path.parent.name] for one in dataset.samples)
    assert len({one.part for one in dataset.samples}) == 20 and not dataset.problems
    assert sorted(one.path.parent.name for one in dataset.split("val")) == ["dent", "good", "good", "scratch"]


def test_masks_beside_their_images_with_soft_edges_gaps_and_specks(tmp_path):
    for name in ("T_Crack/Imgs/a", "T_Crack/Imgs/empty", "T_Crack/Imgs/twin", "T_Free/Imgs/b"):
        photo(tmp_path / f"{name}.jpg")
        sets.mask(tmp_path / f"{name}.png", [])
    photo(tmp_path / "T_Crack/Imgs/twin.png")
    pixels = np.zeros((50, 80), np.uint8)
    pixels[10:20, 10:30] = pixels[10:20, 32:50] = 255
    pixels = cv2.GaussianBlur(pixels, (0, 0), 0.8)
    pixels[40, 70] = 255
    write_image(tmp_path / "T_Crack/Imgs/a.png", pixels)
    dataset = load(tmp_path)
    assert marks_of(dataset) == {"a": [("Crack", (10, 10, 40, 10))], "b": []}
    assert faults(dataset) == [("bad_label", "empty.png"), ("bad_label", "twin.png")]


@pytest.mark.parametrize("level", [1, 85, 65535, (0, 0, 128)])
def test_masks_of_any_level_in_folders_of_parts(tmp_path, level):
    for part in range(3):
        photo(tmp_path / f"unit{part}/side.jpg")
        pixels = np.zeros((50, 80, np.size(level)), np.uint16 if level == 65535 else np.uint8)
        pixels[10:30, 8:24] = level if part else 0
        write_image(tmp_path / f"unit{part}/side_label.png", pixels)
    read = {one.part: [(mark.label, mark.box) for mark in one.marks] for one in load(tmp_path).samples}
    assert read == {"unit0": [], "unit1": [("defect", DENT[1])], "unit2": [("defect", DENT[1])]}


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif"])
def test_a_turned_photograph_has_the_size_that_it_is_read_at(tmp_path, suffix):
    exif = PIL.Image.Exif()
    exif[274] = 6
    PIL.Image.fromarray(sets.grain(1)).save(tmp_path / f"a.{suffix}", exif=exif)
    sets.yolo(tmp_path / "a.txt", [DENT])
    assert load(tmp_path).samples[0].size == read_image(tmp_path / f"a.{suffix}").shape[::-1]


def test_what_is_no_data_set_is_refused_in_words(tmp_path):
    for words in ("is not a folder", "holds no images", "has no labelled image"):
        with pytest.raises(InputError, match=words):
            load(tmp_path / "set")
        save(tmp_path / "set/notes.md", "") if words == "is not a folder" else photo(tmp_path / "set/a.png")
    save(tmp_path / "set/instances.json", '{"images": [')
    with pytest.raises(InputError, match=r"instances\.json cannot be read"):
        load(tmp_path / "set")

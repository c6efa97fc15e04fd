"""Which images are good, which show one part, and which parts are held out."""

import shutil
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from imaging.errors import InputError
from imaging.files import write_image
from models.datasets import Dataset, Mark, Sample, load_dataset
from models.datasets.splits import settle_splits, split_anew
from models.defects import Extent
from tests.models.datasets import sets
from tests.models.datasets.sets import DENT, faults, labelled, load, marks_of, save


def groups(dataset):
    parts = {}
    for sample in dataset.samples:
        parts.setdefault(sample.part, set()).add(sample.path.stem)
    return sorted(map(sorted, parts.values()))


@pytest.mark.parametrize(
    ("others", "name", "good"),
    [
        ({}, "p1/x", True),
        ({}, "p2/x", True),
        ({"p1/b": []}, "p1/x", False),
        ({"p1/b": []}, "OK/x", True),
        ({"no_defect/b": None}, "p1/x", False),
        ({}, "incoming/x", False),
        ({"not_ok/b": [DENT]}, "not_ok/x", False),
        ({}, "p1/dent_x", False),
    ],
)
def test_an_image_with_no_label_file_is_good_only_if_nothing_speaks_against_it(tmp_path, others, name, good):
    labelled(tmp_path, {"p1/a": [DENT], name: None, **others})
    stem = Path(name).name
    assert marks_of(load(tmp_path)).get(stem) == ([] if good else None)
    assert marks_of(load(tmp_path, unlabelled="good"))[stem] == []
    assert (stem in marks_of(load(tmp_path, unlabelled="skip"))) == name.startswith("OK")


def test_a_label_never_goes_to_a_namesake(tmp_path):
    labelled(tmp_path, {"p1/a": [DENT], "p1/b": [DENT], "p2/b": None})
    (tmp_path / "p1/b.jpg").unlink()
    dataset = load(tmp_path)
    assert list(marks_of(dataset)) == ["a"] and faults(dataset) == [("no_image", "b.xml"), ("unlabelled", "b.jpg")]


@pytest.mark.parametrize(
    "pattern",
    [
        "lot{part}/shot{shot}",
        "p{part}@view{shot}",
        "01_2008281{shot}0{part}14_{part}7500_crop_2",
        "2026-03-0{shot}_SN{part}_{shot}",
        "tile{part}_{shot}",
        "exp{shot}_{part}",
        "cam{shot}/{part}",
        "img{part}_jpg.rf.{shot}fa{part}",
    ],
)
def test_parts_are_told_from_folders_and_names(tmp_path, pattern):
    names = {pattern.format(part=part, shot=shot): part for part in range(1, 5) for shot in range(1, 6)}
    dataset = load(labelled(tmp_path, {name: [DENT] for name in names}))
    pairs = {(one.part, names[one.path.relative_to(tmp_path).as_posix()[:-4]]) for one in dataset.samples}
    assert len(pairs) == len({part for part, _ in pairs}) == 4 and len(dataset.split("val")) == 5


@pytest.mark.parametrize("pattern", ["{word}_{number}", "{word}/{number}", "exp{shot}_num_{number}{shot}"])
def test_counters_and_exposures_are_not_parts(tmp_path, pattern):
    words = enumerate(("dent", "pit", "scratch", "stain"))
    names = [pattern.format(word=word, shot=shot, number=number) for shot, word in words for number in range(4)]
    dataset = load(labelled(tmp_path, {name: [DENT] for name in names}))
    assert len(groups(dataset)) == 16 and "each image is its own part" in dataset.notes[1]


@pytest.mark.parametrize(
    "table",
    [
        "image,part\na.jpg,1\nb.jpg,1\nc.jpg,2\ngone.jpg,3\n",
        '\ufeffLot 7\r\n\r\nSerial;Note;File name\r\n1;"x;y";A.JPG\r\n;;\r\n 1 ;;b\r\n2;;C:\\shots\\c.jpg',
        "Group\tImage\n1\t./a.jpg\n1\tb.jpg\n",
    ],
)
def test_a_table_gives_the_parts(tmp_path, table):
    save(labelled(tmp_path, dict.fromkeys("abc", (DENT,))) / "lots.csv", table)
    dataset = load(tmp_path)
    assert groups(dataset) == [["a", "b"], ["c"]] and "lots.csv" in dataset.notes[1]


def test_a_pattern_overrides_and_wrong_tables_or_patterns_are_refused(tmp_path):
    labelled(tmp_path, dict.fromkeys(["x/u-red-1", "x/v-red-2", "y/w-blue-1"], (DENT,)))
    assert groups(load(tmp_path, part="*-{part}-*")) == groups(load(tmp_path, part="folder"))
    assert groups(load(tmp_path, part="*-*-{part}.jpg")) == [["u-red-1", "w-blue-1"], ["v-red-2"]]
    for pattern, words in (("red", "does not say where"), ("u-{part}", "does not fit")):
        with pytest.raises(InputError, match=words):
            load(tmp_path, part=pattern)
    for table, words in (("u-red-1,1", "needs the headings"), ("image,part\nu-red-1,1\nu-red-1,2", "Keep one")):
        save(tmp_path / "parts.csv", table)
        with pytest.raises(InputError, match=words):
            load(tmp_path)


def test_copies_and_near_copies_join_one_part_and_damaged_images_are_left_out(tmp_path):
    labelled(tmp_path, dict.fromkeys("abcdefghij", (DENT,)))
    shutil.copy(tmp_path / "a.jpg", tmp_path / "b.jpg")
    large = cv2.resize(sets.grain(tmp_path / "c.jpg"), (160, 100), interpolation=cv2.INTER_CUBIC)
    write_image(tmp_path / "d.jpg", cv2.convertScaleAbs(large, alpha=0.8))
    sets.voc(tmp_path / "d.xml", [DENT], (160, 100))
    (tmp_path / "e.jpg").write_bytes(b"not a picture")
    dataset = load(tmp_path)
    assert groups(dataset)[:3] == [["a", "b"], ["c", "d"], ["f"]]
    assert faults(dataset) == [("bad_image", "e.jpg"), ("duplicate", "b.jpg"), ("similar", "d.jpg")]


@pytest.mark.parametrize("count", [5, 30])
def test_parts_in_one_fixture_are_not_copies_of_each_other(tmp_path, count):
    labelled(tmp_path, {f"n{number}": [DENT] for number in range(count)})
    for number in range(count):
        noise = np.random.default_rng(number).integers(0, 4, (50, 80), np.uint8)
        write_image(tmp_path / f"n{number}.jpg", sets.grain("fixture") // 2 + noise)
    assert len(groups(load(tmp_path))) == count


def test_a_sets_own_splits_stand_as_far_as_they_keep_parts_whole(tmp_path):
    names = ["train/a", "train/b", "valid/b@side", "valid/c", "valid/d", "test/e"]
    dataset = load(labelled(tmp_path, {name: [DENT] for name in names}))
    splits = {sample.path.stem: sample.split for sample in dataset.samples}
    assert splits == {"a": "train", "b": "train", "b@side": "train", "c": "val", "d": "val", "e": "test"}
    assert faults(dataset) == [("leak", "b@side.jpg")] and dataset.own_splits


@pytest.mark.parametrize(
    ("name", "text", "held"),
    [
        ("ImageSets/Main/val.txt", "a\nb\n", "ab"),
        ("data.yaml", "train: /other/set/pile\nval: [../extra]\nnames: [dent]", "j"),
        ("data.yaml", "train: pile\nval: pile\nnames: [dent]", None),
    ],
)
def test_lists_and_data_yaml_give_splits(tmp_path, name, text, held):
    labelled(tmp_path, {"extra/j": [DENT], **{f"pile/{letter}": [DENT] for letter in "abcdefghi"}})
    save(tmp_path / name, text)
    dataset = load(tmp_path / name if name == "data.yaml" else tmp_path)
    val = "".join(sample.path.stem for sample in dataset.split("val"))
    assert val == held if held else len(val) == 2 and "made by part" in dataset.notes[-1]


def test_a_validation_split_that_copies_training_is_made_anew(tmp_path):
    shutil.copytree(labelled(tmp_path / "train", dict.fromkeys("abcdefghij", (DENT,))), tmp_path / "val")
    dataset = load(tmp_path)
    assert len(marks_of(dataset)) == len(dataset.samples) == 10 and len(dataset.split("val")) == 2


def test_folders_merge_by_class_name_and_each_gets_a_validation_split(tmp_path):
    first = labelled(tmp_path / "one", {"train/a": [DENT], "val/b": [DENT]})
    second = labelled(tmp_path / "two", dict.fromkeys("abcde", (("Dent", DENT[1]), ("pit", DENT[1]))))
    dataset = load_dataset([first, second, first])
    assert dataset.labels == ("Dent", "pit") and len(groups(dataset)) == 7
    assert [sample.path.is_relative_to(first) for sample in dataset.split("val")] == [True, False]


def made_up(classes_by_part, images=1):
    samples = (
        Sample(Path(f"{part}-{n}"), (9, 9), tuple(Mark(c, Extent(0, 0, 1, 1)) for c in classes), f"p{part}", "train")
        for part, classes in enumerate(classes_by_part)
        for n in range(images)
    )
    return Dataset("made up", tuple("abc"), tuple(samples))


@given(st.lists(st.sampled_from(["", "a", "b", "c"]), min_size=2, max_size=60), st.integers(0, 99))
def test_every_class_of_two_parts_is_on_both_sides_whatever_the_order(classes, seed):
    whole = made_up(classes, images=2)
    dataset = settle_splits(whole, [Path()], seed)
    train, val = ({one.part for one in dataset.split(split)} for split in ("train", "val"))
    assert train and val and not train & val
    for label in (label for label in set(classes) if classes.count(label) > 1):
        own = {f"p{part}" for part, other in enumerate(classes) if other == label}
        assert own & train and len(own & val) == max(round(len(own) / 5), 1)
    assert settle_splits(replace(whole, samples=whole.samples[::-1]), [Path()], seed).samples == dataset.samples[::-1]


@pytest.mark.parametrize(("images", "held"), [(300, 60), (1000, 130), (5000, 500)])
def test_a_large_set_holds_out_less(images, held):
    assert len(settle_splits(made_up("a" * images), [Path()], 0).split("val")) == held


def test_synthetic_images_are_never_held_out_nor_made_from_what_is():
    real = made_up("a" * 10)
    made = [replace(one, path=Path(f"made-{one.part}"), origin="patches", split="val") for one in real.samples]
    both = replace(real, samples=(*real.samples, *made))
    for dataset in (settle_splits(both, [Path()], 0), split_anew(both, 0.2, 0.2, 0)):
        held = {one.part for one in dataset.samples if one.split != "train"}
        assert held and {one.part for one in dataset.samples if one.origin} == {one.part for one in made} - held
        assert all(one.split == "train" for one in dataset.samples if one.origin)

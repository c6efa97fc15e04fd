"""What is written reads back whole."""

import shutil
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from imaging.errors import InputError
from models.datasets import Mark, Sample
from models.datasets.writer import DatasetWriter
from models.defects import Extent
from tests.models.datasets.sets import DENT, grain, load, marks_of

SAMPLE = Path(__file__).with_name("format1")
WORDS = st.text("ab 零=+-@'\",;\t#:", min_size=1, max_size=6).map(lambda text: " ".join(text.split())).filter(bool)
BOXES = st.builds(Extent, st.floats(0, 40), st.floats(0, 25), st.floats(0.5, 40), st.floats(0.5, 25))


@given(st.lists(st.tuples(WORDS, st.lists(st.tuples(WORDS, BOXES), max_size=2, unique_by=lambda m: m[0])), max_size=3))
def test_names_boxes_parts_and_splits_come_back(tmp_path_factory, drawn):
    folder = tmp_path_factory.mktemp("written")
    triangle = Mark("pit", Extent(2, 2, 8, 6), ((2, 2), (10, 2), (6, 8)))
    samples = [Sample(Path("x/a.png"), (80, 50), (triangle, Mark(DENT[0], Extent(*DENT[1]))), "held", "val")]
    samples.append(Sample(Path("y/a.png"), (80, 50), (triangle,), "trained", "train"))
    samples += [
        Sample(Path("y/a.png"), (80, 50), tuple(Mark(*m) for m in marks), part, "train") for part, marks in drawn
    ]
    writer = DatasetWriter(folder)
    for number, sample in enumerate(samples):
        writer.add(sample, grain(number))
    writer.finish()

    def facts(sample):
        marks = [(mark.label, pytest.approx(mark.box, abs=1e-4), len(mark.outline)) for mark in sample.marks]
        return sample.part, sample.split, marks

    read = [
        (one.part, one.split, [(m.label, m.box, len(m.outline)) for m in one.marks]) for one in load(folder).samples
    ]
    assert len(read) == len(samples) and all(facts(sample) in read for sample in samples)


def test_a_synthetic_image_stays_in_training_even_when_moved_or_parted_from_its_table(tmp_path):
    writer = DatasetWriter(tmp_path)
    for name, origin in (("a", None), ("b", None), ("c", "patches")):
        marks = (Mark(DENT[0], Extent(*DENT[1])),)
        writer.add(
            Sample(Path(f"{name}.png"), (80, 50), marks, name, "train" if name == "a" else "val", origin), grain(name)
        )
    writer.finish()
    assert [(one.split, one.origin) for one in load(tmp_path).samples if one.origin] == [("train", "patches")]
    (tmp_path / "parts.tsv").unlink()
    for kind, suffix in (("images", "png"), ("labels", "txt")):
        shutil.move(tmp_path / kind / "train" / f"c_synthetic.{suffix}", tmp_path / kind / "val")
    assert [one.path.stem for one in load(tmp_path).split("val")] == ["b"]


def test_format_1_opens_and_a_newer_one_is_refused(tmp_path):
    dataset = load(SAMPLE)
    assert marks_of(dataset) == {"a": [DENT], "b": [], "c_synthetic": [DENT]}
    facts = [(one.part, one.split, one.origin) for one in dataset.samples]
    assert facts == [("=7", "train", None), ("=7", "train", "patches"), ("8", "val", None)]
    description = shutil.copytree(SAMPLE, tmp_path / "newer") / "data.yaml"
    description.write_text(description.read_text().replace("station_format: 1", "station_format: 2"))
    with pytest.raises(InputError, match="newer station"):
        load(tmp_path / "newer")

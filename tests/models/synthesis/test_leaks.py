import shutil
from dataclasses import replace

import numpy as np
import pytest

from imaging.errors import InputError
from models.datasets import fingerprint, load_dataset
from models.datasets.digests import digest, digests_in
from models.datasets.splits import split_anew
from models.datasets.writer import write_dataset
from models.synthesis.output import Made, real_sources, write_set
from tests.models.synthesis.tiles import tile, tiles


@pytest.fixture
def sources(tmp_path):
    """Each made image comes from a good host and from the defect of another part."""
    real, rng = real_sources(load_dataset([tiles(tmp_path / "real")])), np.random.default_rng(9)
    pairs = list(zip([one for one in real if not one.marks], [one for one in real if one.marks], strict=True))
    made = (Made(*tile(rng, "pit"), pair, mask=np.zeros((96, 128), np.uint8)) for pair in pairs)
    write_set(made, tmp_path / "made", "patches", real=real)
    return pairs


def made_from_held_out(dataset):
    held = {digest(one.path) for one in dataset.samples if one.split != "train"}
    assert held and not any(one.origin for one in dataset.samples if one.split != "train")
    return held & digests_in(fingerprint(one.path for one in dataset.split("train")))


def test_the_set_loads_alone_and_the_sheet_is_not_data(sources, tmp_path):
    dataset = load_dataset([tmp_path / "made"])
    assert (tmp_path / "made/contact-sheet.jpg").exists() and not dataset.problems
    assert [{*one.sources} for one in dataset.samples if one.origin] == [{a.part, b.part} for a, b in sources]
    seen = digests_in(fingerprint(one.path for one in dataset.samples))
    assert {digest(one.path) for pair in sources for one in pair} < seen


@pytest.mark.parametrize(("seed", "part"), [(0, None), (1, None), (2, None), (3, "image"), (4, "*-{part}-*")])
def test_any_seed_holds_out_other_parts_and_loses_no_image(sources, tmp_path, seed, part):
    dataset = load_dataset([tmp_path / "real", tmp_path / "made"], seed, part=part)
    assert not made_from_held_out(dataset) and sum(bool(one.origin) for one in dataset.samples) == len(sources)
    assert {mark.label for one in dataset.split("val") for mark in one.marks} == {"pit", "chip"}
    assert not made_from_held_out(split_anew(dataset, 0.3, 0.3, seed))


def test_an_image_is_left_out_if_its_defects_part_is_held_out_under_another_name(sources, tmp_path):
    real, held = load_dataset([tmp_path / "real"]), sources[0][1].part
    samples = (replace(one, part=f"x{one.part}", split="val" if one.part == held else "train") for one in real.samples)
    write_dataset(replace(real, samples=tuple(samples)), tmp_path / "both")
    for kind in ("images", "labels"):  # renamed, and parted from their table
        for file in (tmp_path / "made" / kind / "train").iterdir():
            shutil.copy(file, tmp_path / "both" / kind / "val" / file.name.replace("_synthetic", ""))
    dataset = load_dataset([tmp_path / "both"])
    assert not made_from_held_out(dataset) and [problem.kind for problem in dataset.problems] == ["leak"] * 2
    assert sum(bool(one.origin) for one in dataset.samples) == len(sources) - 2


def test_held_out_sources_and_newer_stamps_are_refused(sources, tmp_path, monkeypatch):
    made = Made(*tile(np.random.default_rng(0)), [replace(sources[0][0], split="val")])
    with pytest.raises(ValueError, match="not a real training image"):
        write_set([made], tmp_path / "wrong", "patches")
    with monkeypatch.context() as newer:
        newer.setattr("models.datasets.stamp.FORMAT", 2)
        write_set([replace(made, sources=())], tmp_path / "newer", "render")
    with pytest.raises(InputError, match="newer station"):
        load_dataset([tmp_path / "newer"])

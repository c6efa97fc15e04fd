import json

import cv2
import numpy as np
import pytest
import scipy.linalg
import timm
import torch
from typer.testing import CliRunner

from imaging.errors import InputError, StationError
from imaging.files import read_image
from models.datasets import Mark, load_dataset
from models.defects import Extent
from models.synthesis.output import Made, real_sources, write_set
from models.synthesis.quality.distances import Features, fid, kid
from station.cli.main import app
from tests.models.datasets.sets import grain
from tests.models.synthesis.spots import SIZE, spotted
from tests.models.synthesis.threads import one_thread as one_thread


def normal(seed, count, width, shift=0.0):
    return torch.from_numpy(np.random.default_rng(seed).normal(shift, 1, (count, width)))


@pytest.fixture
def sets(tmp_path):
    """One mirrored and dimmed copy of a real defect, and two new ones."""
    folder = spotted(tmp_path / "set", each=10)
    real = real_sources(load_dataset([folder]))
    source = next(sample for sample in real if sample.marks)
    x, y, width, height = source.marks[0].box
    copy = np.uint8(0.7 * read_image(source.path)[:, ::-1])
    made = [Made(copy, (Mark("spot", Extent(SIZE[0] - x - width, y, width, height)),), real)]
    for seed in ("one", "two"):
        image = cv2.drawMarker(grain(seed, SIZE), (40, 30), 20, cv2.MARKER_CROSS, 10, 2)
        made.append(Made(image, (Mark("spot", Extent(34, 24, 13, 13)),), real))
    write_set(made, tmp_path / "made", "test")
    return folder, tmp_path / "made", source


def rows(folder, made, *options):
    words = ["synthesize", "quality", folder, "--synthetic", made, "--format", "jsonl", *options]
    result = CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)
    return [json.loads(line) for line in result.stdout.splitlines()], result.stderr


@pytest.mark.parametrize(("count", "width"), [(60, 8), (6, 40)])
def test_fid_agrees_with_its_formula_with_more_samples_than_features_or_fewer(count, width):
    real, made = normal(0, count, width), normal(1, count + 3, width, 0.5)
    one, other = ((each - each.mean(0)).numpy() / np.sqrt(len(each) - 1) for each in (real, made))
    shared = scipy.linalg.svdvals(one @ other.T).sum()
    expected = float((real.mean(0) - made.mean(0)).square().sum()) + (one**2).sum() + (other**2).sum() - 2 * shared
    assert fid(real, made) == pytest.approx(expected, rel=1e-4)


def test_kid_tells_a_shift_from_chance_and_gives_no_error_from_two_parts():
    real, parts = normal(0, 30, 16), [f"part {number // 3}" for number in range(30)]
    same, shifted = (kid(real, normal(1, 80, 16, shift), parts) for shift in (0, 1))
    assert abs(same.value) < 3 * same.error and shifted.value > 3 * shifted.error
    assert kid(real, real + 1, ["a", "b"] * 15).error is None


def test_each_image_gets_its_nearest_real_one_and_a_copy_comes_first(sets):
    folder, made, source = sets
    (copy, *others), _ = rows(folder, made, "--each")
    assert copy["nearest"] == str(source.path) and copy["likeness"] > 0.99
    assert len(others) == 2 and all(row["likeness"] < 0.9 for row in others)
    assert read_image(made.with_name("made-nearest.jpg")).size


def test_the_figures_come_with_a_warning_of_few_samples_and_of_the_copy(sets, tmp_path):
    torch.manual_seed(0)
    torch.save(timm.create_model("inception_v3", aux_logits=True).state_dict(), tmp_path / "untrained.pth")
    (row,), told = rows(*sets[:2], "--inception", tmp_path / "untrained.pth", "--most", 2)
    assert (row["label"], row["made"], row["held_out"], row["copies"]) == ("spot", 3, 2, 1)
    assert all(np.isfinite(row[key]) for key in ("fid", "kid", "kid_real"))
    assert "only 2 defects" in told and "1 of 3" in told


def test_mistakes_are_named(sets, tmp_path):
    folder, made, _ = sets
    with pytest.raises(InputError, match="No synthetic image"):
        rows(folder, folder, "--each")
    with pytest.raises(InputError, match="outside the data sets"):
        rows(folder, made, "--out", made / "sheet.jpg")
    with pytest.raises(StationError, match="--inception"):
        Features(tmp_path / "missing.safetensors")

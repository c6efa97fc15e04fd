import cv2
import numpy as np
import pytest
from typer.testing import CliRunner

from imaging.errors import InputError
from imaging.files import read_image
from imaging.surface.flaws import Floor, Kind
from models.classifier.counting import PatchCounts
from models.classifier.examples import FIRST_LABEL, UNSURE
from models.datasets import load_dataset
from models.synthesis.rendering import Look, render
from station.cli.main import app
from station.cli.synthesize_render import Flaw
from tests.models.synthesis.spots import spotted


def run(*words):
    result = CliRunner().invoke(app, ["synthesize", "render", *map(str, words)], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result


def test_renders_load_as_a_set_whose_labels_agree_with_their_masks(tmp_path):
    run("--out", tmp_path / "made", "--count", 12, "--size", 128)
    dataset = load_dataset([tmp_path / "made"])
    assert dataset.labels == ("scratch",) and not dataset.problems
    assert [(each.origin, each.split) for each in dataset.samples] == [("render", "train")] * 12
    assert sum(not sample.marks for sample in dataset.samples) == 3
    for sample in dataset.samples:
        mask = read_image(tmp_path / "made" / "masks" / "train" / sample.path.name)
        for x, y, width, height in (map(round, mark.box) for mark in sample.marks):
            assert cv2.boundingRect(mask[y : y + height, x : x + width]) == (0, 0, width, height)
        for x, y, width, height in (map(round, mark.box) for mark in sample.marks):
            mask[y : y + height, x : x + width] = 0
        assert not mask.any()


@pytest.mark.parametrize("light", ["dome", "ring"])
def test_all_three_scratches_occur_and_show(light):
    made = list(render(Look(96, light, "plastic", good_share=0), 12, seed=0))
    assert all(any(f"{floor} scratch" in each.note for each in made) for floor in Floor)
    ratios = []
    for each in made:
        detail = np.abs(each.image.astype(float) - cv2.medianBlur(each.image, 15))
        ratios.append(detail[each.mask > 0].mean() / detail[each.mask == 0].mean())
    assert np.median(ratios) > 2


def test_the_seed_decides_the_images():
    first, again, other = (next(render(Look(96), 1, seed)).image for seed in (1, 1, 2))
    assert np.array_equal(first, again) and not np.array_equal(first, other)


def test_renders_take_a_real_set_s_brightness_and_a_class_of_it(tmp_path):
    folder = spotted(tmp_path / "set", convert=lambda image: image // 3)
    run(folder, "--out", tmp_path / "made", "--count", 6, "--size", 96, "--kind", "pit", "--label", "Spot")
    dataset = load_dataset([folder, tmp_path / "made"])
    assert dataset.labels == ("spot",)
    levels = [np.median(read_image(sample.path)) for sample in dataset.samples if sample.origin]
    assert len(levels) == 6 and 30 < np.median(levels) < 45


def test_a_label_that_means_good_is_refused(tmp_path):
    with pytest.raises(InputError, match="no defect"):
        run("--out", tmp_path / "made", "--label", "OK")


def test_the_command_offers_every_kind():
    assert list(Flaw) == list(Kind)


def test_patches_are_counted_but_for_those_with_only_a_rim():
    truth, hot = np.zeros((100, 192), np.uint8), np.zeros((13, 24), bool)
    truth[5, 5], truth[5, 70], truth[99, 5] = FIRST_LABEL, UNSURE, FIRST_LABEL
    hot[7, 7] = hot[0, 8] = hot[12, 23] = True
    (counts := PatchCounts()).add(truth, hot)
    assert counts == PatchCounts(defective=2, found=1, good=3, false_alarms=1)

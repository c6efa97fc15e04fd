from dataclasses import replace

import pytest
import torch

from imaging.errors import InputError, StationError
from imaging.files import read_image
from models.datasets import load_dataset
from models.detection.training import framing, trainer
from models.detection.training.networks import as_published
from models.detection.training.trainer import Choices, train_detector
from models.evaluation import average_precision
from models.finders import load_finder
from models.training.plan import Plan
from models.training.pretrained import UNTRAINED, load_resnet


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    monkeypatch.setattr(framing, "CROP_RANGE_PX", (96, 96))
    monkeypatch.setattr(trainer, "BATCH", 6)


def test_a_detector_learns_and_its_file_scores_what_its_card_says(blots, tmp_path):
    dataset, plan = load_dataset([blots]), Plan(tmp_path / "model.onnx", steps=120, threads=1)
    card = train_detector(dataset, Choices(backbone=UNTRAINED), plan, print)
    assert card.figures["map50"] > 0.8
    finder, held_out = load_finder(plan.out), dataset.split("val")
    assert finder.labels == ("bar", "square") and finder.min_score == card.sight.min_score
    found = [finder.find(read_image(each.path), min_score=0.001) for each in held_out]
    assert average_precision(dataset.labels, held_out, found).map50 == pytest.approx(card.figures["map50"], abs=0.02)


@pytest.mark.parametrize(("architecture", "preset"), [("rtdetr", "small"), ("yolov8", "paper"), ("rtdetr", "paper")])
def test_the_other_networks_train_and_run_on_the_line(blots, tmp_path, architecture, preset):
    dataset, plan = load_dataset([blots]), Plan(tmp_path / "model.onnx", preset, steps=2, threads=1)
    dataset = replace(dataset, samples=(*dataset.split("train"), dataset.split("val")[0]))
    card = train_detector(dataset, Choices(architecture, UNTRAINED), plan, print)
    assert card.steps == 2 and architecture in card.data
    assert load_finder(plan.out).find(read_image(dataset.samples[0].path), min_score=1e-9)


def test_a_file_of_ultralytics_weights_is_the_starting_point(tmp_path):
    source = as_published("yolov8", 80, 3, None).model
    torch.save({"model": source}, tmp_path / "start.pt")
    started = as_published("yolov8", 2, 3, tmp_path / "start.pt").model
    assert torch.equal(started.model[1].conv.weight, source.model[1].conv.weight)
    with pytest.raises(InputError, match="not a rtdetr"):
        as_published("rtdetr", 2, 3, tmp_path / "start.pt")
    with pytest.raises(InputError, match="does not exist"):
        as_published("yolov8", 2, 3, tmp_path / "yolov8n.pt")


def test_a_backbone_comes_from_a_file_where_there_is_no_internet(tmp_path):
    resnet = load_resnet(UNTRAINED)
    torch.save(resnet.state_dict(), tmp_path / "resnet.pth")
    assert torch.equal(load_resnet(str(tmp_path / "resnet.pth")).conv1.weight, resnet.conv1.weight)
    with pytest.raises(StationError, match="--backbone"):
        load_resnet("no_such_network")


def test_good_images_alone_are_refused(blots, tmp_path):
    dataset = load_dataset([blots])
    dataset = replace(dataset, samples=tuple(each for each in dataset.samples if not each.marks))
    with pytest.raises(InputError, match="no labelled defect"):
        train_detector(dataset, Choices(backbone=UNTRAINED), Plan(tmp_path / "model.onnx", steps=1), print)

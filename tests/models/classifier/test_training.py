import json
from dataclasses import replace

import cv2
import numpy as np
import pytest
import torch
from typer.testing import CliRunner

from imaging.errors import InputError
from imaging.files import read_image, write_image
from models.card import Sight
from models.classifier import PatchClassifier
from models.classifier.examples import FIRST_LABEL, RENDERED_LABELS, random_crop, rendered
from models.classifier.trainer import DESIGNS, ClassifierTrainer, Lessons
from station.cli.main import app

torch.set_num_threads(1)  # its threads spin, and crawl on a loaded machine


def station(*words):
    result = CliRunner().invoke(app, [*map(str, words), "--format", "jsonl"], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return [json.loads(line) for line in result.stdout.splitlines()]


def test_the_paper_preset_is_as_published_and_learns():
    rng = np.random.default_rng(0)
    torch.manual_seed(0)
    examples = [rendered(rng, 64, 6, "train") for _ in range(2)]
    lessons = Lessons(examples, examples, (), Sight(labels=RENDERED_LABELS), 3, "", "")
    trainer = ClassifierTrainer(replace(DESIGNS["paper"], batch=2), lessons)
    losses = [trainer.step(np.random.default_rng(1), 0.0)["loss"] for _ in range(3)]
    assert losses[-1] < losses[0]
    network, features, shapes = trainer.network.eval(), torch.rand(1, 3, 64, 64), []
    with torch.no_grad():
        assert network.logits(features).shape == (1, 4, 1, 1) and network(features).shape == (1, 3, 8, 8)
        for stage in network.stages:
            shapes.append(tuple((features := stage(features)).shape[1:3]))
    assert shapes == [(64, 64), (256, 32), (512, 16), (1024, 8), (2048, 8)] and network.head.in_channels == 3904


def test_a_crops_truth_turns_with_its_picture():
    rng = np.random.default_rng(0)
    example = rendered(rng, 160, 8, "train")
    example = replace(example, image=np.where(example.truth >= FIRST_LABEL, 255, 0).astype(np.uint8))
    crops = [random_crop(example, 64, rng, mark) for mark in example.sample.marks * 4]
    assert all(np.array_equal(image > 0, truth >= FIRST_LABEL) for image, truth in crops)
    assert np.mean([image.any() for image, _ in crops]) > 0.8


def test_with_no_data_set_it_trains_on_renders(tmp_path):
    [card] = station("train", "classifier", "--steps", 2, "--threads", 1, "--out", tmp_path / "m.onnx")
    assert (card["kind"], card["steps"], card["labels"]) == ("classifier", 2, list(RENDERED_LABELS))
    assert "renders" in card["data"] and PatchClassifier.load(tmp_path / "m.onnx").min_score == card["min_score"]


def stained(rng, stain):
    """Red stains that are as bright as their ground, so that only colour shows them."""
    image, (x, y) = rng.normal(120, 4, (160, 192, 3)).astype(np.uint8), rng.integers(10, 70, 2).tolist()
    if stain:
        cv2.rectangle(image, (x, y), (x + 79, y + 79), (94, 94, 180), cv2.FILLED)
    return image, (x, y)


def test_it_learns_a_users_colour_defect_and_draws_its_heat_map(tmp_path):
    rng, folder, model = np.random.default_rng(0), tmp_path / "污点", tmp_path / "stain.onnx"
    for name in ("images", "labels"):
        (folder / name).mkdir(parents=True)
    (folder / "classes.txt").write_text("stain\n")
    for number in range(24):
        image, (x, y) = stained(rng, number % 2)
        write_image(folder / "images" / f"p{number}.png", image)
        line = f"0 {(x + 40) / 192} {(y + 40) / 160} {80 / 192} {80 / 160}\n"
        (folder / "labels" / f"p{number}.txt").write_text(line * (number % 2))
    [card] = station("train", "classifier", folder, "--steps", 60, "--threads", 1, "--out", model)
    assert (card["labels"], card["scale"], card["image_escapes"], card["image_false_rejects"]) == (["stain"], 0.5, 0, 0)

    image, (x, y) = stained(rng, True)
    write_image(tmp_path / "new.png", image)
    words = ["heatmap", tmp_path / "new.png", "--model", model, "--out"]
    [found] = station(*words, tmp_path / "heat.png", "--region", "0,0,192,160", "--min-score", 0.5)
    assert found["label"] == "stain" and found["box"] == pytest.approx([x, y, 80, 80], abs=33)
    blue, _, red = read_image(tmp_path / "heat.png", colour=True).astype(int).transpose(2, 0, 1)
    assert (red - blue)[y + 40, x + 40] > 80 > 15 > abs(red - blue)[-1, -1]
    with pytest.raises(InputError, match="would be lost"):
        station(*words, tmp_path / "new.png")

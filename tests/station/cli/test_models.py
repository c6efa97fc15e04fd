import json
import sys

import numpy as np
import pytest
import torch
from typer.testing import CliRunner

from drivers.sim.cell import feeding_cell
from drivers.sim.part import random_part
from imaging.errors import StationError
from imaging.files import read_image, write_image
from imaging.quality import mef_ssim
from models.fusion.scenes import simulated_bracket
from models.restoration import Restorer
from station.cli.main import app
from station.demo.lcm import write_recipe

torch.set_num_threads(1)  # its threads spin, and crawl on a loaded machine


def station(*words):
    result = CliRunner().invoke(app, [*map(str, words), "--format", "jsonl"], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return [json.loads(line) for line in result.stdout.splitlines()], result.stderr


@pytest.fixture
def exposures(tmp_path):
    """Three parts, named as `station replay` takes them."""
    for part in range(3):
        bracket = simulated_bracket(np.random.default_rng(part))
        for shot, image in zip(("@-2ev", "", "@+2EV"), bracket, strict=True):
            write_image(tmp_path / "曝光" / f"p{part}{shot}.png", image)
    return tmp_path / "曝光"


def test_fuse_aligns_and_keeps_the_first_frame(exposures):
    dark, bright = (read_image(exposures / name) for name in ("p0@-2ev.png", "p0@+2EV.png"))
    write_image(exposures / "moved.TIF", bright[3:, :-20])
    rows, said = station("fuse", exposures / "p0@-2ev.png", exposures / "moved.TIF", "--out", exposures / "fused.png")
    assert [row["moved"] for row in rows] == [False, True]
    assert rows[1]["y_px"] == pytest.approx(-3, abs=0.3)
    assert mef_ssim([dark, bright], read_image(exposures / "fused.png")) > 0.97
    assert "on cpu" in said


@pytest.mark.parametrize(
    ("names", "out", "message"),
    [
        (["p0.png"], "p2.png", "from 2 to"),
        (["p0.png", "p1.png"], "p2.png", "p1.png does not show the same scene"),
        (["p0.png", "gone.png"], "p2.png", "Cannot read"),
        (["p0.png", "p0@-2ev.png"], "p0.png", "would be lost"),
    ],
)
def test_fuse_refuses_and_loses_nothing(exposures, names, out, message):
    before = (exposures / out).read_bytes()
    with pytest.raises(StationError, match=message):
        station("fuse", *(exposures / name for name in names), "--out", exposures / out)
    assert (exposures / out).read_bytes() == before


def test_a_fusion_model_is_trained_on_a_folder_and_used(tmp_path, exposures):
    model = tmp_path / "mine.onnx"
    write_image(exposures / "p0@side.png", read_image(exposures / "p1.png"))
    (card,), _ = station("train", "fusion", exposures, "--steps", 2, "--out", model)
    assert card["data"] == "2 brackets from 曝光; figures on 1 more"
    _, said = station("fuse", *exposures.glob("p1*"), "--model", model, "--out", tmp_path / "fused.png")
    assert "ELANet (small)" in said


def test_the_restorer_adapts_to_a_recipe_and_leaves_out_bad_frames(tmp_path):
    cell, rng = feeding_cell((2736, 1824), seed=0), np.random.default_rng(0)
    write_recipe(tmp_path / "lcm", cell)
    write_image(tmp_path / "frames" / "empty.bmp", cell.photograph())
    arguments = ("train", "restorer", tmp_path / "lcm", tmp_path / "frames", "--steps", 3, "--out", tmp_path / "m.onnx")
    with pytest.raises(StationError, match="in none of the frames"):
        station(*arguments)
    for index in range(3):
        cell.part = random_part(cell.optics, rng)
        write_image(tmp_path / "frames" / f"p{index}.bmp", cell.photograph())
    (card,), said = station(*arguments)
    assert "Left out" in said and "empty.bmp" in said
    assert "2 frames" in card["data"]
    assert card["psnr_db"] > 29.14 > card["damaged_psnr_db"]
    assert Restorer.load(tmp_path / "m.onnx").model.card.steps == 3


def test_the_shipped_cards_are_shown_with_their_provider():
    rows, _ = station("model", "--provider", "cpu")
    assert [(row["kind"], row["provider"]) for row in rows] == [
        (kind, "cpu") for kind in ("classifier", "fusion", "restorer")
    ]


def test_training_names_the_extra_that_it_lacks(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxscript", None)
    with pytest.raises(StationError, match="train extra"):
        station("train", "restorer", "--steps", 1, "--out", tmp_path / "m.onnx")

import json
from dataclasses import replace

import cv2
import numpy as np
import pytest
import torch
from typer.testing import CliRunner

from imaging.errors import InputError, StationError
from imaging.files import read_image
from models.datasets import load_dataset
from models.datasets.digests import digest
from models.datasets.stamp import read_stamp
from models.defects import Extent
from models.runtime import Model
from models.synthesis.marks import is_sound
from models.synthesis.output import real_sources
from models.synthesis.translation.changes import changed_region
from models.synthesis.translation.drawing import Drawer
from models.synthesis.translation.layers import ContraNorm
from models.synthesis.translation.presets import DESIGNS
from models.synthesis.translation.run import Order, translate
from models.synthesis.translation.subject import sketch, study
from models.synthesis.translation.tiles import Stock
from models.synthesis.translation.trainer import TranslationTrainer
from models.training.plan import Plan
from station.cli.main import app
from tests.models.synthesis.spots import SIZE, spotted
from tests.models.synthesis.threads import one_thread as one_thread


@pytest.fixture(scope="module")
def real(tmp_path_factory):
    return real_sources(load_dataset([spotted(tmp_path_factory.mktemp("set"), labels=("spot", "line"))]))


def darken(tiles):
    return np.concatenate([tiles[:, :-1] - 0.5 * tiles[:, -1:], tiles[:, -1:]], axis=1)


def test_the_small_preset_learns_dark_spots_from_training_images_alone(tmp_path):
    folder, out = spotted(tmp_path / "零件"), tmp_path / "made"
    options = ["--steps", "80", "--count", "8", "--tile", "32", "--threads", "1", "--format", "jsonl"]
    words = ["synthesize", "translate", str(folder), "--out", str(out), *options]
    assert json.loads(CliRunner().invoke(app, words, catch_exceptions=False).stdout)["marks"] == {"spot": 8}
    allowed = {digest(sample.path) for sample in load_dataset([folder]).split("train")}
    made = [sample for sample in load_dataset([folder, out]).samples if sample.origin == "translate"]
    assert len(made) == 8
    for sample in made:
        x, y, width, height = map(round, sample.marks[0].box)
        image = read_image(sample.path)
        assert image[y : y + height, x : x + width].mean() < 0.85 * image.mean()
        assert max(width, height) < 25
        assert set(read_stamp(sample.path).digests) == allowed


@pytest.mark.parametrize("preset", ["paper", "cyclegan-paper", "cyclegan"])
def test_the_other_presets_train(real, preset):
    design, rng = replace(DESIGNS[preset], batch=2), np.random.default_rng(0)
    subject = study("spot", real, design, 32, 0)
    trainer = TranslationTrainer(design, subject, Stock.cut(subject, rng), "", float)
    networks = trainer.spoil, trainer.mend, *trainer.judges
    before = [next(network.parameters()).clone() for network in networks]
    assert all(np.isfinite(list(trainer.step(rng, 0.1).values())).all() for _ in range(2))
    assert not any(torch.equal(old, next(network.parameters())) for old, network in zip(before, networks, strict=True))


def test_a_stopped_run_resumes_in_its_second_class_and_ends_as_an_unbroken_one(real, tmp_path, monkeypatch):
    order, plan = Order(count=2, tile_px=32), Plan(tmp_path / "whole", steps=3)
    translate(real, order, plan, print)
    broken, step, taken = replace(plan, out=tmp_path / "broken"), TranslationTrainer.step, []

    def interrupted(trainer, rng, progress):
        taken.append(progress)
        if len(taken) == 5:
            raise KeyboardInterrupt
        return step(trainer, rng, progress)

    monkeypatch.setattr(TranslationTrainer, "step", interrupted)
    with pytest.raises(StationError, match="--resume"):
        translate(real, order, broken, print)
    with pytest.raises(InputError, match="earlier run"):
        translate(real, order, broken, print)
    with pytest.raises(InputError, match="Repeat its options"):
        translate(real[1:], order, replace(broken, resume=True), print)
    translate(real, order, replace(broken, resume=True), print)
    assert len(taken) == 7
    tiles = np.random.default_rng(0).random((1, 2, 32, 32), np.float32)
    whole, resumed = (Model.load(each.out / "class-1.onnx", "generator").run(tiles=tiles) for each in (plan, broken))
    assert np.allclose(whole, resumed, atol=1e-6) and not np.allclose(whole, tiles, atol=1e-4)


@pytest.mark.parametrize(
    ("order", "resume", "message"),
    [
        (Order(labels=["dent"]), False, "line, spot"),
        (Order(tile_px=40), False, "multiple"),
        (Order(), True, "no run"),
    ],
)
def test_mistakes_are_refused_before_training(real, tmp_path, order, resume, message):
    with pytest.raises(InputError, match=message):
        translate(real, order, Plan(tmp_path / "kept", resume=resume), print)


@pytest.mark.parametrize(
    "convert",
    [lambda grey: grey, lambda grey: grey * np.uint16(16), lambda grey: np.dstack([grey // 2, grey, grey])],
    ids=["grey", "12 bits", "colour"],
)
@pytest.mark.parametrize("scale", [1, 0.6])
def test_the_label_is_where_the_image_changed_and_nothing_else_does(tmp_path, convert, scale):
    real = real_sources(load_dataset([spotted(tmp_path, labels=("line",), convert=convert)]))
    subject, rng = replace(study("line", real, DESIGNS["small"], 32, 0), scale=scale), np.random.default_rng(1)
    for _ in range(5):
        made = Drawer(darken, subject, guided=True).attempt(rng)
        host = read_image(made.sources[0].path, colour=True)
        assert (made.image.shape, made.image.dtype) == (host.shape, host.dtype)
        change = np.atleast_3d(host.astype(float) - made.image).mean(axis=2) / host.mean()
        assert np.allclose(cv2.boundingRect(np.uint8(change > 0.2)), made.marks[0].box, atol=2)
        assert np.allclose(cv2.boundingRect(np.uint8(change != 0)), made.marks[0].box, atol=8)


@pytest.mark.parametrize("run", [lambda tiles: tiles, lambda tiles: tiles + 0.3], ids=["the same", "brighter"])
def test_a_tile_with_no_local_change_is_dropped(real, run):
    subject = study("spot", real, DESIGNS["paper"], 64, 0)
    assert Drawer(run, subject, guided=False).attempt(np.random.default_rng(0)) is None


def test_a_change_must_stand_out_from_the_texture():
    texture = cv2.GaussianBlur(np.random.default_rng(0).standard_normal((64, 64), np.float32), (0, 0), 1.5)[..., None]
    change = np.zeros_like(texture)
    change[10:20, 30:36], change[50:53, 5:8] = -0.2, 0.15
    assert cv2.boundingRect(changed_region(0.1 * texture, change).view(np.uint8)) == (30, 10, 6, 10)
    assert changed_region(texture, change) is None


def test_without_good_images_sound_stretches_serve_and_hosts_keep_their_marks(real):
    subject = study("spot", [sample for sample in real if sample.marks], DESIGNS["small"], 32, 0)
    rng = np.random.default_rng(0)
    assert np.quantile(Stock.cut(subject, rng).good.min(axis=(1, 2, 3)), 0.1) > -0.5
    made = next(filter(None, (Drawer(darken, subject, guided=True).attempt(rng) for _ in range(20))))
    assert made.marks[1:] == made.sources[0].marks != ()
    assert is_sound(made.sources[0], *np.cumsum(np.reshape(made.marks[0].box, (2, 2)), axis=0))


def test_a_chip_in_an_edge_stays_in_that_edge(real):
    source, rng = next(sample for sample in real if sample.marks), np.random.default_rng(0)
    chip = replace(source.marks[0], box=Extent(SIZE[0] - 8, 30, 8, 12))
    outlines = np.array([sketch(chip, source, replace(source, size=(300, 200)), rng) for _ in range(30)])
    assert np.allclose(outlines[..., 0].max(axis=1), 300, atol=0.01)
    assert np.ptp(outlines[..., 1].mean(axis=1)) > 50


def test_contranorm_follows_its_formula():
    features = torch.randn(1, 6, 3, 4, generator=torch.Generator().manual_seed(0))
    rows = features[0].flatten(1).T
    unit = rows / rows.norm(dim=1, keepdim=True)
    expected = torch.layer_norm(rows - 0.4 * (unit @ unit.T / 0.5).softmax(1) @ rows, [6])
    assert torch.allclose(ContraNorm(0.4, 0.5)(features)[0].flatten(1).T, expected, atol=1e-5)

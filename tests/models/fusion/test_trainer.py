from dataclasses import replace

import numpy as np
import pytest
import torch
import torchvision

from imaging.errors import InputError
from imaging.quality import mef_ssim
from models.fusion import Fuser
from models.fusion.losses import InformationMeasure, mef_ssim_loss, paper_loss
from models.fusion.scenes import simulated_bracket
from models.fusion.trainer import DESIGNS, FusionTrainer
from models.training.loop import train
from models.training.plan import Plan

torch.set_num_threads(1)  # its threads spin, and crawl on a loaded machine


@pytest.fixture(scope="module")
def bracket():
    return [each[:160, :160] for each in simulated_bracket(np.random.default_rng(3))]


@pytest.fixture(scope="module")
def vgg16(tmp_path_factory):
    """The layout of torchvision's file, with random weights."""
    path = tmp_path_factory.mktemp("vgg") / "vgg16.pth"
    torch.manual_seed(0)
    layers = torchvision.models.vgg.make_layers(torchvision.models.vgg.cfgs["D"])
    torch.save(layers.state_dict(prefix="features."), path)
    return str(path)


def scene(images):
    return torch.from_numpy(np.array(images, np.float32) / 255)[None, :, None]


def test_the_paper_preset_trains_and_exports(tmp_path, bracket, vgg16):
    trainer = FusionTrainer(replace(DESIGNS["paper"], batch=1, held_out_crops=1), [bracket], [bracket], "", vgg16)
    before = {name: weight.detach().clone() for name, weight in trainer.network.named_parameters()}
    plan = Plan(tmp_path / "paper.onnx", "paper", steps=3)
    train(lambda: trainer, plan, print)

    still = [name for name, weight in trainer.network.named_parameters() if torch.equal(weight, before[name].cpu())]
    assert all(name.endswith("pointwise.bias") for name in still)  # a softmax ignores a bias
    colour = [np.dstack([each[:50, :70]] * 3) for each in bracket]
    assert Fuser.load(plan.out).fuse(colour).shape == (50, 70, 3)


def test_the_small_preset_learns_to_raise_mef_ssim(bracket):
    torch.manual_seed(0)
    trainer = FusionTrainer(replace(DESIGNS["small"], batch=1), [bracket], [], "", None)
    losses = [trainer.step(np.random.default_rng(0), 0.1)["mef_ssim"] for _ in range(30)]
    assert losses[-1] < 0.9 * losses[0]


def test_the_mef_ssim_loss_is_the_measure(bracket):
    fused = Fuser().fuse(bracket)
    assert 1 - mef_ssim_loss(scene(bracket), scene([fused])[0]) == pytest.approx(mef_ssim(bracket, fused), abs=1e-4)


@pytest.mark.parametrize("with_vgg", [False, True])
def test_the_loss_leans_to_the_exposure_that_shows_more(bracket, vgg16, with_vgg):
    exposures = scene([bracket[1] // 8 + 100, bracket[1]])
    shares = InformationMeasure(vgg16 if with_vgg else None)(exposures)
    assert shares.sum() == pytest.approx(1) and shares[0, 1] > shares[0, 0]
    assert paper_loss(exposures, exposures[:, 1], shares) < paper_loss(exposures, exposures[:, 0], shares)


def test_another_file_is_not_taken_for_vgg16(tmp_path):
    (tmp_path / "notes.pth").write_text("notes")
    with pytest.raises(InputError, match="--vgg16"):
        InformationMeasure(str(tmp_path / "notes.pth"))

from dataclasses import replace

import numpy as np
import pytest
import torch

from models.datasets import load_dataset
from models.synthesis.patches.gan.networks import DmgfSle
from models.synthesis.patches.gan.squares import Squares
from models.synthesis.patches.gan.trainer import PatchTrainer
from models.synthesis.patches.maker import Maker
from models.synthesis.patches.regions import key_regions
from models.synthesis.patches.stock import Stock
from tests.models.synthesis.tiles import tiles


@pytest.fixture(scope="module")
def stock(tmp_path_factory):
    return Stock(load_dataset([tiles(tmp_path_factory.mktemp("tiles"), ("chip", ""), 8)]).split("train"), (), 0)


def test_a_square_becomes_a_patch_again_that_names_all_that_the_gan_saw(stock):
    squares, real = Squares(stock.real["chip"], 64), stock.real["chip"][0]
    upright, flipped = squares.patch(squares.real[0]), squares.patch(squares.real[1])
    assert (upright.shape != real.shape).mean() < 0.02 and np.abs(upright.contrast - real.contrast).mean() < 0.02
    assert [patch.contacts[0].outward.tolist() for patch in (upright, flipped)] == [[0, -1], [0, 1]]
    assert squares.patch(np.full_like(squares.real[0], -1)) is None
    stock.generated = {"chip": [flipped]}
    images = Maker(stock, key_regions(stock.samples, stock.labels, None)).images(0)
    made = next(made for made in images if "with chip from the GAN" in made.note)
    assert made.marks[0].box.y == 0 and {one for one in stock.samples if one.marks} <= set(made.sources)


def test_the_paper_preset_trains_its_three_fusions(stock):
    torch.set_num_threads(1)
    torch.manual_seed(0)
    trainer = PatchTrainer(Squares(stock.real["chip"][:1], 256).real, "paper", "untrained", "")
    trainer.design = replace(trainer.design, batch=1)
    for step in range(2):
        assert np.isfinite(list(trainer.step(np.random.default_rng(step), 0.0).values())).all()
    fusions = [module for module in trainer.generator.modules() if isinstance(module, DmgfSle)]
    assert len(fusions) == 3 and all(0 < abs(w.item() - 0.5) < 1e-3 for one in fusions for w in (one.alpha, one.beta))

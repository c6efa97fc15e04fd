from dataclasses import replace
from itertools import islice

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csgraph, diags, eye, kron, linalg

from imaging.errors import InputError
from imaging.files import read_image, write_image
from models.datasets import load_dataset
from models.synthesis.output import real_sources
from models.synthesis.patches.blend import CONTRAST_RANGE
from models.synthesis.patches.lines import straightened
from models.synthesis.patches.maker import Maker
from models.synthesis.patches.poisson import membrane
from models.synthesis.patches.refine import boundary_of, loss, refine
from models.synthesis.patches.regions import key_regions
from models.synthesis.patches.shapes import grown
from models.synthesis.patches.stock import Stock
from models.synthesis.patches.warp import draw_warp
from tests.models.synthesis.tiles import DARKER, HEIGHT, WIDTH, tiles


def stock_of(folder):
    return Stock(real_sources(load_dataset([folder])), (), 0)


def make(stock, count, regions=None, seed=0, refined=False):
    maker = Maker(stock, key_regions(stock.samples, stock.labels, regions), refined)
    return list(islice(maker.images(seed), count))


def new_marks(made):
    return made.marks[: len(made.marks) - len(made.sources[0].marks)]


def ratio_to_host(made):
    return made.image / read_image(made.sources[0].path, colour=True)


@pytest.fixture(scope="module")
def stock(tmp_path_factory):
    return stock_of(tiles(tmp_path_factory.mktemp("瓦")))


@pytest.fixture(scope="module")
def images(stock):
    return make(stock, 60)


@pytest.mark.parametrize("centre", [(30, 35), (0, 20)])
def test_the_membrane_solves_laplaces_equation(centre):
    rows, columns = np.mgrid[:61, :70]
    hole = np.hypot(rows - centre[0], columns - centre[1]) < 24
    levels = (np.sin(rows / 15) + columns / 40 + 9 * hole).astype(np.float32)
    down, across = (diags([1.0, 1.0], [-1, 1], (length, length)) for length in hole.shape)
    laplacian, inside = csgraph.laplacian(kron(down, eye(70)) + kron(eye(61), across)).tocsr(), hole.ravel()
    exact = linalg.spsolve(laplacian[inside][:, inside], -laplacian[inside][:, ~inside] @ levels[~hole])
    filled = membrane(levels[..., None], hole)[..., 0]
    assert (filled[~hole] == levels[~hole]).all()
    assert np.abs(filled[hole] - exact).max() < 0.03 * np.ptp(exact)


@given(st.integers(0, 2**32), st.sampled_from(["pit", "chip"]))
def test_a_warp_can_be_undone(stock, seed, label):
    patch = stock.real[label][0]
    warp = draw_warp(patch, 2.0, np.random.default_rng(seed))
    assert warp.backward(warp.forward(patch.points)) == pytest.approx(patch.points, abs=1e-2)


def test_labels_are_tight_and_nothing_else_darkens(images):
    for made in images:
        dark = ratio_to_host(made) < 0.82
        for x, y, width, height in (map(int, mark.box) for mark in new_marks(made)):
            near = dark[max(y - 3, 0) : y + height + 3, max(x - 3, 0) : x + width + 3]
            assert np.abs(np.ptp(np.argwhere(near), axis=0) + 1 - (height, width)).max() <= 3
            near[:] = False
        assert not dark.any()


def test_contrast_is_a_factor_at_any_exposure(images):
    cores = {False: [], True: []}
    for made in images:
        for x, y, width, height in (map(int, mark.box) for mark in new_marks(made) if mark.label == "pit"):
            cores[bool(np.median(made.image) > 100)].append(ratio_to_host(made)[y + height // 2, x + width // 2])
    for ratios in cores.values():
        assert np.median(ratios) == pytest.approx(DARKER, abs=0.08)
        assert DARKER ** CONTRAST_RANGE[1] - 0.12 < min(ratios) < max(ratios) < DARKER ** CONTRAST_RANGE[0] + 0.1


def test_defects_stay_where_real_ones_lie_and_vary(images):
    boxes = {label: [m.box for one in images for m in new_marks(one) if m.label == label] for label in ("pit", "chip")}
    assert all(box.y == 0 or (box.y < 15 and box.x + box.width == WIDTH) for box in boxes["chip"])
    assert all(box.x + box.width < WIDTH / 2 for box in boxes["pit"])
    assert all(len({box[2:] for box in each}) > 15 for each in boxes.values())


def test_good_images_have_seams_too_and_real_defects_keep_their_labels(images):
    good = [made for made in images if not made.marks]
    assert len(good) == 6 and all((ratio_to_host(made) != 1).sum() > 100 for made in good)
    defective = [made for made in images if made.sources[0].marks]
    assert defective and all(made.marks[-1] == made.sources[0].marks[0] for made in defective)


def test_a_seed_repeats_its_images(stock, images):
    assert (make(stock, 1)[0].image == images[0].image).all()
    assert (make(stock, 1, seed=1)[0].image != images[0].image).any()


def test_a_drawn_region_holds_whole_defects(stock, tmp_path):
    mask = np.zeros((HEIGHT // 2, WIDTH // 2), np.uint8)
    mask[20:-2, 34:-2] = 255
    write_image(tmp_path / "PIT.png", mask)
    for regions, labels in ((tmp_path, {"pit"}), (tmp_path / "PIT.png", {"pit", "chip"})):
        marks = [mark for made in make(stock, 8, regions) for mark in new_marks(made) if mark.label in labels]
        assert {mark.label for mark in marks} == labels and all(m.box.x >= 66 and m.box.y >= 38 for m in marks)
    write_image(tmp_path / "dent.png", mask * 0)
    for regions, words in ((tmp_path, "named for classes: chip.png"), (tmp_path / "dent.png", "all black")):
        with pytest.raises(InputError, match=words):
            make(stock, 1, regions)


def test_blends_that_vanish_are_dropped(tmp_path):
    stock = stock_of(tiles(tmp_path, ("pit", ""), 4))
    stock.real["pit"] = [replace(patch, contrast=patch.contrast / 50) for patch in stock.real["pit"]]
    maker = Maker(stock, key_regions(stock.samples, stock.labels, None))
    assert not any(made.marks for made in maker.images(0)) and maker.vanished > 100


@pytest.mark.parametrize("boxes", [False, True])
def test_a_crack_round_a_corner_also_runs_straight_in_from_either_edge(tmp_path, boxes):
    patch = stock_of(tiles(tmp_path, ("crack",), 1, boxes=boxes)).real["crack"][0]
    lines = straightened(patch)
    assert sorted(line.contacts[0].outward.tolist() for line in lines) == [[-1, 0], [0, -1]]
    for line in lines:
        assert line.extent_px[0] == pytest.approx(74, abs=8) and line.extent_px[1] < 9
        assert np.percentile(line.contrast[line.shape], 30) < -0.3


@pytest.mark.parametrize(
    "convert", [lambda image: image.astype(np.uint16) * 16, lambda image: np.dstack([image // 2, image, image])]
)
def test_depth_and_colour_are_kept_with_boxes_alone_and_no_good_image(tmp_path, convert):
    for made in make(stock_of(tiles(tmp_path, ("pit", "chip"), 4, convert=convert, boxes=True)), 4, refined=True):
        host = read_image(made.sources[0].path, colour=True)
        assert (made.image.dtype, made.image.shape) == (host.dtype, host.shape)
        assert new_marks(made) and ratio_to_host(made).min() < 0.75


def test_refinement_lowers_its_loss_and_touches_only_the_patch():
    rng, shape = np.random.default_rng(0), np.zeros((30, 30), bool)
    shape[10:20, 12:18] = True
    support, patch = grown(shape, 4), np.float32(-0.5) * shape[..., None]
    blend = (patch * 0.8 + rng.normal(0, 0.05, patch.shape)).astype(np.float32)
    refined, rest = refine(blend, patch, shape, support), (patch, shape, boundary_of(shape, support))
    (before, gradient), nudge = loss(blend, *rest), rng.normal(0, 1e-3, patch.shape).astype(np.float32)
    slope = (loss(blend + nudge, *rest)[0] - loss(blend - nudge, *rest)[0]) / 2
    assert slope == pytest.approx((gradient * nudge).sum(), rel=0.02)
    assert loss(refined, *rest)[0] < 0.3 * before and (refined[~support] == blend[~support]).all()

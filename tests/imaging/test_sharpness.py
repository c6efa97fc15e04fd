import cv2
import numpy as np
import pytest

from imaging.errors import InputError
from imaging.geometry import Box
from imaging.pixels import white_level
from imaging.sharpness import histogram, measure


def disc(blur_px=0.0, gain=1.0, noise=2.0, size=300):
    light = np.full((size, size), 60, np.float32)
    cv2.circle(light, (size // 2, size // 2), size // 3, 190, -1)
    light = cv2.GaussianBlur(light, (0, 0), blur_px) if blur_px else light
    return np.clip(light * gain + np.random.default_rng(0).normal(0.5, noise, light.shape), 0, 255).astype(np.uint8)


def test_sharpness_is_the_variance_of_the_laplacian():
    image = disc(1)
    assert measure(image).sharpness == pytest.approx(cv2.Laplacian(image, cv2.CV_64F)[1:-1, 1:-1].var(), rel=1e-4)


@pytest.mark.parametrize("noise", [1, 3, 8])
def test_noise_is_not_raised_by_edges(noise):
    measures = measure(disc(noise=noise))
    assert (measures.noise, measures.grain) == pytest.approx((noise, noise), rel=0.08)


@pytest.mark.parametrize("blur_px", [1, 2, 4, 8])
@pytest.mark.parametrize(("gain", "size"), [(1, 300), (0.4, 300), (1, 1500)])
def test_blur_is_in_pixels_at_any_exposure_and_size(blur_px, gain, size):
    assert measure(disc(blur_px, gain, size=size)).blur_px == pytest.approx(blur_px, rel=0.2)


def test_noise_alone_has_no_edges_and_no_clarity():
    for image in (disc()[:45], np.zeros((64, 64), np.uint8)):
        assert (measure(image).blur_px, measure(image).clarity) == (None, 0)


def test_clarity_falls_with_blur_noise_and_darkness():
    best = measure(disc(1)).clarity
    assert all(measure(worse).clarity < 0.6 * best for worse in (disc(2), disc(1, noise=4), disc(1, gain=0.5)))


def test_exposure_in_a_box_at_any_depth():
    image = np.full((100, 100), 128, np.uint8)
    image[:10], image[80:] = 255, 0
    for same in (
        image,
        image.astype(np.uint16) * 257,
        np.dstack([image] * 3),
        np.round(image * 16.0588).astype(np.uint16),
    ):
        measures = measure(same)
        assert (measures.clipped, measures.black, measures.mean) == pytest.approx((0.1, 0.2, 0.451), abs=0.001)
        assert histogram(same, 4) == pytest.approx([0.2, 0, 0.7, 0.1], abs=0.03)
    assert measure(image, Box(0, 0, 50, 40)).clipped == 0.25
    assert measure(np.dstack([image * 0, image * 0, image])).clipped == pytest.approx(0.1)
    assert measure(image.astype(np.uint16), white=65535).black == 1


def test_a_dim_16_bit_frame_is_not_taken_for_a_14_bit_one():
    levels = np.arange(900, dtype=np.uint16).reshape(30, 30)
    assert white_level(levels << 4 | levels >> 8) == 65535
    assert white_level(levels + 9000) == 16383


@pytest.mark.parametrize(
    ("box", "message"), [(Box(290, 0, 30, 30), "does not lie inside"), (Box(0, 0, 9, 99), "too small")]
)
def test_bad_boxes(box, message):
    with pytest.raises(InputError, match=message):
        measure(disc(), box)

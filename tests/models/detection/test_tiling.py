from dataclasses import replace

import cv2
import numpy as np
import pytest

from imaging.errors import InputError
from imaging.geometry import Box
from models.detection import Detector, Network, Tiling
from models.detection.seams import Look, join
from models.detection.tiles import cover
from tests.models.detection.spotter import LEVELS, outline

PERFECT = Network(outline, tuple(LEVELS), channels=1)


def marked(random, width, height, count=14):
    """Pits, blots and scratches at any angle, up to the frame's length, whose boxes keep apart."""
    image, truth = np.zeros((height, width), np.uint8), []
    for _ in range(count):
        label, alone = str(random.choice(list(LEVELS))), np.zeros_like(image)
        start = random.integers(0, (width, height))
        if label == "scratch":
            end = start + random.integers(-500, 500, 2) * random.choice([0.02, 0.3, 1], 2)
            cv2.line(alone, start.tolist(), end.astype(int).tolist(), LEVELS[label], 3)
        else:
            cv2.circle(alone, start.tolist(), int(random.choice([2, 6, 20, 90])), LEVELS[label], -1)
        x, y, across, down = box = cv2.boundingRect(alone)
        if all(
            x > a + w + 12 or a > x + across + 12 or y > b + h + 12 or b > y + down + 12 for _, (a, b, w, h) in truth
        ):
            image |= alone
            truth.append((label, box))
    return image, sorted(truth)


def boxes(defects):
    return sorted((defect.label, tuple(round(value) for value in defect.box)) for defect in defects)


def watched(network):
    sizes = []
    return replace(network, run=lambda images: sizes.append(images.shape[:1:-1]) or outline(images)), sizes


@pytest.mark.parametrize("seed", range(60))
def test_each_defect_counts_once_with_its_whole_box(seed):
    random = np.random.default_rng(seed)
    image, truth = marked(random, *random.integers(300, 900, 2))
    tile_px, overlap = int(random.choice([128, 192, 256])), float(random.choice([0, 0.1, 0.25, 0.25, 0.5]))
    network = replace(PERFECT, size=(tile_px, tile_px) if seed % 2 else None)
    detector = Detector(network, Tiling("tiles", tile_px, overlap), threads=1 + seed % 3)
    assert boxes(detector.find(image)) == truth


@pytest.mark.parametrize("seed", range(20))
def test_a_network_that_places_boxes_loosely_still_counts_each_once(seed):
    random = np.random.default_rng(seed)

    def loose(images):
        output = outline(images)
        output[0, :4] += random.uniform(-0.1, 0.1, output[0, :4].shape) * np.tile(
            np.minimum(output[0, 2:4], 15), (2, 1)
        )
        output[0, 4:] *= random.uniform(0.5, 1, output[0, 4:].shape)
        return output

    image, truth = marked(random, 900, 700)
    found = boxes(Detector(replace(PERFECT, run=loose), Tiling("tiles", 256)).find(image))
    assert len(found) == len(truth)
    for label, box in truth:
        assert min(np.abs(np.subtract(box, other)).max() for kind, other in found if kind == label) <= 4


def test_scratches_side_by_side_over_a_seam_stay_two():
    image = np.zeros((200, 600), np.uint8)
    for y in (40, 90):  # their whole boxes overlap
        cv2.line(image, (20, y), (580, y + 60), 255, 2)
    found = Detector(PERFECT, Tiling("tiles", 256)).find(image)
    assert [round(defect.box.width) for defect in found] == [563, 563]


def look(window, *found):
    return Look(np.array(window, np.float32), np.array(found, np.float32).reshape(-1, 6))


def test_a_piece_of_another_class_yields_only_to_a_surer_whole_view():
    whole = look((480, 0, 1120, 640), (600, 100, 700, 110, 0.8, 0))
    for score, count in ((0.5, 1), (0.9, 2)):
        assert len(join([look((0, 0, 640, 640), (600, 100, 640, 110, score, 1)), whole])) == count


def test_faint_boxes_neither_stretch_nor_bridge_sure_ones():
    sure = [(500, 100, 640, 110, 0.9, 0), (960, 100, 1100, 110, 0.8, 0)]
    middle = look((480, 0, 1120, 640), (500, 90, 1100, 120, 0.01, 0))
    joined = join([look((0, 0, 640, 640), sure[0]), middle, look((960, 0, 1600, 640), sure[1])])
    assert joined.tolist() == [pytest.approx(box) for box in sure]


def test_a_sure_view_of_a_part_does_not_shorten_the_defect():
    looks = [
        look((0, 0, 640, 640), (500, 100, 610, 110, 0.9, 0)),
        look((480, 0, 1120, 640), (500, 100, 900, 110, 0.5, 0)),
    ]
    assert join(looks).tolist() == [pytest.approx([500, 100, 900, 110, 0.9, 0])]


@pytest.mark.parametrize("seed", range(40))
def test_windows_cover_the_regions_and_hold_any_small_defect_whole(seed):
    random = np.random.default_rng(seed)
    frame = tuple(random.integers(20, 700, 2).tolist())
    regions = [
        Box(*random.integers(0, frame).tolist(), *random.integers(1, 500, 2).tolist()).inside(*frame)
        for _ in range(random.integers(1, 6))
    ]
    windows = cover(regions, frame, (128, 128), 0.25, (128, 128) if seed % 2 else (32, 32))
    assert all(window.fits(*frame) and max(window[2:]) <= 128 for window in windows)
    for region in regions * 20:
        width, height = np.minimum(region[2:], 32)
        x, y = random.integers(region[:2], (region.x + region.width - width + 1, region.y + region.height - height + 1))
        assert any(Box(x - window.x, y - window.y, width, height).fits(*window[2:]) for window in windows)


def test_only_the_regions_are_looked_at_and_reported():
    image = np.zeros((3000, 4000), np.uint8)
    image[1000:1010, 1090:1110] = image[1000:1004, 1120:1124] = image[2000:2010, 3000:3010] = 255
    network, sizes = watched(PERFECT)
    detector = Detector(network)
    assert boxes(detector.find(image, [Box(900, 900, 200, 200), Box(3990, -50, 100, 60)])) == [
        ("scratch", (1090, 1000, 20, 10))
    ]
    assert sizes == [(288, 288), (96, 96)]
    with pytest.raises(InputError, match="outside the image"):
        detector.find(image, [Box(4000, 0, 10, 10)])


@pytest.mark.parametrize(
    ("changes", "tiling", "frame", "expected"),
    [
        ({}, Tiling(), (200, 200), [(224, 224)]),
        ({}, Tiling(), (1130, 460), [(1152, 480)]),
        ({"scale": 0.5}, Tiling(), (1130, 460), [(576, 256)]),
        ({}, Tiling(tile_px=640), (1120, 460), [(640, 480)] * 2),
        ({}, Tiling("whole"), (1600, 640), [(1600, 640)]),
        ({}, Tiling(), (1600, 640), [(640, 640)] * 3),
        ({"size": (640, 640)}, Tiling(), (200, 200), [(640, 640)]),
        ({"fit": (640, 640)}, Tiling(), (1130, 460), [(640, 288)]),
        ({"fit": (320, 320)}, Tiling(), (500, 1263), [(128, 320)]),
        ({"fit": (640, 640)}, Tiling("tiles"), (1600, 640), [(640, 640)] * 3),
        ({"fit": (640, 640)}, Tiling(), (1600, 640), [(640, 256)] + [(640, 640)] * 3),
    ],
)
def test_what_the_network_is_shown(changes, tiling, frame, expected):
    network, sizes = watched(replace(PERFECT, **changes))
    Detector(network, tiling).find(np.zeros(frame[::-1], np.uint8))
    assert sizes == expected


@pytest.mark.parametrize(
    "changes", [{"scale": 0.5}, {"scale": 2}, {"fit": (320, 320)}, {"fit": (320, 320), "size": (320, 320)}]
)
def test_boxes_come_back_in_the_image_s_pixels(changes):
    image = np.zeros((900, 1400), np.uint8)
    image[300:420, 200:1000] = 255
    [defect] = Detector(replace(PERFECT, **changes)).find(image)
    assert defect.box == pytest.approx((200, 300, 800, 120), abs=2)


def test_depth_and_colour_do_not_matter():
    image, truth = marked(np.random.default_rng(0), 300, 200)
    wide = image.astype(np.uint16)
    twelve_bits = np.round(wide * (4095 / 255)).astype(np.uint16)
    for channels in (1, 3):
        for same in (wide * 257, twelve_bits, image[..., None], np.dstack([image] * 3), np.dstack([wide * 257] * 4)):
            assert boxes(Detector(replace(PERFECT, channels=channels)).find(same)) == truth


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: Tiling(tile_px=8), "64 to 4096"),
        (lambda: Tiling(overlap=25), "a share"),
        (lambda: Detector(replace(PERFECT, size=(320, 320)), Tiling(tile_px=640)), "takes only 320 x 320"),
        (lambda: Detector(PERFECT).find(np.zeros((9, 9))), "uint8 or uint16"),
        (lambda: Detector(PERFECT).find(np.zeros((9, 9), np.uint8), min_score=25), "from 0 to 1"),
        (lambda: Detector(PERFECT, Tiling("whole")).find(np.zeros((5000, 5000), np.uint8)), "too large"),
        (lambda: Detector(replace(PERFECT, scale=16)).find(np.zeros((1000, 1000), np.uint8)), "megapixels"),
    ],
)
def test_what_cannot_work_is_refused(attempt, message):
    with pytest.raises(InputError, match=message):
        attempt()

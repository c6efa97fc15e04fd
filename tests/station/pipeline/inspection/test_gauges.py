import numpy as np
import pytest

from benchmarks.gauges import CASES, errors
from imaging.geometry import Pose
from recipes.gauges import Gauge
from station.pipeline.inspection.areas import UNMOVED
from station.pipeline.inspection.calipers import Scanner
from station.pipeline.inspection.gauges import read_gauge
from station.pipeline.inspection.ruler import PIXELS, Ruler
from tests.station.matching.pictures import block, draw
from tests.station.pipeline.inspection.plates import disc

MIDDLE = Pose(99.5, 99.5)
BARS = [block(5, 60, 40, (-40, 0)), block(8, 60, 100, (0, 0)), block(3, 60, 60, (40, 0))]
ACROSS = [40, 80, 120, 40]


def read(marks, ruler=PIXELS, **keys):
    image = draw((200, 200), *((mark, MIDDLE) for mark in marks))
    return read_gauge(Gauge(**{"name": "g", "unit": "px", **keys}), Scanner(image, 255, UNMOVED, ruler))


@pytest.mark.parametrize("kind", CASES)
@pytest.mark.parametrize("blur_px", [0.6, 1.0, 2.5])
def test_calipers_repeat_to_a_twentieth_of_a_pixel(kind, blur_px):
    misses, _ = errors(kind, blur_px, count=30)
    assert misses.std() < 0.05 and abs(misses.mean()) < 0.05


@pytest.mark.parametrize(
    ("keys", "width"),
    [
        ({}, 16),
        ({"choose": "first"}, 10),
        ({"choose": "last"}, 6),
        ({"choose": "first", "edge": "falling"}, 27),
        ({"choose": "first", "min_contrast": 0.3}, 16),
        ({"choose": "first", "angle_deg": 180}, 6),
    ],
)
def test_a_width_takes_the_edges_that_it_is_told_to(keys, width):
    assert read(BARS, kind="width", box=ACROSS, **keys).value == pytest.approx(width, abs=0.1)


def test_a_distance_runs_between_lines_and_the_centres_of_circles():
    marks = [disc(15, 90, (-50, 30)), disc(10, -60, (10, -50)), block(30, 90, 70, (90, 0))]
    hole, other = ({"box": box, "shape": "circle"} for box in ([36, 114, 30, 30], [99, 41, 20, 20]))
    side = {"box": [145, 60, 30, 60]}
    values = [
        read(marks, kind="distance", **one, to=two).value for one, two in ((hole, other), (hole, side), (side, other))
    ]
    assert values == pytest.approx([100, 110, 50], abs=0.08)


def test_parallel_edges_read_about_zero_whichever_way_they_are_scanned():
    to = {"box": [102, 60, 20, 80], "angle_deg": 180}
    assert read(BARS, kind="angle", box=[78, 60, 20, 80], to=to).value == pytest.approx(0, abs=0.1)


def test_a_burr_does_not_pull_a_diameter():
    burred = [disc(50, 90), disc(7, 90, (54, 0))]
    assert read(burred, Ruler(0.1), kind="diameter", box=[50, 50, 100, 100], unit="mm").value == pytest.approx(
        10, abs=0.01
    )


@pytest.mark.parametrize(
    ("marks", "keys"),
    [
        ([], {"kind": "width", "box": ACROSS}),
        ([block(60, 90, 90, (60, 0))], {"kind": "width", "box": ACROSS}),  # one edge only
        ([block(8, 60, 12)], {"kind": "width", "box": ACROSS}),  # too faint
        ([block(8, 60, 90, (0, -58))], {"kind": "width", "box": ACROSS}),  # half broken off
        ([block(59.5, 60, 90)], {"kind": "width", "box": ACROSS}),  # cut by the box
        ([block(45, 45, 90)], {"kind": "diameter", "box": [50, 50, 100, 100], "search_px": 25}),
        ([disc(30, 90)], {"kind": "diameter", "box": [50, 50, 100, 100]}),
    ],
)
def test_an_edge_that_is_not_there_never_passes(marks, keys):
    reading = read(marks, **keys)
    assert (reading.value, reading.passed) == (None, False)


def test_noise_is_not_an_edge():
    for seed in range(20):
        scanner = Scanner(np.random.default_rng(seed).integers(0, 256, (200, 200), np.uint8), 255, UNMOVED, PIXELS)
        for kind, box in (("width", ACROSS), ("diameter", [50, 50, 100, 100])):
            assert not read_gauge(Gauge(name="g", kind=kind, box=box, unit="px"), scanner).passed


def test_presence_by_brightness_and_by_the_largest_blob():
    marks, box = [disc(20, 120), disc(5, 120, (-32, -32))], [60, 60, 80, 80]
    area = read(marks, Ruler(0.5), kind="area", box=box, blob="bright", threshold=150 / 255, unit="mm", min=300)
    assert (area.value, area.unit, area.passed) == (pytest.approx(np.pi * 100, rel=0.02), "mm2", True)
    assert read([], kind="area", box=box, blob="bright", min=1).value == 0
    assert read(marks, kind="brightness", box=[90, 90, 20, 20], min=0.7).value == pytest.approx(210 / 255, abs=0.005)
    assert not read([], kind="brightness", box=[90, 90, 20, 20], min=0.7).passed

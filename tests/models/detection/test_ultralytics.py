"""On the same weights, our boxes are those of Ultralytics' own predictor."""

import functools
import warnings

import cv2
import numpy as np
import pytest

from benchmarks import yolo
from models.finders import describe_export, load_finder

SIZE_PX = 160
PICTURES = [yolo.scene(282, 115, 7, colour=True), yolo.scene(101, 140, 8), yolo.scene(160, 160, 9, colour=True)]


@pytest.fixture(scope="module")
def weights(tmp_path_factory):
    folder = tmp_path_factory.mktemp("weights")
    return functools.cache(lambda name: yolo.calibrated(f"{name}.yaml", folder / f"{name}.pt", SIZE_PX, share=0.03))


def theirs(model, picture, **options):
    with warnings.catch_warnings(action="ignore"):
        bgr = cv2.cvtColor(picture, cv2.COLOR_GRAY2BGR) if picture.ndim == 2 else picture
        return model.predict(bgr, imgsz=SIZE_PX, conf=0.25, device="cpu", verbose=False, **options)[
            0
        ].boxes.data.numpy()


@pytest.mark.parametrize(
    ("name", "options", "layout"),
    [
        ("yolov8n", {"batch": 2}, "anchors"),
        ("yolov8n", {"dynamic": True}, "anchors"),
        ("yolov8n", {"nms": True}, "corners"),
        ("yolov10n", {"nms": False}, "corners"),
        ("yolov8n-rtdetr", {}, "ranked"),
    ],
)
def test_boxes_match_within_a_pixel(weights, name, options, layout):
    exported = yolo.export(weights(name), "model.onnx", imgsz=SIZE_PX, **options)
    detector, model = load_finder(exported, "cpu"), yolo.peer(weights(name))
    assert (detector.labels, detector.network.layout) == (yolo.LABELS, layout)
    assert describe_export(exported)["free_sizes"] == ("dynamic" in options)
    compared = 0
    for picture in PICTURES:
        expected = theirs(model, picture, rect="dynamic" in options, **{"nms": False} if name == "yolov10n" else {})
        expected = expected[(expected[:, 2:4] > expected[:, :2]).all(axis=1)]  # they keep boxes in the padding
        if layout == "ranked":  # and leave RT-DETR's unclipped
            expected[:, :4] = np.clip(expected[:, :4], 0, 2 * picture.shape[1::-1])
        found = np.array(
            [
                (x, y, x + width, y + height, defect.score, yolo.LABELS.index(defect.label))
                for defect in detector.find(picture)
                for x, y, width, height in [defect.box]
            ]
        )
        assert len(found) == len(expected)
        for box in expected:
            nearest = found[np.abs((found - box) * (1, 1, 1, 1, 100, 100)).max(axis=1).argmin()]
            assert nearest[:4] == pytest.approx(box[:4], abs=0.1)
            assert nearest[4:] == pytest.approx(box[4:], abs=0.002)
        compared += len(expected)
    assert compared >= 10


def test_the_gate_skips_only_what_no_score_reaches(weights):
    exported = yolo.export(weights("yolov8n"), "model.onnx", imgsz=SIZE_PX)
    network = load_finder(exported, "cpu").network
    images = yolo.to_input(PICTURES[2], 3, (SIZE_PX, SIZE_PX))
    full = network.run(images)
    best = float(full[0, 4:].max())
    assert np.array_equal(network.run_gated(images, best), full)
    assert network.run_gated(images, best + 1e-4).size == 1

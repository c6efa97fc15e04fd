"""Loading detectors, and making them INT8."""

import json
import warnings

import numpy as np
import onnx
import pytest

from imaging.errors import InputError
from models.datasets.sample import Mark, Sample
from models.defects import Extent
from models.detection.decode import decode
from models.detection.exports import _layout
from models.detection.int8 import try_int8
from models.evaluation import Precision, average_precision
from models.finders import describe_export, load_finder
from models.runtime import SHIPPED, Model, ModelError
from tests.models.detection.spotter import spotted, spotter

CELLS = [(0, 1), (2, 2), (3, 0)]


def places(defects):
    return sorted(tuple(round(value) for value in defect.box) for defect in defects)


def judge(detector):
    samples = [Sample(None, (64, 64), (Mark("spot", Extent(16 * x, 16 * y, 16, 16)),), "", "val") for x, y in CELLS]
    return average_precision(["spot"], samples, [detector.find(spotted(cell), min_score=0.001) for cell in CELLS])


def trial(path, judge=judge):
    return try_int8(path.read_bytes(), path, map(spotted, CELLS), judge)


@pytest.mark.parametrize("card", [False, True])
def test_both_kinds_of_file_find_the_same(tmp_path, card):
    detector = load_finder(path := spotter(tmp_path / "模型.onnx", card=card))
    assert (detector.labels, detector.provider, detector.min_score) == (("spot",), "cpu", 0.4 if card else 0.25)
    assert places(detector.find(spotted((1, 2), (3, 3)))) == [(16, 32, 16, 16), (48, 48, 16, 16)]
    assert detector.find(spotted()) == []
    assert (describe_export(path) is None) == card


def test_a_scale_replaces_the_fitting_of_a_user_s_export(tmp_path):
    image = spotted((1, 0), size=(32, 32)).repeat(2, 0).repeat(2, 1)
    assert places(load_finder(spotter(tmp_path / "m.onnx"), scale=0.5).find(image)) == [(32, 0, 32, 32)]


@pytest.mark.parametrize("float_io", [True, False], ids=["exported on a CPU", "on a GPU"])
def test_half_precision(tmp_path, float_io):
    with warnings.catch_warnings(action="ignore"):
        from onnxruntime.transformers.float16 import convert_float_to_float16

        onnx.save(
            convert_float_to_float16(onnx.load(path := spotter(tmp_path / "m.onnx")), keep_io_types=float_io), path
        )
    assert places(load_finder(path).find(spotted((1, 2)))) == [(16, 32, 16, 16)]
    with pytest.raises(InputError, match="half already"):
        trial(path)


@pytest.mark.parametrize(
    ("about", "message"),
    [
        ({"task": "segment"}, 'an Ultralytics "segment" model'),
        ({"names": ""}, "does not name its classes"),
        ({"names": "__import__('os')"}, "does not name its classes"),
        ({"names": "{0: 'a', 1: 'b'}"}, r"shape \(1, 5, 16\)"),
    ],
)
def test_an_export_that_is_no_detector_is_named(tmp_path, about, message):
    with pytest.raises(ModelError, match=message):
        load_finder(spotter(tmp_path / "m.onnx", **about))


def test_other_files_are_named(tmp_path):
    content = bytearray((path := spotter(tmp_path / "m.onnx", card=True)).read_bytes())
    content[2000] ^= 1
    for data, message in ((content, "is damaged"), (b"PK\x03\x04 torch", "yolo export"), (b"", "cannot load")):
        path.write_bytes(data)
        with pytest.raises(ModelError, match=message):
            load_finder(path)
    with pytest.raises(ModelError, match="is a fusion model"):
        load_finder(SHIPPED / "fusion.onnx")


def test_older_rtdetr_exports_with_two_classes_are_not_taken_for_ranked_ones():
    queries = np.random.default_rng(0).random((1, 300, 6), np.float32)
    assert _layout(queries, 2, {}) == "queries"
    queries[0, 0] = 0.5, 0.25, 0.2, 0.1, 0.1, 2
    assert decode(queries[0], "queries", (100, 200), 1).tolist() == [pytest.approx([40, 40, 60, 60, 2, 1])]


def test_voting_gives_the_same_box_at_any_threshold():
    output = np.array([[50, 50, 20, 20, 0.6, 0], [52, 50, 20, 20, 0.2, 0], [49, 50, 20, 20, 0, 0.3]], np.float32).T
    for least in (0.001, 0.5):
        assert decode(output, "anchors", (64, 64), least, voting=True)[0] == pytest.approx([40.5, 40, 60.5, 60, 0.6, 0])
    assert len(decode(output, "anchors", (64, 64), 0.001, voting=True)) == 2


@pytest.mark.parametrize("card", [False, True])
def test_int8_keeps_the_card_or_the_names(tmp_path, card):
    (out := tmp_path / "int8.onnx").write_bytes(trial(spotter(tmp_path / "m.onnx", card=card)).content)
    assert "QLinearConv" in {node.op_type for node in onnx.load(out).graph.node}
    assert places(load_finder(out).find(spotted((1, 2)))) == [(16, 32, 16, 16)]
    costs = Model.load(out, "detector").card.figures if card else json.loads(describe_export(out)["int8"])
    assert costs == {"int8_cost_ap50": 0, "int8_cost_ap50_95": 0}
    with pytest.raises(InputError, match="INT8 or half already"):
        trial(out)


def test_int8_is_refused_where_it_costs_a_point_or_cannot_be_judged(tmp_path):
    refused = trial(spotter(tmp_path / "m.onnx", gain=3000))
    assert refused.content is None and refused.before.map50 == 1 and "costs a point or more" in refused.verdict
    unjudged = trial(spotter(tmp_path / "m.onnx"), lambda detector: Precision({}, 0, 0))
    assert unjudged.content is None and "cannot be judged" in unjudged.verdict

"""`station detect` and `station quantize`."""

import json

import numpy as np
import pytest
from typer.testing import CliRunner

from imaging.files import read_image, write_image
from station.cli.main import app
from tests.models.detection.spotter import spotted, spotter


def run(*words):
    return CliRunner().invoke(app, list(map(str, words)))


def rows(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


@pytest.fixture
def model(tmp_path):
    return spotter(tmp_path / "model.onnx")


@pytest.fixture
def parts(tmp_path):
    write_image(tmp_path / "零件/a.png", spotted((1, 2), (3, 0)))
    write_image(tmp_path / "零件/a.TIF", np.dstack([spotted((0, 0)).astype(np.uint16) * 257] * 3))
    write_image(tmp_path / "零件/good.bmp", spotted())
    return tmp_path / "零件"


@pytest.mark.parametrize("threads", [1, 2])
def test_a_folder_gives_a_row_and_a_picture_for_each_image(model, parts, tmp_path, threads):
    found = rows(
        run("detect", model, parts, parts, "--overlay", tmp_path / "o", "--threads", threads, "--format", "jsonl")
    )
    assert [row["source"] for row in found] == [str(parts / name) for name in ("a.TIF", "a.png", "good.bmp")] * 2
    assert [len(row["defects"]) for row in found] == [1, 2, 0] * 2
    assert found[0]["defects"] == [
        {"label": "spot", "score": pytest.approx(0.99, abs=0.01), "box": pytest.approx([0, 0, 16, 16], abs=0.1)}
    ]
    assert sorted(path.name for path in (tmp_path / "o").iterdir()) == ["a-2.jpg", "a.jpg", "good.jpg"]
    colourful = [
        np.ptp(read_image(tmp_path / "o" / name, colour=True), axis=2).max() > 99 for name in ("a.jpg", "good.jpg")
    ]
    assert colourful == [True, False]


def test_the_table_regions_and_the_threshold(model, parts):
    result = run("detect", model, parts / "a.png", parts / "good.bmp", "--region", "[40, 0, 24, 20]")
    assert [line.split()[1:4:2] for line in result.stdout.splitlines()[1:]] == [["spot", "48.0"], ["-", "-"]]
    assert "1 defect in 1 of 2 images" in result.stderr
    assert rows(run("detect", model, parts / "a.png", "--min-score", 1, "--format", "jsonl"))[0]["defects"] == []


def test_a_damaged_image_is_an_error_and_the_rest_still_run(model, parts):
    (parts / "b.png").write_bytes(b"not a picture")
    result = run("detect", model, parts, "--format", "jsonl")
    assert [row["defects"] and len(row["defects"]) for row in rows(result)] == [1, 2, None, []]
    assert "b.png is damaged" in result.stderr and "1 of 4 images" in str(result.exception)


def test_mistakes_are_named(model, parts, tmp_path):
    for words, message in (
        ([parts, "--overlay", parts], "could be overwritten"),
        ([tmp_path], "holds no images"),
        ([tmp_path / "none.png"], "does not exist"),
        ([parts, "--region", "1,2,3"], "X,Y,WIDTH,HEIGHT"),
        ([parts, "--region", "1,2,0,3"], "no area"),
        ([parts, "--tile-px", 128], "takes only 64 x 64"),
    ):
        assert message in str(run("detect", model, *words).exception)


def test_quantize_writes_only_a_model_that_is_as_good(model, tmp_path):
    (tmp_path / "set/labels").mkdir(parents=True)
    (tmp_path / "set/classes.txt").write_text("spot\n")
    for x, y in np.ndindex(4, 4):
        write_image(tmp_path / f"set/images/{4 * x + y}.png", spotted((x, y)))
        (tmp_path / f"set/labels/{4 * x + y}.txt").write_text(f"0 {(x + 0.5) / 4} {(y + 0.5) / 4} 0.25 0.25\n")
    out = tmp_path / "int8.onnx"
    refused = run("quantize", spotter(tmp_path / "frail.onnx", gain=3000), tmp_path / "set", "--out", out)
    assert "costs a point or more" in str(refused.exception) and not out.exists()
    assert [
        row["ap50"] for row in rows(run("quantize", model, tmp_path / "set", "--out", out, "--format", "jsonl"))
    ] == [100, 100]
    assert "1 defect" in run("detect", out, tmp_path / "set/images/5.png").stderr
    assert "would be lost" in str(run("quantize", model, tmp_path / "set", "--out", model).exception)
    other = spotter(tmp_path / "other.onnx", names="{0: 'dent'}")
    assert "finds dent, but the data set has spot" in str(
        run("quantize", other, tmp_path / "set", "--out", out).exception
    )

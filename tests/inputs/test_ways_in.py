"""Each command gives for a picture in any form what it gives for a plain PNG file."""

import json

import cv2
import numpy as np
import pytest
from typer.testing import CliRunner

from imaging.files import read_image
from imaging.geometry import Pose
from imaging.pixels import to_eight_bits
from station.cli.main import app
from station.hmi.editor.samples import keep_upload, uploaded_parts
from station.pipeline.frames import Shot
from tests.inputs.forms import saved
from tests.models.datasets.sets import grain
from tests.station.pipeline.inspection import plates

CLEAN = "L.PNG"
FORMS = ["palette.bmp", "RGBA.PNG", "CMYK.JPG", "turned 6.jpg", "12 bits.tif", "16 bits, colour.png", "packed 12.tif"]
POSE, SPOTS = Pose(200.0, 180.0, 25.0), [(20, 30, 0)]


def rows(*words):
    done = CliRunner().invoke(app, [*map(str, words), "--format", "jsonl"], catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return [json.loads(line) for line in done.stdout.splitlines()]


def each_form(grey, folder):
    return [saved(form, grey, folder / "照片 2") for form in (CLEAN, *FORMS)]


@pytest.mark.parametrize("reference", [CLEAN, "12 bits.tif", "16 bits, colour.png", "turned 6.jpg"])
def test_a_recipe_from_any_reference_judges_frames_of_any_form_alike(tmp_path, reference):
    recipe, picture = tmp_path / "配方", saved(reference, plates.plate(seed=77), tmp_path)
    model = plates.write_model(tmp_path / "模型.onnx")
    rows("recipe", "new", recipe, picture, "--box", "80\uff0c90, 220,160", "--pick", "189,5; 169,5", "--model", model)
    with (recipe / "recipe.toml").open("a") as file:
        file.write('[[inspect.gauges]]\nname = "tone"\nkind = "brightness"\nbox = [180, 120, 40, 20]\nmin = 0.3\n')
    clean, *others = rows("replay", recipe, *each_form(plates.plate(POSE, SPOTS), tmp_path))
    assert (clean["verdict"], len(clean["defects"]), clean["x_px"]) == ("fail", 1, pytest.approx(POSE.x, abs=0.1))

    def figures(row):
        return row["x_px"], row["y_px"], row["angle_deg"], row["gauges"][0]["value"], row["defects"][0]["score"]

    for form, row in zip(FORMS, others, strict=True):
        if "16" in reference and form == "12 bits.tif":  # which nothing tells from a frame with the lights off
            assert row["verdict"] == "error" and "12 bits" in row["message"]
            continue
        assert (row["reason"], row["pose_source"]) == (clean["reason"], "direct"), (form, row["message"])
        assert figures(row) == pytest.approx(figures(clean), abs=0.03), form


def test_detect_and_measure(tmp_path):
    paths = each_form(plates.plate(POSE, SPOTS), tmp_path)
    found = [
        row["defects"] for row in rows("detect", plates.write_model(tmp_path / "m.onnx"), *paths, "--min-score", 0.5)
    ]
    assert len(found[0]) == 1 and all([one["box"] for one in each] == [found[0][0]["box"]] for each in found)
    means = [row["mean"] for row in rows("measure", *paths)]
    assert means == pytest.approx(means[:1] * len(paths), abs=0.002)


@pytest.mark.parametrize(
    ("dark", "bright"),
    [
        ("12 bits.tif", CLEAN),
        ("turned 6.jpg", "12 bits.tif"),
        ("palette.bmp", "16 bits, colour.png"),
    ],
)
def test_fuse(tmp_path, dark, bright):
    scene = grain(0, (160, 128))

    def fused(*forms):
        exposures = scene // 2, cv2.convertScaleAbs(scene, alpha=1.6)
        paths = (
            saved(form, grey, tmp_path / "曝光", f"e{n}")
            for n, (form, grey) in enumerate(zip(forms, exposures, strict=True))
        )
        rows("fuse", *paths, "--out", tmp_path / "融合.PNG")
        return to_eight_bits(read_image(tmp_path / "融合.PNG")).astype(int)

    assert np.abs(fused(dark, bright) - fused(CLEAN, CLEAN)).mean() < 1.5


def test_calibrate(tmp_path):
    dot = cv2.circle(np.full((90, 120), 200, np.uint8), (50, 40), 15, 30, cv2.FILLED, cv2.LINE_AA)
    marks = rows("calibrate", "mark", each_form(dot, tmp_path)[0].parent)
    assert [(row["x_px"], row["y_px"]) for row in marks] == [pytest.approx((50, 40), abs=0.05)] * (1 + len(FORMS))
    squares = np.pad(np.kron(np.indices((5, 6)).sum(axis=0) % 2, np.ones((24, 24))), 30, constant_values=1)
    board = cv2.GaussianBlur((30 + 190 * squares).astype(np.uint8), (0, 0), 1)
    for path in each_form(board, tmp_path)[3:6]:
        (lens,) = rows("calibrate", "lens", path, "--chessboard", "5x4", "--out", tmp_path / "镜头.json")
        assert lens["size"] == [204, 180] and lens["coverage"] == pytest.approx(96 * 72 / 204 / 180, abs=0.001)


def test_an_upload_keeps_its_name_and_its_pixels(tmp_path):
    grey = plates.plate()
    for number, path in enumerate(each_form(grey, tmp_path)):
        keep_upload(tmp_path, path, f"零件 {number}{path.suffix.upper()}")
    images = [part.take(Shot(), None).image for part in uploaded_parts(tmp_path)]
    assert len(images) == 1 + len(FORMS)
    assert all(np.abs(np.atleast_3d(to_eight_bits(image))[..., 0] - grey.astype(int)).max() < 4 for image in images)

"""Inspecting recipes on a whole station: over Modbus, on record, and replayed."""

import io

import pytest

from calibration import Observation, Setup
from calibration.fit import fit_robot
from drivers.sim.cell import feeding_cell
from imaging.errors import StationError
from imaging.geometry import Pose
from recipes.folder import load_recipe
from recipes.snapshot import Snapshot, import_recipe
from station.control.codes import Cause, Command
from station.demo.plc import pose_at
from station.pipeline.files import find_parts
from station.pipeline.frames import Frame
from station.pipeline.replay import JobSource, replay_files
from station.pipeline.result import Reason
from station.pipeline.teaching import teach_pick
from station.records.bundle import opened_bundle, save_images, write_bundle
from station.records.export import write_csv
from station.records.reader import Records
from station.records.replay import StoredCycle, Trial, replay_records, view_images
from station.records.revisions import freeze
from station.records.story import tell_story
from station.records.tiff import read_pages
from tests.station.cells import SMALL, running
from tests.station.pipeline.inspection.plates import (
    BORE,
    FACE,
    LOCATE,
    SIZE,
    cycle,
    make_job,
    plate,
    turned,
    write_recipe,
)
from tests.station.records.lines import change

POSE, PITS = Pose(193.2, 174.6, 25), [(20, 30, 0), (10, -35, 0)]
VIEWS = {"b_1": {"stage_deg": 60}, "c": {"stage_deg": 120, "bracket_ev": [-1]}}
INSPECT = {"regions": [FACE], "gauges": [{**BORE, "unit": "mm", "min": 3.9, "max": 4.1}]}
GUIDING = {**LOCATE, "guides_robot": True}
STAGE = {"driver": "sim", "settle_s": 0}


def calibration(**setup):
    """A tenth of a millimetre a pixel, and mirrored."""
    points = [Observation(x, y, x / 10, -y / 10) for x in (20, 190, 360) for y in (20, 170, 330)]
    return fit_robot(points, Setup(**{"size": SIZE, **setup}))


def plate_cell(spots):
    cell = feeding_cell(SMALL, 1)
    cell.posed = lambda gain: (gain * plate(turned(POSE, cell.stage_deg), spots)).astype("uint8")
    return cell


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    """A good part, a pitted one, and one whose light failed."""
    data, spots = tmp_path_factory.mktemp("data"), []
    write_recipe(data / "recipes" / "plate", INSPECT, locate=GUIDING, views=VIEWS)
    calibration().save(data / "calibration.json")
    with running(data, plate_cell(spots), stage=STAGE) as cell:
        cell.plc.request(Command.HOME)
        good = cell.plc.request()
        assert cell.cell.stage_deg == 0
        spots += PITS
        pitted = cell.plc.request(serial="=pitted")
        lit = cell.cell.posed
        cell.cell.posed = lambda gain: lit(gain if cell.cell.stage_deg < 100 else 0.01)
        dark = cell.plc.request()
        cell.station.recorder.await_written()
    return data, (good, pitted, dark)


def test_the_plc_gets_the_verdict_the_count_and_a_pose_for_the_reject_bin(data):
    good, pitted, dark = data[1]
    assert [[each[n] for n in (121, 122, 123, 131)] for each in (good, pitted)] == [
        [1, 0, 1, 0],
        [2, Reason.DEFECT, 1, 2],
    ]
    assert pose_at(pitted)[:2] == pytest.approx((POSE.x / 10, -POSE.y / 10), abs=0.02)
    assert (dark[121], dark[123], pose_at(dark), dark[101]) == (4, 0, (0, 0, 0), 1)


def test_records_keep_every_view_and_say_what_was_found(data):
    with Records(data[0]) as records:
        record = records.get(2)
        assert [(take.view, take.ev) for take in record.takes] == [("main", 0), ("b_1", 0), ("c", 0), ("c", -1)]
        assert list(view_images(StoredCycle.in_folder(record, records.folder))) == ["main", "b_1", "c"]
        assert [facts["name"] for _, facts in read_pages(records.folder.crops(2))].count("pit") >= 2
    story = dict(tell_story(record))
    assert "1.00 mm" in story["Defect"] and "rejects the part" in story["Defect"] and "passed" in story["Gauge"]
    assert story["Model"].startswith("model 1: SHA-256")
    write_csv([record.to_json()], sheet := io.StringIO())
    assert ",2,pit=2,bore=" in sheet.getvalue()


def test_records_bundles_and_saved_images_replay_the_same(data, tmp_path):
    with Records(data[0]) as records:
        cycles = [StoredCycle.in_folder(record, records.folder) for record in records.each()]
        write_bundle(cycles[1].record, records.folder, tmp_path / "evidence.zip")
        save_images(cycles[1].record, records.folder, tmp_path / "images")
    assert [row["identical"] for row in replay_records(cycles, 3, Trial(overlays=tmp_path))] == [True] * 3
    with opened_bundle(tmp_path / "evidence.zip") as bundled:
        assert [row["identical"] for row in replay_records([bundled], 1)] == [True]
    source = JobSource(data[0] / "recipes" / "plate", data[0] / "calibration.json")
    [(_, result)] = replay_files(source, find_parts([tmp_path / "images"]))
    assert result.message == cycles[1].record.result["message"]


@pytest.mark.parametrize(
    ("key", "value", "changes"),
    [
        (("inspect", "rules"), [{"label": "pit", "max_size_mm": 2}], ["none", "fail_to_pass"]),
        (("inspect", "regions"), [{**FACE, "box": [100, 170, 180, 60]}], ["none", "other_findings"]),
        (("views", "b_1", "stage_deg"), 70, ["not_judged"] * 2),
    ],
)
def test_a_changed_recipe_is_tried_on_the_records(data, tmp_path, key, value, changes):
    Snapshot.take(data[0] / "recipes" / "plate").export(tmp_path / "plate.zip")
    import_recipe(tmp_path / "plate.zip", tmp_path / "draft")
    trial = Trial(JobSource(change(tmp_path / "draft", *key, to=value)))
    with Records(data[0]) as records:
        cycles = [StoredCycle.in_folder(records.get(number), records.folder) for number in (1, 2)]
    assert [row["change"] for row in replay_records(cycles, 2, trial)] == changes


def test_only_a_recipe_that_gives_a_pose_or_needs_a_scale_needs_a_calibration(tmp_path):
    write_recipe(tmp_path / "recipes" / "whole")
    write_recipe(tmp_path / "recipes" / "placed", {"regions": [FACE]}, id=3, locate=LOCATE)
    write_recipe(tmp_path / "recipes" / "guiding", id=4, locate=GUIDING)
    write_recipe(tmp_path / "recipes" / "measuring", INSPECT, id=5, locate=LOCATE)
    write_recipe(tmp_path / "recipes" / "unwired", id=6, views=VIEWS)
    with running(tmp_path, plate_cell([])) as cell:
        answers = [cell.plc.request(recipe_id=number) for number in range(2, 7)]
    refusals = [[4, reason, 0] for reason in (Cause.NO_CALIBRATION, Reason.NO_SCALE, Cause.BAD_RECIPE)]
    assert [[each[n] for n in (121, 122, 123)] for each in answers] == [[1, 0, 0], [1, 0, 0], *refusals]


def test_a_calibration_of_another_size_never_measures(tmp_path):
    rules = {"rules": [{"max_size_mm": 2}]}
    job = make_job(tmp_path, rules, calibration(), reference=None)
    assert [cycle(job, image).reason for image in (plate(), plate()[:340])] == [None, Reason.CALIBRATION_MISMATCH]
    unneeded = make_job(tmp_path, None, calibration(size=(400, 400)))
    assert [defect.size_mm for defect in cycle(unneeded, plate(spots=PITS)).defects] == [None, None]
    with pytest.raises(StationError, match="Calibrate at the resolution"):
        make_job(tmp_path, rules, calibration(size=(400, 400)))


def test_a_revision_takes_a_shipped_model_along(tmp_path):
    snapshot = freeze(write_recipe(tmp_path, {"models": [{"shipped": "classifier"}]}))
    assert snapshot.files[snapshot.recipe.inspect.models[0].file].name == "classifier.onnx"


def test_a_pick_is_taught_on_the_main_view_alone(tmp_path):
    files = load_recipe(write_recipe(tmp_path, INSPECT, locate=GUIDING, views=VIEWS))
    taught, _ = teach_pick(files, calibration(), Frame(plate(POSE)), (1.0, 2.0, 3.0))
    assert taught.part[:2] == pytest.approx((POSE.x / 10, -POSE.y / 10), abs=0.02)
    with pytest.raises(StationError, match="gives no pose"):
        teach_pick(load_recipe(write_recipe(tmp_path)), calibration(), Frame(plate()), (1.0, 2.0, 3.0))

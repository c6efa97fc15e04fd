import json
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import cv2
import numpy as np
import pytest

from imaging.clock import Deadline, DeadlineError
from imaging.errors import InputError
from imaging.files import write_image
from imaging.geometry import Pose
from models.runtime import ModelError
from recipes.folder import load_recipe
from station.pipeline.cycle import run_cycle
from station.pipeline.frames import Frame, Shot
from station.pipeline.shapes import shapes
from station.pipeline.stage_centre import learn_stage_centre
from station.records.compare import identical
from tests.station.pipeline.inspection.plates import (
    BORE,
    CENTRE,
    FACE,
    HOME,
    LOCATE,
    MODEL,
    cycle,
    held,
    make_job,
    plate,
    turned,
    write_recipe,
)

POSE, PIT = Pose(193.2, 174.6, 25), [(20, 30, 0)]
TURNS = {"b": {"stage_deg": 60}, "c": {"stage_deg": 150}}
DRAWN = {"regions": [FACE], "gauges": [BORE, {**BORE, "name": "bore c", "view": "c"}]}


def tour(job, pose=POSE, spots=PIT, sign=1, **keys):
    views = {name: plate(turned(pose, sign * view["stage_deg"]), spots) for name, view in TURNS.items()}
    return cycle(job, plate(pose, spots, **keys), **views)


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    return make_job(tmp_path_factory.mktemp("whole"), reference=None)


@pytest.fixture(scope="module")
def located(tmp_path_factory):
    return make_job(tmp_path_factory.mktemp("located"), DRAWN, locate=LOCATE, views=TURNS)


@pytest.fixture(scope="module")
def staged(tmp_path_factory):
    views = {"main": {"stage_centre": CENTRE, "mm_per_px": 0.1}, **TURNS}
    return make_job(tmp_path_factory.mktemp("staged"), DRAWN, locate=LOCATE, views=views)


def with_finder(job, find):
    finder = type("Finder", (), {"find": staticmethod(find)})()
    return replace(job, inspector=replace(job.inspector, models=(replace(job.inspector.models[0], finder=finder),)))


def test_a_recipe_that_names_only_a_model_takes_any_frame(whole):
    assert cycle(whole, plate()).verdict.word == "pass"
    pitted = plate(spots=PIT)
    for image in (pitted, pitted[:300], cv2.cvtColor(pitted, cv2.COLOR_GRAY2BGR), pitted * np.uint16(16)):
        result = json.loads(json.dumps(cycle(whole, image).to_json(), allow_nan=False))
        assert (result["verdict"], result["reason"], result["x_px"]) == ("fail", "defect", None)
        [defect] = result["defects"]
        assert (defect["label"], defect["view"], defect["size_mm"]) == ("pit", "main", None)
        assert defect["box"] == pytest.approx([205, 195, 10, 10], abs=1.6)


@pytest.mark.parametrize(
    ("image", "reason"),
    [
        (plate(ev=-6), "too_dark"),
        (plate(ev=2), "saturated"),
        (cv2.GaussianBlur(plate(), (0, 0), 7), "blurred"),
        (np.full((300, 300), 128, np.uint8), "blurred"),
        (plate()[:10], "bad_image"),
    ],
)
def test_an_unusable_image_is_an_error(whole, image, reason):
    result = cycle(whole, image)
    assert (result.verdict.word, result.reason.word, result.views[0].problem) == ("error", reason, reason)


def test_a_black_frame_of_a_16_bit_camera_is_not_taken_for_a_bright_one_of_8_bits(whole):
    frames = held(None)
    frames.frames[Shot()] = Frame(plate().astype(np.uint16), "camera")
    assert run_cycle(whole, frames, Deadline.never()).reason.word == "too_dark"


@pytest.mark.parametrize("job", ["located", "staged"])
def test_regions_and_gauges_follow_the_part_and_its_defect_counts_once(job, request):
    job = request.getfixturevalue(job)
    assert tour(job, spots=[(0, 76, 0)]).verdict.word == "pass"  # beside the region
    result = tour(job)
    assert (result.verdict.word, result.message) == ("fail", '1 defect (pit) in region "face".')
    assert (result.pick.x, result.pick.y) == pytest.approx((POSE.x, POSE.y), abs=0.1)
    assert [sorted(glimpse.view for glimpse in defect.seen) for defect in result.defects] == [["b", "c", "main"]]
    assert [gauge.value for gauge in result.gauges] == pytest.approx([40, 40], abs=0.15)
    drawn = {shape.kind: shape for shape in shapes(job.recipe, json.loads(json.dumps(result.to_json())), "c")}
    assert np.array(drawn["region"].points) == pytest.approx(np.array(turned(POSE, 150).corners(180, 120)), abs=0.4)
    assert np.mean(drawn["defect"].points, axis=0) == pytest.approx(turned(POSE, 150).to_image(20, 30), abs=2)
    assert (drawn["defect"].state, drawn["gauge"].state) == ("bad", "good")


def test_a_gauge_fails_a_part_that_is_out_of_limits_or_lacks_the_edge(staged):
    assert tour(staged, spots=[], bore_px=41).message.startswith('Gauge "bore" reads 40.9')
    assert tour(staged, spots=[], bore_px=14).reason.word == "edge_not_found"


def test_what_cannot_be_judged_is_an_error_with_no_pose(located, staged):
    good = {"b": plate(turned(HOME, 60)), "c": plate(turned(HOME, 150))}
    glare = good["c"].copy()
    glare[60:300, 80:320] = np.maximum(glare[60:300, 80:320], 255 * (glare[60:300, 80:320] > 140))
    results = [
        cycle(staged, plate(), b=good["b"]),
        cycle(located, plate(), b=good["b"], c=np.full_like(glare, 90)),
        tour(staged, sign=-1),
        cycle(staged, plate(), b=good["b"], c=glare),
        cycle(staged, plate(), b=good["b"], c=good["c"][:300]),
        tour(staged, Pose(112, 178, 0), []),
    ]
    reasons = [
        "missing_view",
        "view_not_located",
        "view_not_located",
        "saturated",
        "wrong_frame_size",
        "region_cut_off",
    ]
    assert [result.reason.word for result in results] == reasons
    assert {(result.verdict.word, result.pick, result.pose_source) for result in results} == {("error", None, None)}
    assert cycle(staged, np.full_like(glare, 90), **good).verdict.word == "not_located"


def test_a_model_that_breaks_is_an_error(whole):
    def find(*_):
        raise ModelError("It gave values that are not numbers.")

    assert cycle(with_finder(whole, find), plate()).reason.word == "model_failed"


def test_a_view_is_inspected_while_the_next_is_taken_and_the_part_is_let_go_before_the_last(staged):
    looking, let_go, frames = threading.Semaphore(0), threading.Event(), {"main": 0, "b": 60, "c": 150}
    looks = []

    def find(*_):
        looks.append(len(looks) < 2 or let_go.wait(60))
        looking.release()
        return []

    class Stage:
        def take(self, shot, deadline):
            assert shot.view == "main" or looking.acquire(timeout=60)
            return Frame(plate(turned(HOME, frames[shot.view])))

    result = run_cycle(with_finder(staged, find), Stage(), Deadline.never(), release=let_go.set)
    assert (result.verdict.word, looks) == ("pass", [True] * 3)
    assert result.ms >= sum(view.ms for view in result.views)


def test_a_slow_model_spends_from_the_deadline(whole):
    done = threading.Event()
    with pytest.raises(DeadlineError):
        run_cycle(with_finder(whole, lambda *_: done.wait(60) and []), held(plate()), Deadline.after(0.05))
    done.set()


def test_threads_share_a_job_and_get_the_same_answer(staged):
    with ThreadPoolExecutor(3) as pool:
        first, *others = pool.map(lambda _: tour(staged).to_json(), range(3))
    assert first["defects"] and all(identical(first, other) for other in others)


def test_another_camera_has_its_own_reference_and_levels(tmp_path):
    write_image(tmp_path / "side.png", plate(seed=5)[:330])
    side = {"camera": "side", "reference": "side.png", "levels": LOCATE["levels"], "mm_per_px": 0.2}
    inspect = {"regions": [{**FACE, "views": ["side"]}], "gauges": [{**BORE, "view": "side", "unit": "mm", "min": 7}]}
    job = make_job(tmp_path, inspect, views={"side": side})
    result = cycle(job, plate(spots=PIT), side=plate(POSE, PIT)[:330])
    assert {(each.view, each.region, each.size_mm is None) for each in result.defects} == {
        ("main", None, True),
        ("side", "face", False),
    }
    assert result.gauges[0].value == pytest.approx(8, abs=0.03)


def test_a_bracket_is_fused_and_must_be_whole_and_still(tmp_path):
    job = make_job(tmp_path, locate=LOCATE, views={"main": {"bracket_ev": [-2]}})

    def bracket(darker):
        frames = held(plate(ev=0.8))
        frames.frames.update({Shot(ev=-2): Frame(darker)} if darker is not None else {})
        return run_cycle(job, frames, Deadline.never())

    view = bracket(plate(ev=-1.2, seed=1)).views[0]
    assert (view.fused, view.problem, view.clipped) == (True, None, 0)
    assert bracket(None).reason.word == "missing_view"
    assert bracket(plate(HOME.moved(6, 0), ev=-1.2, seed=1)).reason.word == "part_moved"


def test_the_stage_centre_is_learned_with_its_direction(tmp_path):
    files = load_recipe(write_recipe(tmp_path, locate=LOCATE, views=TURNS))
    part = held(plate(POSE), b=plate(turned(POSE, -60)), c=plate(turned(POSE, -150)))
    centre, clockwise, worst_px = learn_stage_centre(files, "main", [part])
    assert (centre, clockwise) == (pytest.approx(CENTRE, abs=0.1), True) and worst_px < 0.5
    with pytest.raises(InputError, match="No turn about one centre"):
        learn_stage_centre(files, "main", [held(plate(POSE), b=plate(turned(POSE, 50)), c=plate(turned(POSE, 150)))])


@pytest.mark.parametrize(
    ("inspect", "keys", "message"),
    [
        ({"rules": [{"label": "Pit"}]}, {}, r'rules\[1\].label: no model knows the class "Pit". They know: pit, chip'),
        ({"rules": [{"region": "fase"}], "regions": [FACE]}, {}, 'no region named "fase". There are: face'),
        ({"rules": [{"max_size_mm": 1}]}, {}, "views.main.mm_per_px: .* no scale"),
        ({"rules": [{"ignore": True}]}, {}, "would pass every part"),
        ({"regions": [FACE]}, {"views": TURNS}, 'cannot follow the part into view "b"'),
        ({"regions": [FACE]}, {"reference": None}, "is drawn on a reference"),
        ({"regions": [{**FACE, "box": [300, 0, 100, 100]}]}, {}, '"face": reaches outside the 384 x 352'),
        ({"regions": [{**FACE, "ignore": [[0, 0, 384, 352]]}]}, {}, "nothing left to inspect"),
        (
            {"regions": [FACE, {**FACE, "name": "x"}], "models": [{**MODEL, "regions": ["x"]}]},
            {},
            'no model looks at "face"',
        ),
        ({"models": [{**MODEL, "views": ["main"]}]}, {"views": TURNS}, 'nothing uses a view named "b"'),
        ({"models": [{"file": "reference.png"}]}, {}, r"inspect.models\[1\]: "),
        ({"models": [{"shipped": "fusion"}]}, {}, "is a fusion model"),
        ({"models": [{"shipped": "best"}]}, {}, "ships no model"),
        ({"models": []}, {}, "would pass every part"),
        ({"gauges": [{**BORE, "kind": "distance"}]}, {}, "second caliper"),
        ({}, {"views": {"a@b": {}}}, "name a view with"),
        ({}, {"views": {"b": {"follows": "c"}, "c": {"follows": "b"}}}, "no earlier view"),
    ],
)
def test_a_recipe_that_cannot_work_is_refused_on_loading(tmp_path, inspect, keys, message):
    with pytest.raises(InputError, match=f"recipe.toml: .*{message}"):
        make_job(tmp_path, inspect, **keys)

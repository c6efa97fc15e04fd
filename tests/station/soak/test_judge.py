"""The judge against a station that cheats: the real handshake and sockets, with the test for its worker."""

from dataclasses import replace

import pytest

from drivers.sim.optics import Placement
from station.control.codes import DeviceFault, StationFault
from station.control.messages import error
from station.control.outbox import Outbox
from station.pipeline.result import Reason, Result, Verdict
from station.records.record import Images, Record
from station.soak import plc as watchful
from station.soak.floor import Truth
from station.soak.judge import Evidence, Promise, judge_cycle
from station.soak.plan import Trouble, Turn
from station.soak.vitals import Vitals
from tests.station.plc.bench import located, serving

POSE = Placement(400.0, -120.0, 179.9)
TRUE, GOOD = Truth(POSE), located(*POSE)
MODULE, PLATE = Turn(0, 1), Turn(0, 1, recipe_id=2)


def record(result, turn=MODULE, request_id=1):
    return Record(1, 0, turn.serial, request_id, 1, 1, 0.0, result.to_json(), None, (), None, Images.KEPT, False, False)


class Cheat:
    """Its worker answers at the PLC's second look."""

    def __init__(self, bench, plc):
        self.bench, self.plc = bench, plc

    def evidence(self, result=GOOD, turn=MODULE, truth=TRUE, deadline_s=30.0):
        read, looks = self.plc.read, []

        def look():
            looks.append(read())
            if result and len(looks) > 2 and (task := self.bench.take()):
                self.bench.machine.activate(task, replace(self.bench.machine.status.recipe, id=turn.recipe_id))
                self.bench.machine.finish(task, result)
            return looks[-1]

        self.plc.read = look
        exchange = self.plc.cycle(turn, deadline_s, lambda: None, lambda: None)
        self.plc.read = read
        records = [record(result, turn, exchange.request_id)] if result else []
        return Evidence(turn, exchange, truth, records, records)


@pytest.fixture
def cheat(tmp_path):
    with serving(tmp_path) as (bench, port), watchful.WatchfulPlc(port) as plc:
        yield Cheat(bench, plc)


def broken(evidence):
    return {promise for promise, _ in judge_cycle(evidence)}


def struck(turn, trouble, way):
    return {"turn": replace(turn, troubles={trouble: way}), "truth": replace(TRUE, struck=frozenset({trouble}))}


@pytest.mark.parametrize(
    "case",
    [
        {},
        {"result": located(400.05, -120.0, -179.9)},
        {"result": Result(Verdict.NOT_LOCATED, Reason.ABSENT), "truth": Truth(None)},
        {"turn": replace(MODULE, troubles={Trouble.BUSY_TRIGGER: "run"}, acknowledged=False)},
        {"result": error(DeviceFault.CAMERA_SILENT, ""), **struck(MODULE, Trouble.CAMERA_LOSS, "silent")},
        struck(MODULE, Trouble.SILENT_LIGHT, "dark"),
        struck(MODULE, Trouble.FULL_DISK, "at_images"),
    ],
)
def test_a_true_answer_breaks_nothing(cheat, case):
    assert broken(cheat.evidence(**case)) == set()


@pytest.mark.parametrize(
    "case",
    [
        {"result": located(400.0, -120.09, 179.9)},
        {"result": located(400.0, -120.0, 179.3)},
        {"result": Result(Verdict.PASS)},
        {"result": located(*POSE, verdict=Verdict.FAIL), "truth": Truth(None)},
    ],
)
def test_a_wrong_pose_is_caught(cheat, case):
    assert broken(cheat.evidence(**case)) == {Promise.NO_WRONG_POSE}


@pytest.mark.parametrize(
    "case",
    [
        struck(MODULE, Trouble.CAMERA_LOSS, "hung"),
        struck(MODULE, Trouble.SILENT_LIGHT, "no_reply"),
        struck(MODULE, Trouble.FULL_DISK, "at_record"),
        struck(PLATE, Trouble.SILENT_LIGHT, "dark"),
        struck(PLATE, Trouble.STALLED_STAGE, "unreported"),
        {"turn": PLATE, "truth": Truth(POSE, ("scratch",))},
    ],
)
def test_a_false_pass_is_caught(cheat, case):
    assert broken(cheat.evidence(**case)) == {Promise.NO_FALSE_PASS}


@pytest.mark.parametrize(
    "case",
    [
        {"result": Result(Verdict.NOT_LOCATED, Reason.ABSENT)},
        {"result": error(StationFault.INTERNAL_ERROR, "")},
        {"result": error(StationFault.INTERNAL_ERROR, ""), **struck(MODULE, Trouble.CAMERA_LOSS, "silent")},
    ],
)
def test_refusing_for_no_reason_or_the_wrong_one_is_caught(cheat, case):
    assert broken(cheat.evidence(**case)) == {Promise.LINE_RUNS}


def test_a_stale_result_is_caught(cheat, monkeypatch):
    good = cheat.evidence(turn=replace(MODULE, acknowledged=False))
    assert broken(replace(good, truth=replace(TRUE, views=0))) == {Promise.NONE_STALE}
    assert broken(replace(good, records=[record(located(1, 2, 3))])) == {Promise.NONE_STALE}
    with monkeypatch.context() as patch:
        patch.setattr(Outbox, "clear", lambda *_: None)
        assert broken(cheat.evidence()) == {Promise.NONE_STALE}
    monkeypatch.setattr(Outbox, "acknowledge", lambda *_: None)
    assert broken(cheat.evidence()) == {Promise.NONE_STALE}


def test_a_doubled_result_is_caught(cheat, monkeypatch):
    good = cheat.evidence()
    assert broken(replace(good, records=good.records * 2)) == {Promise.NONE_DOUBLED}
    assert broken(replace(good, truth=replace(TRUE, views=2))) == {Promise.NONE_DOUBLED}
    monkeypatch.setattr("station.control.mode.Mode.accepts", lambda *_: True)
    assert Promise.NONE_DOUBLED in broken(cheat.evidence(turn=replace(MODULE, troubles={Trouble.BUSY_TRIGGER: "run"})))


def test_a_late_or_lost_result_is_caught(cheat, monkeypatch):
    good = cheat.evidence()
    assert broken(replace(good, at_answer=[])) == broken(replace(good, at_answer=[], records=[])) == {Promise.NONE_LOST}
    assert broken(cheat.evidence(deadline_s=0.001)) == {Promise.NONE_LATE}
    monkeypatch.setattr(watchful, "PATIENCE_S", 0.01)
    assert broken(cheat.evidence(None, deadline_s=0.001)) == {Promise.NONE_LOST, Promise.NONE_LATE}


def test_a_leak_and_a_long_tail_are_caught_and_a_spike_is_not():
    def failed(growth=None, slow=1):
        memory = [300 + 80 * (n == 90) - 30 * (n < 25 and n % 2) for n in range(100)]  # a spike, and early dips
        samples = [{"memory": mb, "threads": 12 + n % 2, "handles": 30} for n, mb in enumerate(memory)]
        for index, sample in enumerate(samples):
            sample |= {name: sample[name] + rate * index for name, rate in (growth or {}).items()}
        findings = Vitals(samples, {"direct": [10.0] * (300 - slow) + [21.0] * slow}).findings()
        return [finding.promise for finding in findings if not finding.kept]

    assert failed() == []
    assert failed({"memory": 0.2, "threads": 0.02, "handles": 0.02}) == ["flat_memory", "flat_threads", "flat_handles"]
    assert failed(slow=6) == ["steady_direct"]
    assert {finding.kept for finding in Vitals().findings()} == {None}

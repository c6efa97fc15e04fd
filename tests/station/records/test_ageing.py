"""The line after months: what goes, what a wrong clock may not take, and what must not grow."""

import itertools
import threading
from contextlib import contextmanager
from datetime import time

from benchmarks.records import fill
from station.hmi.operator.shift import Shift
from station.records import retention
from station.records.changes import Changes
from station.records.database import LOG_BYTES, Database
from station.records.folder import DataFolder
from station.records.reader import Records
from station.records.retention import Retention
from station.records.reviews import Decision, review
from station.records.schema import RECORDS
from station.records.settings import RecordSettings
from station.records.times import DAY_US, now_us
from tests.station.cells import wait_for
from tests.station.records.lines import line, part

EMPTY, NOW_US, YEAR_US = part(grey=60), now_us(), 365 * DAY_US


@contextmanager
def keeper(data, **settings):
    with Database(DataFolder(data).records, RECORDS, write=True) as database, Changes(DataFolder(data)) as changes:
        yield Retention(database, threading.Lock(), changes, RecordSettings(min_free_gb=0, **settings))


def swept(data, at_us=NOW_US, **settings):
    with keeper(data, **settings) as kept, Records(data) as records:
        list(kept.expire(at_us))
        return {record.id: record.images for record in records.each()}


def run_on(data, *days_ago):
    with line(data) as cell:
        for days in days_ago:
            cell.cycle(EMPTY, time_us=NOW_US - round(days * (DAY_US + 1)))


def test_age_and_number_expire_images_then_records_with_their_reviews(tmp_path):
    run_on(tmp_path, 6, 5, 4, 3, 2, 1, 0)
    with Records(tmp_path) as records, Changes(records.folder) as changes:
        records.pin(1, "ann")
        review(changes, records.get(2), Decision.CONFIRMED, "ann")
        ages = swept(tmp_path, image_days=2, record_days=4)
        assert ages == {1: "kept", 4: "expired", 5: "expired", 6: "kept", 7: "kept"}
        assert changes.reviewed() == "[]" and records.log("audit")[0]["action"] == "confirm"
    with line(tmp_path, max_records=1) as cell:  # the station sweeps as it starts
        wait_for(lambda: [record.id for record in cell.records.each()] == [1, 7])
    assert sorted(path.name for path in tmp_path.glob("images/*/*-0.tif")) == ["1-0.tif", "7-0.tif"]


def test_no_step_of_the_clock_costs_a_record_or_an_image(tmp_path):
    run_on(tmp_path, 2, 1, 20 * 365, 0, -10 * 365, 0)  # once with a dead battery, and once ten years ahead
    for at_us in (NOW_US, NOW_US + 10 * YEAR_US + DAY_US, NOW_US + 30 * YEAR_US, 0) * 2:
        assert swept(tmp_path, at_us, image_days=4, record_days=4) == dict.fromkeys(range(1, 7), "kept")
    assert list(swept(tmp_path, record_days=1)) == [4, 6, 5]  # nor does either hold the others back
    with Records(tmp_path) as records:
        shift = Shift.read(records, [time()], 1)
        assert [record.id for record, _ in shift.rejects] == [6, 4] and shift.counts["cycles"] <= 2


def test_a_flood_of_one_action_or_alarm_pushes_no_other_out(tmp_path):
    with line(tmp_path) as cell, cell.recorder.changes.transaction(), cell.recorder.database.transaction():
        for number in range(1200):
            cell.recorder.changes.note("mes", "it's a flood", str(number))
            cell.recorder.database.put("alarms", time_us=now_us(), code=1, name="ab"[number > 0], message=number)
    swept(tmp_path, max_log_entries=2)
    with Records(tmp_path) as records:
        assert [entry["subject"] for entry in records.log("audit")] == ["1199", "1198", "recipe 1, revision 1"]
        assert [entry["message"] for entry in records.log("alarms")] == ["1199", "1198", "0"]


def test_housekeeping_never_walks_the_records(tmp_path):
    count, steps = 40_000, itertools.count()
    fill(tmp_path, count, NOW_US)
    with keeper(tmp_path, max_records=count - 60, image_days=0.2) as kept:
        kept.records.rows("UPDATE cycles SET crop_bytes = 1, frame_bytes = id % 100 = 0 WHERE id > 5400")
        kept.records._connection.set_progress_handler(lambda: next(steps) < 0, 1000)
        kept.take_over()
        kept.thin_passes()
        assert kept.make_room(0) and list(kept.expire(NOW_US))
        assert 1000 * next(steps) < 2 * count  # one walk takes several steps a row


def test_the_write_ahead_log_shrinks_after_a_long_read_though_tidying_fails(tmp_path, monkeypatch):
    monkeypatch.setattr(retention, "CHECKPOINT_S", 0)
    monkeypatch.setattr(Retention, "thin_passes", lambda self: 1 / 0)
    log = tmp_path / "records.sqlite-wal"
    with line(tmp_path) as cell:
        cell.records.database.rows("BEGIN")
        cell.records.count()
        cell.recorder.database.put("alarms", time_us=0, code=1, name="long", message="x" * (LOG_BYTES + 10**6))
        cell.cycle(part())
        assert log.stat().st_size > LOG_BYTES
        cell.records.database.rows("COMMIT")
        wait_for(lambda: cell.cycle(part()) and log.stat().st_size <= LOG_BYTES)

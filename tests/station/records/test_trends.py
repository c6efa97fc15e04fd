from datetime import datetime, time

import pytest

from imaging.errors import InputError
from station.hmi.operator.shift import shift_start
from station.records.changes import Changes
from station.records.database import Database
from station.records.folder import DataFolder
from station.records.query import Filter
from station.records.reader import Records
from station.records.recorder import Recorder
from station.records.reviews import Decision, review, with_reviews
from station.records.schema import CHANGES
from station.records.settings import RecordSettings
from station.records.times import now_us
from station.records.trends import SAMPLE, total, trend

COUNT = 20 * SAMPLE
START_US = now_us() - COUNT


@pytest.fixture
def records(tmp_path):
    """Recipes 1 and 2 take turns. Every tenth part of recipe 1 is absent, and the second half is slower."""
    with Recorder(DataFolder(tmp_path), RecordSettings()) as recorder, recorder.database.transaction():
        rows = recorder.database.rows
        for outcome in ((1, "pass", None, "direct"), (2, "pass", None, "direct"), (1, "not_located", "absent", None)):
            rows("INSERT INTO outcomes VALUES (NULL, ?, 1, ?, ?, ?)", outcome)
        rows(
            """WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i + 1 < ?1)
            INSERT INTO cycles (time_us, serial, outcome_id, score, ms, cycle_ms, images, routine, frame_count)
            SELECT ?2 + i, '', iif(i % 20, 1 + i % 2, 3), iif(i % 2, 0.5, 0.9), 1, iif(2 * i < ?1, 10, 30), 'none', 1, 0
            FROM n""",
            [COUNT, START_US],
        )
        verdict = "json_object('verdict', iif(outcome_id = 3, 'not_located', 'pass'))"
        rows(f"INSERT INTO details SELECT id, {verdict}, NULL, '[]' FROM cycles")
    with Records(tmp_path) as opened:
        yield opened


def test_a_trend_counts_exactly_and_samples_only_its_own_recipe(records):
    steps = trend(records, 1, [START_US - 5, START_US, START_US + COUNT // 2, START_US + COUNT])
    assert [step.counts["yield"] for step in steps] == [None, 0.9, 0.9]
    assert total(steps, "reasons") == {"absent": COUNT // 20}
    assert [step.score for step in steps] == [None, (0.9, 0.9), (0.9, 0.9)]
    assert [step.cycle_ms for step in steps] == [None, (10, 10), (30, 30)]


def test_a_review_leaves_the_verdict_and_the_latest_stands(records):
    reject, other, good = records.get(1), records.get(21), records.get(2)
    with Changes(records.folder) as changes:
        for record, note, why in (
            (good, "fine", "Only a reject"),
            (reject, " ", "Say why"),
            (reject, "x" * 501, "most"),
        ):
            with pytest.raises(InputError, match=why):
                review(changes, record, Decision.OVERRULED, "ann", note)
        review(changes, reject, Decision.CONFIRMED, "ann")
        review(changes, reject, Decision.OVERRULED, "bo", "Only dust.")
        review(changes, other, Decision.CONFIRMED, "ann")
    (row,) = with_reviews(records, records.page(Filter(review="overruled")))
    assert (row["record"], row["verdict"], row["pinned"], row["review"]["who"]) == (1, "not_located", True, "bo")
    assert [record.id for record in records.page(Filter(review="confirmed"))] == [21]
    assert records.count(Filter(review="open", verdicts=("not_located",))) == COUNT // 20 - 2
    assert [entry["action"] for entry in records.log("audit")] == ["confirm", "overrule", "confirm"]


def test_a_reader_opens_a_folder_from_before_reviews(tmp_path):
    Database(DataFolder(tmp_path).changes, CHANGES[:1], write=True).close()
    with Changes(DataFolder(tmp_path), write=False) as changes:
        assert changes.reviewed() == "[]"


def test_a_night_shift_began_yesterday():
    starts = time(22), time(6), time(14)
    assert shift_start(starts, datetime(2027, 1, 2, 3)) == datetime(2027, 1, 1, 22)
    assert shift_start(starts, datetime(2027, 1, 2, 6)) == datetime(2027, 1, 2, 6)

"""Filters, pages, statistics and exports, on many rows."""

import csv
import io
import itertools
import tracemalloc
from datetime import UTC, datetime

import pytest

from benchmarks.records import fill, filters
from imaging.errors import InputError
from station.records.export import as_text, write_csv
from station.records.folder import DataFolder
from station.records.query import Filter
from station.records.reader import Records
from station.records.recorder import Recorder
from station.records.settings import RecordSettings
from station.records.stats import Grouping, summaries, summarise
from station.records.times import DAY_US, now_us, parse_time, to_text
from tests.station.records.lines import line, part

COUNT, LAST_US = 40_000, now_us()


@pytest.fixture(scope="module")
def records(tmp_path_factory):
    data = tmp_path_factory.mktemp("many")
    fill(data, COUNT, LAST_US)
    with Records(data) as opened:
        opened.pin(2, "ann")
        yield opened


def test_no_filter_has_to_walk_the_table_for_its_first_page(records):
    steps, connection = itertools.count(), records.database._connection
    connection.set_progress_handler(lambda: next(steps) < 0, 1000)
    try:
        for only in filters(COUNT, LAST_US):
            before = next(steps)
            records.page(only)
            assert 1000 * (next(steps) - before) < COUNT, only  # a walk takes several steps a row
    finally:
        connection.set_progress_handler(None, 0)


def test_filters_choose_what_they_say(records):
    def ids(**parts):
        return [record.id for record in records.each(Filter(**parts))]

    assert ids(serial="SN200") == [200] and ids(serial="sn200") == [] and ids(pinned=True) == [2]
    assert ids(verdicts=("error",)) == [10_000, 20_000, 30_000, 40_000]
    assert ids(recipe_id=1, revision=2, reason="absent") == [500, 600, 700, 800]
    assert ids(since_us=LAST_US - 10**6, until_us=LAST_US) == [COUNT - 2, COUNT - 1]
    assert ids(ids=(2, 3, 20), pose_source="direct", serial="") == [3]
    assert records.count(Filter(recipe_id=3)) == 2000


def test_pages_miss_nothing_when_times_tie_or_the_clock_steps_back(tmp_path):
    with line(tmp_path) as cell:
        for offset_us in (5, 5, 5, 1, 5, 9, 5):
            cell.cycle(part(), time_us=LAST_US + offset_us)
        for newest_first, expected in ((False, [4, 1, 2, 3, 5, 7, 6]), (True, [6, 7, 5, 3, 2, 1, 4])):
            for only, order in ((Filter(recipe_id=1), expected), (Filter(), sorted(expected, reverse=newest_first))):
                seen = []
                while page := cell.records.page(only, 2, seen[-1] if seen else None, newest_first=newest_first):
                    seen += page
                assert [record.id for record in seen] == order
        assert [record.id for record in cell.records.each()] == [4, 1, 2, 3, 5, 7, 6]
        assert [record.id for record in cell.records.page(Filter(until_us=LAST_US + 2), 9, cell.records.get(6))] == [4]


def test_an_export_needs_no_more_memory_for_more_rows(records):
    peaks = []
    for count in (1200, 4000):
        tracemalloc.start()
        assert sum(1 for _ in records.each(Filter(since_us=LAST_US - (count - 1) * 500_000))) == count
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.2 * peaks[0]


def test_statistics_agree_with_the_rows(records):
    summary = summarise(records, Filter(recipe_id=1))
    assert (summary["cycles"], summary["yield"], summary["reasons"]) == (2000, 0.99, {"absent": 20})
    assert summary["recovery_share"] == 80 / 1980
    assert [summary[key] for key in ("ms_p50", "ms_p99", "ms_max", "cycle_ms_p50")] == [9.9, 14.8, 14.9, 64]
    assert summary["score_drift"] == pytest.approx(-0.01 * 1474 / COUNT, rel=0.01)
    for by, count in ((Grouping.RECIPE, 20), (Grouping.REVISION, 100), (Grouping.HOUR, None), (Grouping.DAY, None)):
        rows = list(summaries(records, Filter(), by))
        assert sum(row["cycles"] for row in rows) == COUNT and count in (None, len(rows))
    assert not list(summaries(records, Filter(recipe_id=77)))


@pytest.mark.parametrize("serial", ["=1+1", "+1", "-A1", "@SUM(A1)", " =1", "\t=1", "a;=1+1", 'a;"=1', "a\n=1"])
def test_a_serial_never_becomes_a_formula(serial):
    file = io.StringIO()
    write_csv([{"serial": serial, "x_mm": -1.5}], file)
    (row,) = csv.DictReader(io.StringIO(file.getvalue()))
    assert row["serial"].replace("'", "") == serial != row["serial"] and row["x_mm"] == "-1.5"
    cells = [cell for cells in csv.reader(io.StringIO(file.getvalue()), delimiter=";") for cell in cells]
    assert not any(cell.lstrip().startswith(tuple("=+-@")) for cell in cells)
    assert as_text("SN-1=2") == "SN-1=2"


def test_times_are_read_as_people_type_them():
    midnight_us = round(datetime(2027, 1, 5).timestamp()) * 10**6
    assert {parse_time(text) for text in ("2027-01-05", "2027/1/5", " 2027.01.05 0:00", "20270105")} == {midnight_us}
    assert parse_time("2027-01-04", end=True) == midnight_us == parse_time("2027-01-05T00:00", end=True)
    assert parse_time("2027-01-05t08:00z") == datetime(2027, 1, 5, 8, tzinfo=UTC).timestamp() * 10**6
    assert parse_time(to_text(midnight_us + 1000)) == midnight_us + 1000
    assert now_us() - parse_time("2 D") == pytest.approx(2 * DAY_US, abs=60e6)
    for text in ("01/02/2027", "yesterday", "", "2027-13-01"):
        with pytest.raises(InputError, match="year first"):
            parse_time(text)


def test_missing_damaged_and_newer_databases_are_named(tmp_path):
    with pytest.raises(InputError, match="holds no records"):
        Records(tmp_path)
    with Recorder(DataFolder(tmp_path), RecordSettings()) as recorder:
        recorder.database.rows("PRAGMA user_version = 99")
    for opened in (lambda: Records(tmp_path), Recorder(DataFolder(tmp_path), RecordSettings()).__enter__):
        with pytest.raises(InputError, match="has format 99"):
            opened()
    (tmp_path / "records.sqlite").write_text("not a database, but long enough to be taken for one" * 9)
    with pytest.raises(Exception, match=r"records\.sqlite: file is not a database"):
        Records(tmp_path)

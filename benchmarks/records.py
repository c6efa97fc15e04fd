"""What recording costs a cycle, how a million records answer, and how replay scales.

Run with `python -m benchmarks.records [recording] [million] [replay]`, on Linux. It needs 4 GB of disk.
"""

import itertools
import json
import os
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import numpy as np

from benchmarks.timing import STATION, elapsed_ms, run_command
from drivers.sim.cell import feeding_cell
from drivers.sim.devices import CellSimulator
from imaging.geometry import Pose
from station.demo.lcm import commission, sim_wiring
from station.demo.plc import SimPlc
from station.pipeline.result import LevelResult, PoseSource, Result, Verdict
from station.records.database import Database
from station.records.folder import DataFolder
from station.records.query import Filter
from station.records.reader import Records
from station.records.recorder import Recorder
from station.records.schema import RECORDS
from station.records.settings import RecordSettings
from station.records.times import now_us
from station.service import Station

PERIOD_S = 0.5
_OUTCOMES = [
    ("pass", None, "direct"),
    ("pass", None, "robust"),
    ("not_located", "absent", None),
    ("error", "timeout", None),
]


def recording(data: Path, cycles: int = 400) -> None:
    """20 MP parts at two a second under the default retention. Every other commit goes without the disk's flush."""
    cell, wiring = feeding_cell(seed=1), sim_wiring(data, plc={"port": 0}, records={})
    commission(wiring, cell, "SIM-0001")
    with Station(wiring, CellSimulator(cell)) as station:
        commit, commit_ms = station.scribe.commit, []

        station.scribe.commit = lambda *given: commit_ms.append(elapsed_ms(lambda: commit(*given)))
        station.take_over_process()
        with SimPlc(station.server.port) as plc:
            began_s = time.monotonic()
            for number in range(cycles):
                station.recorder.database.rows(f"PRAGMA synchronous = {'FULL' if number % 2 else 'OFF'}")
                time.sleep(max(0.0, began_s + number * PERIOD_S - time.monotonic()))
                plc.request(serial=f"SN{number}")
    for name, ms in (("without the flush", commit_ms[::2]), ("with it", commit_ms[1::2])):
        print(f"  recording, {name:18} median {np.median(ms):.2f} ms, p99 {np.percentile(ms, 99):.2f} ms")
    with Records(data) as records:
        print(f"  images of {cycles} cycles: {dict(Counter(record.images.value for record in records.each()))}")


def fill(data: Path, count: int, last_us: int) -> None:
    """Rows as the station writes them, two a second: 20 recipes of 5 revisions in turn, and few rejects."""
    pose = Pose(1234.567890123456, 2345.678901234567, 12.34567890123456)
    levels = tuple(LevelResult(name, True, pose, 0.9987654321098765, None, 1.234) for name in ("a", "b", "c"))
    result = json.dumps(
        Result(Verdict.PASS, None, "", None, PoseSource.DIRECT, pose, None, 0.99, levels=levels).to_json()
    )
    with Recorder(DataFolder(data), RecordSettings()) as recorder, recorder.database.transaction():
        database = recorder.database
        for row in itertools.product(range(1, 21), range(1, 6), _OUTCOMES):
            database.rows("INSERT INTO outcomes VALUES (NULL, ?, ?, ?, ?, ?)", [*row[:2], *row[2]])
        database.rows(
            """WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < ?1)
            INSERT INTO cycles SELECT i, ?2 - (?1 - i) * 500000, iif(i % 2, '', 'SN' || i), i % 65535,
                1 + 4 * (100 * (i - 1) / ?1) + (i % 20 = 0) + (i % 100 = 0) + (i % 10000 = 0), NULL,
                0.99 - 0.01 * i / ?1, 5 + i % 100 / 10.0, 40 + i % 50, 'expired', 1, 1, 0, 0 FROM n""",
            [count, last_us],
        )
        database.rows("INSERT INTO details SELECT id, ?, NULL, '[]' FROM cycles", [result])


def filters(count: int, last_us: int) -> list[Filter]:
    """Every mix of the parts, each both common and rare or absent."""
    middle_us = last_us - count * 250_000
    choices = {
        "serial": ["", "SN2", "none"],
        "recipe_id": [1, 99],
        "revision": [5],
        "verdicts": [("pass",), ("error",), ("fail",)],
        "reason": ["absent"],
        "since_us": [middle_us],
        "until_us": [middle_us + 10**9],
        "with_frames": [True],
        "pinned": [True],
    }
    mixes = itertools.product(*([None, *values] for values in choices.values()))
    return [Filter(**{key: v for key, v in zip(choices, mix, strict=True) if v is not None}) for mix in mixes]


def million(data: Path, count: int = 1_000_000) -> None:
    last_us = now_us()
    fill(data, count, last_us)
    with Records(data) as records:
        records.pin(1, "benchmark")

        def page_ms(only: Filter) -> float:
            return elapsed_ms(lambda: records.page(only))

        serials = [page_ms(Filter(serial=f"SN{number}")) for number in range(2, count, 2 * (count // 2000))]
        pages = [page_ms(only) for only in filters(count, last_us)]
        size_gb = records.folder.records.stat().st_size / 1e9
    print(f"  {count} records take {size_gb:.2f} GB")
    print(f"  by serial            median {np.median(serials):.2f} ms, worst {max(serials):.2f} ms")
    print(f"  {len(pages)} first pages     median {np.median(pages):.2f} ms, worst {max(pages):.1f} ms")
    for name, words in {
        "export of 1 in 20": ["export", "--format", "csv", "--recipe-id", "1"],
        "export of all": ["export", "--format", "csv"],
        "stats": ["stats"],
        "record show": ["record", "show", "--serial", "SN2"],
    }.items():
        print(f"  {name:20} {run_command(STATION, *words, '--data', data)}")


def replay(data: Path, cycles: int = 100, copies: int = 20) -> None:
    """The whole command, with its start-up, on one core and on two. Copies of the cycles spare the disk."""
    cell, wiring = feeding_cell(seed=2), sim_wiring(data, plc={"port": 0})
    commission(wiring, cell, "SIM-0001")
    with Station(wiring, CellSimulator(cell)) as station:
        station.take_over_process()
        with SimPlc(station.server.port) as plc:
            for _ in range(cycles):
                plc.request()
                station.recorder.await_written()
    _multiply(DataFolder(data), cycles, copies)
    words, cores = [STATION, "replay", "--records", "--check", "--data", data], sorted(os.sched_getaffinity(0))
    for count in (1, cycles):
        numbers = (word for number in range(1, count + 1) for word in ("--record", number))
        print(f"  {count:4} on all cores    {run_command(*words, *numbers)}")
    one, two = (run_command("taskset", "-c", ",".join(map(str, cores[:count])), *words) for count in (1, 2))
    print(f"  {cycles * copies} on one core     {one}")
    print(f"  {cycles * copies} on two          {two}: {one.seconds / two.seconds:.2f}x")


def _multiply(folder: DataFolder, cycles: int, copies: int) -> None:
    with Database(folder.records, RECORDS, write=True) as database, database.transaction():
        for table in ("details", "cycles"):
            rows = database.rows(f"SELECT * FROM {table}")
            for row, copy in itertools.product(rows, range(1, copies)):
                new_id = database.put(table, **{**dict(row), "id": row["id"] + copy * cycles})
                for index in range(dict(row).get("frame_count", 0)):
                    folder.frame(new_id, index).parent.mkdir(exist_ok=True)
                    folder.frame(new_id, index).hardlink_to(folder.frame(row["id"], index))


if __name__ == "__main__":
    for part in (recording, million, replay):
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            print(part.__name__)
            with tempfile.TemporaryDirectory() as folder:
                part(Path(folder))

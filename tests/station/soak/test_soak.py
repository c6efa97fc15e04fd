"""`station soak` as a process, and the plan that it follows."""

import json
import subprocess
import sys
from collections import Counter
from pathlib import Path

from typer.testing import CliRunner

from imaging.errors import InputError
from station.cli import soak
from station.records.reader import Records
from station.records.record import Images
from station.records.times import DAY_US, now_us
from station.soak.judge import Promise
from station.soak.plan import DECK, ROUND, Trouble, turn
from station.soak.run import Soak
from station.soak.vitals import WARM_UP

STATION = Path(sys.executable).with_name("station")


def test_a_short_soak_meets_every_trouble_and_keeps_every_promise(tmp_path):
    command = [STATION, "soak", "--cycles", "100", "--deadline-s", "8", "--data", tmp_path, "--format", "jsonl"]
    finished = subprocess.run(command, capture_output=True, text=True, check=False)
    rows = [json.loads(line) for line in finished.stdout.splitlines()]
    assert ([row for row in rows if row["kind"] == "breach"], finished.returncode) == ([], 0), finished.stderr
    assert {row["trouble"] for row in rows if row["kind"] == "trouble" and row["cycles"]} == {*Trouble, "none"}
    assert {row["promise"] for row in rows if row["kind"] == "promise" and row["kept"]} == {*Promise}
    cycles = [row for row in rows if row["kind"] == "cycle"]
    assert {(row["recipe_id"], row["verdict"]) for row in cycles} >= {(1, "pass"), (2, "pass"), (2, "fail")}
    faults = {"camera_unplugged", "worker_hung", "light_silent", "stage_stalled", "view_not_located", "storage_failed"}
    assert {row["reason"] for row in cycles} >= faults
    with Records(tmp_path) as records:
        stored = records.following(0, size=100)
    assert max(record.time_us for record in stored) > now_us() + 3000 * DAY_US  # the station saw the clock step
    assert Images.SHED_WRITE_FAILED in {record.images for record in stored}


def test_a_station_that_dies_is_a_breach_which_says_how_to_repeat_it(tmp_path, monkeypatch):
    cycle = Soak._cycle

    def fatal(self, turn, breaches):
        if turn.number == 202:
            self._floor.process.kill()
        return cycle(self, turn, breaches)

    monkeypatch.setattr(Soak, "_cycle", fatal)
    options = ["--seed", "3", "--first", "201", "--deadline-s", "8", "--data", str(tmp_path)]
    result = CliRunner().invoke(soak.app, options)
    assert result.exit_code == 1 and "It stopped after 1 of 10000 cycles." in result.stderr
    assert result.stdout.startswith("Cycle 202, with ")
    assert "Repeat: station soak --seed 3 --first 201 --cycles 2 --deadline-s 8\n" in result.stdout
    assert ["line_runs", "NO"] in [line.split()[:2] for line in result.stdout.splitlines()]


def test_a_folder_that_is_in_use_is_refused(tmp_path):
    (tmp_path / "records.sqlite").write_text("a line's own")
    assert isinstance(CliRunner().invoke(soak.app, ["--data", str(tmp_path)]).exception, InputError)
    assert [path.name for path in tmp_path.iterdir()] == ["records.sqlite"]


def test_a_cycle_follows_from_its_seed_and_number_alone():
    alone = turn(5, 250)
    in_order = [turn(5, number) for number in range(1, 301)]
    assert in_order[249] == alone and in_order != [turn(6, number) for number in range(1, 301)]


def test_every_way_comes_up_in_the_warm_up_and_some_together():
    turns = [turn(1, number) for number in range(1, WARM_UP + 1)]
    dealt = Counter((trouble, way) for each in turns for trouble, way in each.troubles.items())
    assert set(dealt) >= {(trouble, way) for trouble, (_, ways) in DECK.items() for way in ways}
    assert dealt[Trouble.RECIPE_CHANGE, "select"] == dealt[Trouble.RECIPE_CHANGE, "with_cycle"] == WARM_UP // ROUND
    assert any(len(each.troubles) > 1 for each in turns)

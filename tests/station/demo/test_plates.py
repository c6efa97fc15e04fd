"""Both recipes in one demo station, on a small camera."""

import shutil
from contextlib import contextmanager

import pytest

from drivers.sim.cell import feeding_cell
from drivers.sim.devices import CellSimulator
from station.control.codes import Command, State
from station.control.messages import Request
from station.demo import plate
from station.demo.lcm import sim_wiring
from station.demo.line import STAGE, commission, connect
from station.demo.plc import SimPlc
from station.demo.show import Referee
from station.demo.tally import Tally
from station.demo.triggers import triggered
from station.service import Station
from tests.station.cells import SMALL, commissioned, edit_recipe, wait_for


@contextmanager
def demo(data, recipe_id):
    """It starts on a folder from before there was a recipe 2."""
    cell = feeding_cell(SMALL, 7)
    wiring = sim_wiring(commissioned(data), stage=STAGE, plc={"port": 0})
    with Station(wiring, CellSimulator(cell)) as station:
        referee = Referee(station, cell)
        commission(wiring, cell)
        connect(station, 7)
        edit_recipe(data, plate.NAME, deadline_s=60)
        station.start(recipe_id)
        yield station, referee


def test_three_views_catch_what_one_misses_and_gauges_read_true(tmp_path):
    with demo(tmp_path, 2) as (station, referee), triggered(station, 25, referee.post):
        rows = [referee.take() for _ in range(25)]
        assert [level.warnings for level in station.commands.library.load(2).job.levels] == [[]]
    assert [row["outcome"] for row in rows] == ["rejected" if row["injected"] else "passed" for row in rows]
    assert max(row["error_mm"] for row in rows) < 0.05
    for row in rows:
        readings = {gauge["name"]: gauge["value"] for gauge in row["gauges"] if gauge["unit"] == "mm"}
        assert readings == pytest.approx(row["true_mm"], abs=0.018)  # a quarter of a pixel
        assert row["reason"] == (row["injected"] and ("defect" if row["caught_in"] else "out_of_tolerance"))
    tally = Tally()
    for row in rows:
        tally.add(row)
    assert tally.flawed == tally.caught == 6 > max(tally.caught_by_view.values())
    assert "Escapes: 0 of 9 (0.0%) bad plates. False rejects: 0 of 16 (0.0%) good plates." in tally.lines()


def test_the_line_brings_what_each_recipe_is_for_even_one_that_a_user_made(tmp_path):
    with demo(tmp_path, 1) as (station, referee), SimPlc(station.server.port) as plc:
        shutil.copytree(tmp_path / "recipes" / plate.NAME, tmp_path / "recipes" / "mine")
        edit_recipe(tmp_path, "mine", id=3, name="my plates")
        edit_recipe(tmp_path, "other", id=4, name="my modules")
        rows = []
        for recipe_id in (1, 2, 4, 3):
            plc.request(recipe_id=recipe_id)
            rows.append(referee.take())
    assert [(row["recipe_id"], "outcome" in row) for row in rows] == [(n, n in (2, 3)) for n in (1, 2, 4, 3)]
    assert all(row["error_mm"] < 0.05 for row in rows)


def test_the_plc_waits_while_an_operator_has_halted_the_station(tmp_path):
    with demo(tmp_path, 1) as (station, referee):
        machine = station.machine
        assert machine.submit(Request(Command.HALT))
        with triggered(station, 2, referee.post):
            beat = machine.status.heartbeat
            wait_for(lambda: machine.status.heartbeat > beat + 3)
            assert machine.status.state is State.HALTED and machine.submit(Request(Command.START))
            rows = [referee.take() for _ in range(2)]
    assert [(row["request_id"], row["verdict"]) for row in rows] == [(1, "pass"), (2, "pass")]


def test_a_users_own_recipe_2_is_left_alone(tmp_path):
    edit_recipe(commissioned(tmp_path), "mine", id=2)
    plate.commission(sim_wiring(tmp_path), feeding_cell(SMALL))
    assert not (tmp_path / "recipes" / plate.NAME).exists()


def test_the_tally_counts_mistakes_and_names_the_best_view():
    tally, views = Tally(), [{"name": "a"}, {"name": "b"}]
    outcomes = [("escape", []), ("rejected", ["b"]), ("rejected", ["a", "b"]), ("rejected", None)]
    for outcome, caught_in in [*outcomes, ("false_reject", None), ("passed", None)]:
        tally.add({"pose_source": None, "error_mm": None, "outcome": outcome, "caught_in": caught_in, "views": views})
    assert tally.lines()[1:] == [
        "Escapes: 1 of 4 (25.0%) bad plates. False rejects: 1 of 2 (50.0%) good plates.",
        "Scratches, dents and pits found: 2 of 3 (66.7%) by all 2 views, "
        'and 2 of 3 (66.7%) by the best single view, "b".',
    ]

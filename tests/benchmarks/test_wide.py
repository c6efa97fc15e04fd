import json
from dataclasses import replace

import pytest
import typer

from benchmarks.timing import median_ms, run_command
from benchmarks.wide import __main__ as wide
from benchmarks.wide.rows import FEATURES, ROWS, Way
from station.cli.output import Format


def test_every_feature_has_a_row_and_each_of_the_line_has_all_four_ways():
    assert {row.feature for row in ROWS} == set(FEATURES)
    for feature in ("start-up", "locate", "recovery", "restoration", "fusion", "detection", "classifier", "gauges"):
        assert {row.way for row in ROWS if row.feature == feature} == set(Way)


def test_chosen_rows_are_timed_at_both_sizes_beside_their_peer(capsys):
    wide.main(["find python face", "locate python"], megapixels=0.5, form=Format.JSONL)
    find, locate = map(json.loads, capsys.readouterr().out.splitlines())
    assert (find["feature"], locate["feature"], locate["peer"]) == ("find", "locate", None)
    assert find["growth"] == pytest.approx(find["x10"] / find["usual"])
    assert find["peer_usual"] > 0 and find["peer_x10"] > 0


def test_a_row_that_fails_leaves_the_others_and_fails_the_run(capsys, monkeypatch):
    plain = replace(ROWS[0], peer=None, measure=lambda inputs: 2.0 * inputs.times)
    monkeypatch.setattr(wide, "ROWS", [replace(plain, measure=lambda _: 1 / 0), plain])
    with pytest.raises(typer.Exit):
        wide.main()
    assert capsys.readouterr().out.splitlines()[-1].split()[-6:-3] == ["2.0", "20.0", "10.0"]


def test_slow_work_is_run_once_and_quick_work_after_a_warm_up():
    runs = []
    median_ms(lambda: runs.append("slow"), 5, patience_s=0)
    median_ms(lambda: runs.append("quick"), 5)
    assert runs == ["slow", *["quick"] * 6]


def test_a_command_that_fails_gives_no_time():
    with pytest.raises(RuntimeError, match="no such part"):
        run_command("sh", "-c", "echo no such part >&2; exit 3")

"""The commands on records and revisions, as their user runs them."""

import csv
import json

import pytest
from typer.testing import CliRunner

from imaging.errors import StationError
from imaging.files import write_image
from station.cli import record_options
from station.cli.main import app
from tests.station.records.lines import change, line, part, station


@pytest.fixture(autouse=True)
def data(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with line(tmp_path / "station-data", ["reexpose"]) as cell:
        cell.cycle(part(2), "=1+1")
        cell.cycle(part(grey=60), "SN4711")
        cell.cycle(part(grey=255), "零件", others={-2: part()})
    return tmp_path / "station-data"


def run(words, exit_code=0):
    result = CliRunner().invoke(app, words, catch_exceptions=False)
    assert result.exit_code == exit_code, result.output
    return result


def rows(words, exit_code=0):
    return [json.loads(text) for text in run(f"{words} --format jsonl", exit_code).stdout.splitlines()]


def test_export_gives_results_as_json_csv_and_a_table(data, tmp_path):
    finished = station("export", "--data", data, "--format", "jsonl")
    exported = [json.loads(text) for text in finished.stdout.splitlines()]
    keys = "source verdict reason pose_source x_px y_px angle_deg x_mm y_mm rz_deg score ms request_id serial recipe_id"
    assert [row["serial"] for row in exported] == ["=1+1", "SN4711", "零件"] and set(keys.split()) <= set(exported[0])
    run("export --out all.csv")
    with (tmp_path / "all.csv").open(encoding="utf-8-sig", newline="") as file:
        table = list(csv.DictReader(file))
    assert [row["serial"] for row in table] == ["'=1+1", "SN4711", "零件"]
    assert float(table[0]["x_px"]) == exported[0]["x_px"] and table[1]["x_px"] == ""
    assert len(run("export --format csv --verdict NOT_LOCATED --since 1h").stdout.splitlines()) == 2
    assert "No stored cycle" in run("export --until 2001-01-01").stderr and "SN4711" in run("export").stdout


def test_one_part_is_explained_pinned_and_replayed_from_its_bundle_and_its_images():
    story = run("record show --serial SN4711").stdout
    assert all(words in story for words in ("not_located (absent)", "part: refused", "revision 1", "-2 EV", "numpy"))
    assert rows("record show 3")[0]["setup"]["recipe_digest"]
    run("record pin --serial SN4711 --note complaint")
    assert [row["record"] for row in rows("export --pinned")] == [2] and rows("audit")[-1]["note"] == "complaint"
    run("record unpin 2")
    run("record bundle 3 --out evidence.zip")
    (again,) = rows("replay evidence.zip --check")
    run("record images 3 --out frames")
    (from_files,) = rows("replay station-data/recipe frames")
    assert again["identical"] and (from_files["pose_source"], from_files["x_px"]) == ("reexposed", again["x_px"])


def test_stats_and_a_backup():
    (summary,) = rows("stats")
    assert (summary["yield"], summary["recovery_share"], summary["reasons"]) == (2 / 3, 0.5, {"absent": 1})
    assert "66.7" in run("stats --by day").stdout and "GB are free" in run("stats").stderr
    assert rows("backup --out backup.zip")[0]["records"] == rows("restore backup.zip --data again")[0]["records"] == 3
    assert [row["changed"] for row in rows("replay --records --data again --check")] == [False] * 3


def test_draft_compare_publish_roll_back_export_and_import(tmp_path):
    run("recipe draft 1 --out draft")
    assert "same settings" in run("recipe compare draft --check").stderr
    change(tmp_path / "draft", "views", "main", "exposure_us", to=500)
    assert [row["changed"] for row in rows("replay --records --recipe draft --check", 4)] == [None] * 3
    change(change(tmp_path / "draft", "views", to={}), "locate", "recovery", "steps", to=[])
    compared = run("recipe compare draft --check", 3)
    assert "locate.recovery.steps: ['reexpose'] -> []" in compared.stderr
    assert [text.split()[:3] for text in compared.stdout.splitlines()[1:]] == [["3", "零件", "pass_to_fail"]]
    assert rows("recipe publish draft --note faster")[0]["revision"] == 2
    run("recipe export 1 --out two.zip")
    assert rows("recipe rollback 1")[0]["revision"] == 1
    run("recipe import two.zip --out imported")
    run("recipe publish imported")
    history = rows("recipe history 1")
    assert [row["published"] for row in history] == [False, False, True] and history[1]["digest"] == history[2][
        "digest"
    ]
    assert rows("recipe rollback 1")[0]["revision"] == 1
    run("replay --records --check")


def test_a_draft_that_cannot_run_is_not_published(tmp_path):
    run("recipe draft 1 --out draft")
    change(tmp_path / "draft", "locate", "levels", 0, "box", to=[0, 0, 30, 30])
    with pytest.raises(StationError, match=r"levels\[1\]\.box"):
        run("recipe publish draft")
    assert len(rows("recipe history")) == 1


@pytest.mark.parametrize(
    "words, message",
    [
        ("export --data nowhere", "holds no records"),
        ("export --since 01/02/2027", "year first"),
        ("export --serial \udcff", "not valid text"),
        ("record show 9", "no record 9"),
        ("record show", "or --serial"),
        ("record pin --serial sn4711", "Letter case"),
        ("replay --records station-data/recipe", "--recipe DIR"),
        ("replay --serial A station-data/recipe a.png", "Add --records"),
        ("replay missing.zip", "Cannot unpack"),
        ("recipe publish station-data/recipe --data nowhere", "No station has run"),
        ("recipe rollback 1", "nothing before"),
        ("recipe draft 1 --revision 5 --out new", "no revision 5"),
        ("recipe draft 2 --out new", "Recipe 2 has no revision"),
        ("restore station-data/recipe/reference.png --data new", "not made by `station backup`"),
    ],
)
def test_a_mistake_is_named(words, message):
    with pytest.raises(StationError, match=message):
        run(words)


def test_many_image_files_come_back_in_order_with_progress_on_stderr(tmp_path, monkeypatch):
    monkeypatch.setattr(record_options, "PROGRESS_S", 0)
    for shift in range(30):
        write_image(tmp_path / f"parts/p{shift}.png", part(shift))
    (tmp_path / "parts/p7.png").write_text("not an image")
    finished = run("replay station-data/recipe parts --workers 3 --overlay drawn --format jsonl")
    results = [json.loads(text) for text in finished.stdout.splitlines()]
    expected = [None if shift == 7 else pytest.approx(100.5 + shift, abs=0.1) for shift in range(30)]
    assert [row["x_px"] for row in results] == expected and results[7]["reason"] == "bad_image"
    assert " of 30, " in finished.stderr and len(list(tmp_path.glob("drawn/*.jpg"))) == 29

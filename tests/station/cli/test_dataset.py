"""`station dataset` and `station evaluate`, as their user runs them."""

import json
import os
import subprocess
import sys
from dataclasses import replace

import pytest
from typer.testing import CliRunner

from imaging.errors import InputError
from imaging.files import read_image
from models.runtime import SHIPPED
from station.cli.main import app
from station.records.labelling import export_cycles
from station.records.record import Take
from tests.models.datasets.sets import DENT, SCRATCH, faults, labelled, load, marks_of, save
from tests.station.records.lines import line, part

MODEL = str(SHIPPED / "classifier.onnx")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(os, "nice", lambda step: 0, raising=False)
    kinds = {"top": [DENT], "side": [SCRATCH]}
    return labelled(tmp_path / "set", {f"lot{n}/{v}": kinds[v] if n % 2 else [] for n in range(10) for v in kinds})


def run(*words, exit_code=0):
    result = CliRunner().invoke(app, words, catch_exceptions=False)
    assert result.exit_code == exit_code, result.output
    return result


def rows(*words):
    return [json.loads(text) for text in run(*words, "--format", "jsonl").stdout.splitlines()]


def test_check_counts_and_names_each_problem(folder):
    assert "Problems: none" in run("dataset", "check", "set", "--strict").stderr
    save(folder / "lot1/top.xml", "<annotation>")
    printed = rows("dataset", "check", "set")
    counts = {row["split"]: (row["images"], row["parts"]) for row in printed if row["kind"] == "all"}
    assert counts["train"][0] + counts["val"][0] == 19 and (counts["train"][1], counts["val"][1]) == (8, 2)
    assert printed[-1]["problem"] == "bad_label" and printed[-1]["file"].endswith("top.xml")
    table = run("dataset", "check", "set", "--strict", exit_code=1)
    assert "numbered folder" in table.stderr and "not XML" in table.stdout


def test_split_writes_a_set_that_reads_back_by_part_and_overwrites_nothing(folder, tmp_path):
    run("dataset", "split", "set", "--out", "split")
    before, after = load(folder), load(tmp_path / "split")
    assert sorted(marks_of(after).values()) == sorted([*[[]] * 10, *[[DENT], [SCRATCH]] * 5]) and not after.problems
    assert {(one.part, one.path.read_bytes()) for one in after.samples} == {
        (one.part, one.path.read_bytes()) for one in before.samples
    }
    assert [len(after.split(split)) for split in ("train", "val", "test")] == [12, 4, 4]
    for out, words in (("split", "already exists"), ("set/split", "is inside")):
        with pytest.raises(InputError, match=words):
            run("dataset", "split", "set", "--out", out)


def test_exported_cycles_count_only_once_reviewed(tmp_path):
    with line(tmp_path / "station-data", ["reexpose"]) as cell:
        cell.cycle(part(2), "=1+1")
        cell.cycle(part(grey=255), others={-2: part()})
        cell.cycle(part(grey=60))
    assert rows("dataset", "export", "--out", "cycles")[0]["images"] == 3
    assert (read_image(tmp_path / "cycles/images/train/record-1.png") == part(2)).all()
    with pytest.raises(InputError, match="Nobody has labelled"):
        load(tmp_path / "cycles", unlabelled="good")
    table = tmp_path / "cycles/parts.tsv"
    save(table, table.read_text(encoding="utf-8").replace("\tno\t", "\tYes\t", 1))
    save(tmp_path / "cycles/labels/train/record-2.txt", "0 .5 .5 .1 .1")
    dataset = load(tmp_path / "cycles")
    assert [(one.part, len(one.marks)) for one in dataset.samples] == [("=1+1", 0), ("record-2", 1)]
    assert faults(dataset) == [("unreviewed", "record-3.png")] and "'=1+1" in table.read_text(encoding="utf-8")
    with pytest.raises(InputError, match="No stored cycle"):
        run("dataset", "export", "--out", "none", "--serial", "other")
    assert not (tmp_path / "none").exists()


def test_the_stations_finds_are_drafts_in_the_view_that_showed_them(tmp_path):
    seen = [{"view": "main", "score": 0.9, "box": DENT[1]}, {"view": "side", "score": 0.5, "box": SCRATCH[1]}]
    with line(tmp_path / "station-data", ["reexpose"]) as cell:
        cell.cycle(part(grey=255), others={-2: part()})
        record = cell.records.get(1)
        result = record.result | {"defects": [{"label": "dent", **seen[0], "seen": seen}]}
        record = replace(record, result=result, takes=(Take("main", 0, 0), Take("side", 0, 1)))
        assert export_cycles([record], cell.records.folder, tmp_path / "cycles")["marks"] == 2
    main, side = (tmp_path / f"cycles/labels/train/record-1{view}.txt" for view in ("", "@side"))
    save(main, main.read_text().replace("\n", "\r\n"))
    save(side, side.read_text().replace("000 ", " "))  # saved again by a labelling tool
    dataset = load(tmp_path / "cycles")
    assert marks_of(dataset) == {"record-1@side": [("dent", SCRATCH[1])]}
    assert faults(dataset) == [("unreviewed", "record-1.png")]


def test_evaluate_gives_figures_and_a_report_without_the_train_extra(tmp_path):
    absent = "import sys; sys.modules.update(dict.fromkeys(['torch', 'onnx', 'ultralytics', 'faster_coco_eval']))"
    words = ["evaluate", MODEL, "set", "--split", "all", "--report", "r.html", "--format", "jsonl"]
    command = [sys.executable, "-c", f"{absent}; from station.cli.main import main; main()", *words]
    finished = subprocess.run(command, capture_output=True, text=True, check=True)
    printed = [json.loads(text) for text in finished.stdout.splitlines()]
    sizes = {(row["kind"], row["by"]): row["of"] for row in printed if "by" in row}
    assert sizes["escapes", "part"] == 5 and sizes["false_rejects", "image"] == 10
    assert (printed[-1]["images"], printed[-1]["marks"]) == (20, 10) and "Warning" in finished.stderr
    assert "<svg" in (tmp_path / "r.html").read_text(encoding="utf-8")


def test_evaluate_holds_out_by_default_and_refuses_what_is_ambiguous():
    table = run("evaluate", MODEL, "set", "--escape-rate", "2,5 %", "--min-score", "0.5").stdout
    assert all(words in table for words in ("4 images of 2 parts", "threshold of 0.5", "2.5% of escapes"))
    for option, value in (("--escape-rate", "5"), ("--report", "set/lot1/top.jpg"), ("--split", "test")):
        with pytest.raises(InputError, match=value.split("/")[-1]):
            run("evaluate", MODEL, "set", option, value)

import json
from pathlib import Path

import pytest
from typer.testing import CliRunner

from imaging.errors import InputError, StationError
from models.datasets import load_dataset
from models.synthesis.patches.gan.trainer import PatchTrainer
from models.synthesis.proof.arms import assemble
from station.cli.main import app
from tests.models.synthesis.tiles import tiles


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tiles(tmp_path / "set", parts=12)


def run(words):
    result = CliRunner().invoke(app, ["synthesize", *words.split()], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result


def rows(words):
    return [json.loads(text) for text in run(f"{words} --format jsonl").stdout.splitlines()]


def test_patches_writes_a_set_to_train_on():
    (row,) = rows("patches set --count 12 --class PIT --out made")
    alone, both = load_dataset([Path("made")]), load_dataset([Path("set"), Path("made")], seed=5)
    assert row["images"] == len(alone.samples) == 12 and Path(row["sheet"]).exists()
    assert row["marks"] == {"pit": sum(len(one.marks) for one in alone.samples)}
    assert not both.problems and both.split("val")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("patches set --out set/made", "is inside"),
        ("patches good --out set", "already exists"),
        ("patches good --out made", "No usable image shows a defect"),
        ("patches blank --out made", "No defect of pit could be blended"),
        ("patches set --out made --class dent", 'No usable image shows "dent"'),
        ("patches set --out made --steps 5", "Add --source gan"),
        ("prove set --synthetic good --out made", "not a synthetic image"),
        ("prove set --test good --out made", "No class shows"),
    ],
)
def test_mistakes_are_named_and_leave_nothing(words, message):
    tiles(Path("good"), ("",), 2, seed=1)
    tiles(Path("blank"), ("pit",), 1, convert=lambda image: image * 0 + image.max())
    with pytest.raises(InputError, match=message):
        run(words)
    assert sorted(path.name for path in Path().iterdir()) == ["blank", "good", "set"]


def test_an_interrupted_gan_goes_on(monkeypatch):
    words = "patches set --source gan --class pit --steps 3 --backbone untrained --threads 1 --count 3 --out made"
    step = PatchTrainer.step

    def interrupted(trainer, rng, progress):
        if progress > 0.5:
            raise KeyboardInterrupt
        return step(trainer, rng, progress)

    with monkeypatch.context() as patched, pytest.raises(StationError, match="Stopped at step 2"):
        patched.setattr(PatchTrainer, "step", interrupted)
        run(words)
    with pytest.raises(InputError, match="--resume"):
        run(words)
    told = run(f"{words} --resume").stderr
    assert "from step 2" in told and "usable after 3 steps" in told
    assert sorted(path.name for path in Path().iterdir()) == ["made", "set"]


def test_the_test_loses_shared_parts_and_synthesis_loses_tested_ones():
    run("cut set --each 2 --good 4 --out cut")
    run("patches set --count 20 --out made")
    few = {one.part for one in load_dataset([Path("cut/few")]).samples}
    trial = assemble([Path("cut/few")], [], [Path("set")], 0)
    assert trial.test and not few & {one.part for one in trial.test}
    with pytest.raises(InputError, match="made from a part that is held out"):
        assemble([Path("cut/few")], [Path("made")], [Path("cut/test")], 0)


def test_prove_trains_each_arm_once_however_often_it_is_resumed(monkeypatch):
    monkeypatch.setattr("models.detection.training.trainer.BATCH", 2)
    words = "prove set --count 6 --seeds 1 --backbone untrained --threads 1 --out proof --steps"
    printed = rows(f"{words} 1 --no-plain")
    assert [(row["kind"], row["arm"]) for row in printed if row["label"] is None] == [
        ("ap", "ordinary"),
        ("ap", "patches"),
        ("gain", "patches"),
        ("verdict", "patches"),
    ]
    assert {row["label"] for row in printed} == {"pit", "chip", None}
    again = run(f"{words} 1 --resume")
    assert again.stderr.count("Trained for") == 1 and "plain" in again.stdout
    assert "'patches' is not shown to help" in again.stdout
    for rest, message in (("1", "Add --resume"), ("2 --resume", "differs in its budget")):
        with pytest.raises(InputError, match=message):
            run(f"{words} {rest}")

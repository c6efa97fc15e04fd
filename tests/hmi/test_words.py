import ast
import string
import tomllib
from pathlib import Path

import pytest

import station.hmi
from recipes.locating import Step
from station.control.codes import Cause, DeviceFault, State, StationFault
from station.hmi.reasons import advice_for, explained, name_of
from station.hmi.words import catalogue, language, retell, t
from station.link.roles import Role
from station.pipeline.result import PoseSource, Reason, Verdict

HMI = Path(station.hmi.__file__).parent


@pytest.fixture
def chinese():
    before = language.set("zh")
    yield
    language.reset(before)


def english_in(file):
    for node in ast.walk(ast.parse(file.read_text("utf-8"))):
        if isinstance(node, ast.Call) and getattr(node.func, "id", None) in ("t", "mark") and node.args:
            text = node.args[0]
            assert not isinstance(text, ast.JoinedStr), f"{file}:{node.lineno} translates an f-string"
            for each in (text.body, text.orelse) if isinstance(text, ast.IfExp) else (text,):
                if isinstance(each, ast.Constant):
                    yield each.value


def fields(text):
    return {name for _, name, _, _ in string.Formatter().parse(text) if name}


@pytest.mark.parametrize("folder", sorted({file.parent for file in HMI.rglob("*.py")}), ids=lambda folder: folder.name)
def test_every_string_has_its_chinese(folder):
    used = {text for file in folder.glob("*.py") for text in english_in(file)}
    assert sorted(used - set(catalogue())) == []


@pytest.mark.parametrize("file", sorted(HMI.rglob("zh*.toml")), ids=lambda file: str(file.relative_to(HMI)))
def test_translations_keep_their_fields(file):
    for english, text in tomllib.loads(file.read_text("utf-8")).items():
        assert text.strip() and fields(text) == fields(english), english


def test_each_string_is_translated_once():
    assert sum(len(tomllib.loads(file.read_text("utf-8"))) for file in HMI.rglob("zh*.toml")) == len(catalogue())


def test_every_code_is_named_and_every_reason_has_advice_in_both_languages():
    reasons = [code.word for codes in (Reason, Cause, StationFault, DeviceFault) for code in codes]
    others = [code.word for codes in (State, Verdict, PoseSource) for code in codes] + [step.value for step in Step]
    assert sorted({*reasons, *others} - set(explained())) == []
    for word in reasons:
        assert len(explained()[word]["en"]) == len(explained()[word]["zh"]) == 2, word
    assert all(role.word in catalogue() for role in Role)


def test_a_device_fault_names_its_device(chinese):
    assert name_of("camera_unplugged") == "相机未连接"
    assert "光源" in advice_for("light_silent")


def test_values_stay_as_they_are(chinese):
    assert "{x} <b>" in t('There is no user named "{name}".', name="{x} <b>")


def test_a_finished_message_is_retold_if_it_is_known(chinese):
    assert retell('There is no user named "ann {0}".') == "没有名为“ann {0}”的用户。"
    assert retell("Nobody has translated this.") == "Nobody has translated this."

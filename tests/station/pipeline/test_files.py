import pytest

from imaging.errors import InputError
from station.pipeline.files import find_parts
from station.pipeline.frames import Shot


@pytest.fixture
def folder(tmp_path):
    for name in (
        "p10.png",
        "p7.PNG",
        "p7@-2ev.png",
        "p7@+1,5EV.tif",
        "p7@Side.png",
        "p7@side@-1ev.png",
        "a@b.png",
        "._p7.png",
        "notes.txt",
    ):
        (tmp_path / name).touch()
    return tmp_path


def test_a_folder_lists_its_parts_in_natural_order_with_their_other_frames(folder):
    parts = find_parts([folder])
    assert [part.source.name for part in parts] == ["a@b.png", "p7.PNG", "p10.png"]
    assert set(parts[1].others) == {Shot(ev=-2), Shot(ev=1.5), Shot("side"), Shot("side", -1)}


def test_a_shell_wildcard_gives_the_same_parts(folder):
    named = find_parts(sorted(folder.glob("p*")))
    assert {part.source.name: len(part.others) for part in named} == {"p7.PNG": 4, "p10.png": 0}


def test_another_exposure_named_alone_is_a_part(folder):
    assert [part.source.name for part in find_parts([folder / "p7@-2ev.png"])] == ["p7@-2ev.png"]


def test_nothing_to_read_is_said(tmp_path):
    with pytest.raises(InputError, match="holds no images"):
        find_parts([tmp_path])
    with pytest.raises(InputError, match="does not exist"):
        find_parts([tmp_path / "gone.png"])

"""Which images are kept, and what the record says when they are not."""

import shutil
import threading
from types import SimpleNamespace

import numpy as np
import PIL.Image
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from imaging.errors import InputError
from station.records import archivist
from station.records.query import Filter
from station.records.tiff import read_pages, write_pages
from station.records.times import DAY_US, now_us
from station.records.usage import measure_usage
from tests.station.records.lines import line, part

EMPTY = part(grey=60)
NOISE = np.random.default_rng(0).integers(0, 256, EMPTY.shape, np.uint8)  # 32 kB, however it is packed
SHAPES = st.tuples(st.integers(1, 9), st.integers(1, 9)).flatmap(lambda s: st.sampled_from([s, (*s, 3)]))


@settings(max_examples=40, deadline=None, derandomize=True)
@given(arrays(st.sampled_from([np.uint8, np.uint16]), SHAPES))
def test_any_frame_comes_back_exactly(tmp_path_factory, image):
    path = tmp_path_factory.getbasetemp() / "图像.tif"
    write_pages(path, [(image, {}), (image[::-1, ::-1], {"x": 1})])
    (first, _), (second, facts) = read_pages(path)
    assert first.dtype == image.dtype and facts == {"x": 1}
    assert np.array_equal(first, image) and np.array_equal(second, image[::-1, ::-1])


def test_another_reader_agrees_and_damage_is_noticed(tmp_path):
    path, image = tmp_path / "a.tif", np.random.default_rng(0).integers(0, 40, (900, 700, 3), np.uint8)
    write_pages(path, [(image, {})])
    with PIL.Image.open(path) as opened:
        assert np.array_equal(np.array(opened)[..., ::-1], image)
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    for damaged in (content, content[:1000], b""):
        path.write_bytes(damaged)
        with pytest.raises(InputError, match="damaged"):
            read_pages(path)
    write_pages(path, [(image, {"format": 2})])
    with pytest.raises(InputError, match="newer format"):
        read_pages(path)


def test_rejects_the_newest_passes_a_sample_and_pins_keep_their_frames(tmp_path):
    with line(tmp_path, keep_passes=2, sample_every=5) as cell:
        for number in range(1, 10):
            cell.cycle(EMPTY if number == 3 else part(number))
            if number == 2:
                cell.records.pin(2, "ann")
        assert [record.id for record in cell.records.each(Filter(with_frames=True))] == [2, 3, 5, 8, 9]
        assert sorted(path.name for path in tmp_path.glob("images/*/*-0.tif")) == [
            f"{n}-0.tif" for n in (2, 3, 5, 8, 9)
        ]
        assert (cell.records.get(1).images, cell.records.get(1).has_crops) == ("crops", True)
        ((crop, at),) = read_pages(cell.records.folder.crops(1))
        assert min(crop.shape) > 90 and np.array_equal(
            crop, part(1)[at["y"] :, at["x"] :][: len(crop), : crop.shape[1]]
        )
        cell.records.pin(2, "ann", pinned=False)
        cell.cycle(part())
        assert cell.records.get(2).images == "crops"
        assert [(row["who"], row["action"]) for row in cell.records.log("audit")][:2] == [
            ("ann", "unpin"),
            ("ann", "pin"),
        ]


def test_the_oldest_images_make_room_but_never_pinned_ones(tmp_path):
    with line(tmp_path, max_image_gb=140e-6) as cell:
        cell.records.pin(cell.cycle(NOISE).id, "ann")
        for _ in range(11):
            cell.cycle(NOISE)
        states = cell.images()
        assert states[0] == states[-1] == "kept" and set(states[1:8]) == {"expired"}
        on_disk = sum(path.stat().st_size for path in tmp_path.glob("images/*/*"))
        assert measure_usage(cell.records).images_gb * 1e9 == pytest.approx(on_disk) and on_disk <= 140e3


def test_a_slow_disk_sheds_passes_before_rejects_and_never_holds_a_cycle_up(tmp_path, monkeypatch):
    release = threading.Event()
    monkeypatch.setattr(archivist, "write_pages", lambda *given: release.wait(120) and write_pages(*given))
    monkeypatch.setattr(archivist, "MAX_WAITING", 6)
    with line(tmp_path, queue_mb=3.5 * EMPTY.nbytes / 1e6) as cell:
        for image in (part(), part(1), part(2), EMPTY, EMPTY, EMPTY, EMPTY):
            cell.cycle(image, wait=False)
        assert cell.images() == ["pending"] * 6 + ["shed_slow_disk"]
        release.set()
        cell.recorder.await_written()
        assert cell.images() == ["kept", *["shed_slow_disk"] * 2, "kept", "kept", *["shed_slow_disk"] * 2]
        assert cell.records.get(2).has_crops


def test_a_full_or_broken_disk_sheds_images_and_keeps_results(tmp_path, monkeypatch):
    with line(tmp_path, min_free_gb=1) as cell:
        monkeypatch.setattr(shutil, "disk_usage", lambda path: SimpleNamespace(free=1e8))
        cell.cycle(part())
        monkeypatch.setattr(shutil, "disk_usage", lambda path: SimpleNamespace(free=1e11))
        (tmp_path / "images").write_text("in the way")
        cell.cycle(part())
        (tmp_path / "images").unlink()
        cell.cycle(part())
        assert cell.images() == ["shed_full_disk", "shed_write_failed", "kept"]
        assert [record.result["verdict"] for record in cell.records.each()] == ["pass"] * 3


def test_what_a_full_disk_kept_from_being_noted_is_noted_once_there_is_room(tmp_path):
    with line(tmp_path) as cell:
        database = cell.recorder.archivist._records
        database.rows("PRAGMA query_only = ON")
        cell.cycle(EMPTY)
        assert cell.images() == ["pending"]
        database.rows("PRAGMA query_only = OFF")
        cell.cycle(EMPTY)
        assert cell.images() == ["kept"] * 2 and cell.records.count(Filter(with_frames=True)) == 2


def test_a_start_settles_what_a_kill_left(tmp_path):
    with line(tmp_path, ["reexpose"]) as cell:
        for _ in range(2):
            cell.cycle(EMPTY, others={-2: EMPTY, 2: EMPTY})
        cell.recorder.database.rows("UPDATE cycles SET images = 'pending', frame_bytes = 0")
        last = cell.records.folder.frame(2, 2)
    last.rename(last.with_name(".half.part"))
    with line(tmp_path) as cell:
        assert cell.images() == ["kept", "lost"]
    assert not [*last.parent.glob("2-?.tif"), *last.parent.glob(".*")]


def test_the_days_of_disk_left_follow_the_recent_rate(tmp_path):
    with line(tmp_path, max_image_gb=0.01) as cell:
        for hours in range(24, -1, -1):
            cell.cycle(NOISE, time_us=now_us() - hours * DAY_US // 24)
        usage = measure_usage(cell.records)
    assert usage.gb_per_day == pytest.approx(usage.images_gb, rel=0.06)
    assert usage.days_left == pytest.approx(0.01 / usage.images_gb - 1, rel=0.06) and " days. Then" in str(usage)

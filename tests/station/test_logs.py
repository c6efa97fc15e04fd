import json
import logging
import os
import sys
import threading
from datetime import datetime
from itertools import accumulate
from pathlib import Path

import pytest

from station import logs
from station.logs import logging_to
from tests.drivers.wires import until

log = logging.getLogger("station.trial")


def lines(data, name="station.jsonl"):
    return [json.loads(line) for line in (data / "logs" / name).read_text().splitlines()]


def test_a_line_is_json_with_its_fields_and_only_warnings_reach_the_terminal(tmp_path, capsys):
    with logging_to(tmp_path, "station"):
        log.info("Serial %s.", '工件\n"7"', extra={"event": "trial", "path": Path("a")})
        log.error("The terminal hears of this otherwise.", extra={"event": "alarm"})
        log.warning("Mind this.", exc_info=ValueError("the cause"))
        logging.getLogger("library").info("GET /api/status")
    first, _, last = lines(tmp_path)
    assert datetime.fromisoformat(first.pop("time")).tzinfo and first.pop("thread")
    assert first == {"level": "info", "logger": log.name, "message": 'Serial 工件\n"7".', "event": "trial", "path": "a"}
    assert last["traceback"] == "ValueError: the cause"
    assert capsys.readouterr().err == "Mind this.\nValueError: the cause\n"


def test_the_files_are_bounded_and_keep_the_newest_lines_in_order(tmp_path, monkeypatch):
    monkeypatch.setattr(logs, "FILE_BYTES", 40_000)
    monkeypatch.setattr(logs, "FLUSH_S", 60)
    with logging_to(tmp_path, "station"):
        for number in range(300):
            log.info("x" * (10**6 if number == 290 else 1000), extra={"number": number})
    files = sorted((tmp_path / "logs").iterdir(), reverse=True)
    assert len(files) == logs.FILE_COUNT and max(file.stat().st_size for file in files) <= 40_000
    numbers = [line["number"] for file in files for line in lines(tmp_path, file.name)]
    assert numbers == list(range(numbers[0], 300))


@pytest.mark.parametrize(
    "text",
    [
        "Authorization: Bearer s3cret",
        "{'name': 'a', 'password': 'my s3cret'}",
        "GET /x?token=s3cret&page=2",
        "Cookie: a=b; session=s3cret",
        "[(b'cookie', b'session=s3cret')]",
    ],
)
def test_a_secret_that_a_library_quotes_is_blanked(tmp_path, capsys, text):
    with logging_to(tmp_path, "station"):
        logging.getLogger("library").error(text, exc_info=ValueError(text))
    assert len(lines(tmp_path)) == 1 and "s3cret" not in str(lines(tmp_path)) + capsys.readouterr().err


@pytest.mark.skipif(sys.platform != "linux", reason="needs a limit on the size of files")
def test_a_full_disk_loses_lines_in_silence_and_they_are_counted_once_there_is_room(tmp_path, monkeypatch, capsys):
    import resource

    tried, usual, emit = [], resource.getrlimit(resource.RLIMIT_FSIZE), logs._File.emit

    def counted(*both):
        try:
            emit(*both)
        finally:
            tried.append(both)

    monkeypatch.setattr(logs._File, "emit", counted)
    monkeypatch.setattr(logs, "FLUSH_S", 60)
    (path := tmp_path / "logs" / "station.jsonl").parent.mkdir()
    path.write_text("\n" * 4_000_000)  # far more than any other file that this process is writing
    with logging_to(tmp_path, "station"):
        resource.setrlimit(resource.RLIMIT_FSIZE, (4_000_020, usual[1]))
        try:
            for _ in range(3):
                log.info("No room.")
            until(lambda: len(tried) == 3)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, usual)
        log.info("Room again.")
    *_, room, loss = path.read_text().strip().splitlines()
    assert (json.loads(room)["message"], json.loads(loss)["count"]) == ("Room again.", 3)
    assert capsys.readouterr().err == ""


def test_a_blocked_terminal_holds_up_neither_the_caller_nor_the_file(tmp_path, monkeypatch):
    reader, writer = os.pipe()
    with os.fdopen(writer, "w") as terminal, os.fdopen(reader) as screen:
        monkeypatch.setattr(sys, "stderr", terminal)
        with logging_to(tmp_path, "station"):
            for _ in range(3 * logs.MAX_WAITING):
                log.warning("x" * 1000)
            path = tmp_path / "logs" / "station.jsonl"
            until(lambda: log.info("Still here.") or (path.exists() and "Still here." in path.read_text()))
            # If the queue overflows before the pipe is full, the loss is told in several parts.
            lost = accumulate(int(line.split()[0]) for line in screen if "were lost" in line)
            assert any(total >= logs.MAX_WAITING for total in lost)
            drain = threading.Thread(target=screen.read)
            drain.start()
        terminal.close()
        drain.join()


@pytest.mark.filterwarnings("ignore::pytest.PytestUnhandledThreadExceptionWarning")
def test_the_death_of_a_thread_is_logged(tmp_path):
    with logging_to(tmp_path, "station"):
        (thread := threading.Thread(target=lambda: 1 / 0, name="worker")).start()
        thread.join()
    (line,) = lines(tmp_path)
    assert (line["event"], line["thread"]) == ("thread_died", "worker") and "ZeroDivisionError" in line["traceback"]

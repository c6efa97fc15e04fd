"""A process's log: JSON lines in rotated files, and warnings on stderr. Whoever logs waits for neither.

The keys of `extra` become the line's fields. A line with an `event` is news that a terminal is told in another way, so
it reaches stderr only in a service.
"""

import json
import logging
import os
import queue
import re
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from datetime import UTC, datetime
from io import TextIOWrapper
from logging.handlers import QueueHandler, RotatingFileHandler
from pathlib import Path

FILE_BYTES, FILE_COUNT = 10_000_000, 5
MAX_WAITING = 1000  # lines
MAX_TEXT = 16_000  # characters of a message or a traceback
FLUSH_S = 2.0
OUTPUT_KEPT = "STATION_OUTPUT_KEPT"
# No message of ours holds a secret. This is for a library's error that quotes a request.
_SECRET = re.compile(
    r"""(\bbearer\s+|(?:password|token|cookie)(?:['"]?\s*[:=]|['"],)\s*b?)('[^']*'|"[^"]*"|.+)""", re.IGNORECASE
)
_USUAL_KEYS = {*vars(logging.makeLogRecord({})), "message", "asctime"}
log = logging.getLogger(__name__)


def output_is_kept() -> bool:
    """Whether a service manager stores what is written to stderr, so that no secret may go there."""
    stream = os.fstat(2)
    return OUTPUT_KEPT in os.environ or os.environ.get("JOURNAL_STREAM") == f"{stream.st_dev}:{stream.st_ino}"


@contextmanager
def logging_to(data: Path, name: str) -> Iterator[None]:
    """Log to `logs/NAME.jsonl` in a data folder. Each process takes a name of its own, so a file has one writer."""
    root, ours, usual_hook = logging.getLogger(), logging.getLogger("station"), threading.excepthook

    def thread_died(death: threading.ExceptHookArgs) -> None:
        log.critical("A thread died.", exc_info=death.exc_value, extra={"event": "thread_died"})
        usual_hook(death)

    file, console = _Detached(_File(data / "logs" / f"{name}.jsonl"), _Json()), _Detached(_Stderr(), _Text())
    if not output_is_kept():
        console.addFilter(lambda record: record.levelno >= logging.WARNING and not hasattr(record, "event"))
    with ExitStack() as undo:
        for handler in (file, console):
            root.addHandler(handler)
            undo.callback(handler.finish)
            undo.callback(root.removeHandler, handler)
        undo.callback(ours.setLevel, ours.level)
        ours.setLevel(logging.INFO)  # libraries stay at warnings, as they would log requests below that
        threading.excepthook = thread_died
        undo.callback(setattr, threading, "excepthook", usual_hook)
        yield


def _clean(text: str) -> str:
    if len(text) > MAX_TEXT:  # a traceback's cause is at its end
        text = f"{text[: MAX_TEXT // 2]} [...] {text[-MAX_TEXT // 2 :]}"
    return _SECRET.sub(r"\1***", text)


class _Text(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return _clean(super().format(record))


class _Json(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).astimezone().isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "thread": record.threadName,
            "message": _clean(record.getMessage()),
            **{key: value for key, value in vars(record).items() if key not in _USUAL_KEYS},
        }
        if record.exc_info:
            line["traceback"] = _clean(self.formatException(record.exc_info))
        return json.dumps(line, default=str)  # all ASCII, so characters count as bytes


class _Stderr(logging.StreamHandler):  # type: ignore[type-arg]
    def handleError(self, record: logging.LogRecord) -> None:  # noqa: N802
        raise OSError


class _File(RotatingFileHandler):
    def __init__(self, path: Path) -> None:
        super().__init__(path, maxBytes=FILE_BYTES, backupCount=FILE_COUNT - 1, encoding="ascii", delay=True)

    def _open(self) -> TextIOWrapper:
        path = Path(self.baseFilename)
        path.parent.mkdir(exist_ok=True)
        with path.open("a+b") as file:
            file.seek(max(file.tell() - 1, 0))
            if file.read(1) not in (b"", b"\n"):  # a full disk or a power cut tore the last line
                file.write(b"\n")
        return super()._open()

    def doRollover(self) -> None:  # noqa: N802
        self._let_go()
        path = Path(self.baseFilename)
        path.rename(path)  # fails while a Windows viewer holds the file, before any older one is pushed out
        super().doRollover()

    def handleError(self, record: logging.LogRecord) -> None:  # noqa: N802
        self._let_go()
        raise OSError

    def _let_go(self) -> None:
        stream, self.stream = self.stream, None
        if stream:
            with suppress(OSError):
                stream.close()


class _Detached(QueueHandler):
    """Writes on a thread of its own. What cannot wait or cannot be written is counted, and the count is logged."""

    def __init__(self, sink: logging.Handler, formatter: logging.Formatter) -> None:
        self._waiting: queue.SimpleQueue[logging.LogRecord | None] = queue.SimpleQueue()
        super().__init__(self._waiting)
        self.setFormatter(formatter)
        self._sink, self._dropped = sink, 0
        self._thread = threading.Thread(target=self._write, name="log", daemon=True)
        self._thread.start()

    def enqueue(self, record: logging.LogRecord) -> None:
        if self._waiting.qsize() < MAX_WAITING:
            self._waiting.put(record)
        else:
            self._dropped += 1

    def finish(self) -> None:
        self._waiting.put(None)
        self._thread.join(FLUSH_S)

    def _write(self) -> None:
        failed = reported = 0
        while record := self._waiting.get():
            try:
                self._sink.emit(record)  # without the sink's lock, which a stuck write would hold past the exit
            except OSError:
                failed += 1
                continue
            if lost := failed + self._dropped - reported:
                with suppress(OSError):
                    self._sink.emit(self.prepare(_loss(lost)))
                    reported += lost
        self._sink.close()


def _loss(count: int) -> logging.LogRecord:
    record = logging.LogRecord(__name__, logging.WARNING, "", 0, f"{count} lines of the log were lost.", None, None)
    vars(record).update(event="lost", count=count)
    return record

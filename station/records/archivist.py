"""The thread that writes images and makes room, so that no cycle waits for either."""

import logging
import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from imaging.errors import StationError
from imaging.pixels import Image
from station.records.database import StorageError
from station.records.record import Images
from station.records.retention import Retention
from station.records.tiff import Page, write_pages
from station.records.times import now_us

TIDY_S = 2.0
SWEEP_S, RETRY_S = 3600.0, 60.0
DRAIN_S = 20.0  # at shutdown
MAX_WAITING = 100  # cycles, of which most hold only crops
MAX_UNSETTLED = 10_000  # the next start settles any more
log = logging.getLogger(__name__)


@dataclass(eq=False)
class Parcel:
    """One record's images, on their way to disk."""

    record_id: int
    frames: list[Image]
    crops: list[Page]
    routine: bool

    @property
    def frame_bytes(self) -> int:
        return sum(frame.nbytes for frame in self.frames)


class Archivist:
    def __init__(self, retention: Retention) -> None:
        self._retention, self._records, self._folder = retention, retention.records, retention.changes.folder
        self._changed = threading.Condition()
        self._waiting: deque[Parcel] = deque()  # the first is being written
        self._unsettled: deque[tuple[int, int, Images]] = deque(maxlen=MAX_UNSETTLED)  # what `_account` is yet to note
        self._closing = False
        self._complaint = ""
        self._thread = threading.Thread(target=self._work, name="archivist", daemon=True)

    def start(self) -> None:
        self._settle_pending()
        self._thread.start()

    def close(self) -> None:
        with self._changed:
            self._closing = True
            self._changed.notify_all()
        self._thread.join(DRAIN_S)

    @property
    def swamped(self) -> bool:
        """So far behind that it cannot take even crops."""
        return len(self._waiting) >= MAX_WAITING

    def post(self, parcel: Parcel) -> None:
        """Never waits. Past the queue's size, frames are shed: those of ordinary passes first, and the newest first."""
        with self._changed:
            self._waiting.append(parcel)
            excess = sum(waiting.frame_bytes for waiting in self._waiting) - self._retention.settings.queue_mb * 1e6
            for waiting in sorted(list(self._waiting)[:0:-1], key=lambda waiting: not waiting.routine):
                if excess > 0:
                    excess, waiting.frames = excess - waiting.frame_bytes, []
            self._changed.notify_all()

    def await_written(self, timeout_s: float) -> bool:
        with self._changed:
            return self._changed.wait_for(lambda: not self._waiting, timeout_s)

    def _work(self) -> None:
        chores = self._chores()
        while self._waiting or not self._closing:
            pause_s = TIDY_S
            try:
                if self._waiting:
                    self._write_first()
                self._settle()
                pause_s = next(chores)
            except Exception as error:  # the line runs on without its images, and the next turn tries again
                self._complain(f"Records cannot be tidied: {error}")
                chores = self._chores(RETRY_S)
            self._retention.checkpoint()
            with self._changed:
                self._changed.wait_for(lambda: self._waiting or self._closing, pause_s)

    def _chores(self, first_sweep_s: float = 0.0) -> Iterator[float]:
        """A little housekeeping at each step. Yields how long the next can wait."""
        sweep: Iterator[None] = iter(())
        tidy_due_s, sweep_due_s = time.monotonic(), time.monotonic() + first_sweep_s
        while True:
            now_s = time.monotonic()
            if now_s >= sweep_due_s:
                sweep, sweep_due_s = self._retention.expire(now_us()), now_s + SWEEP_S
            sweeping = any(True for _ in sweep)
            if now_s >= tidy_due_s:
                tidy_due_s = now_s + TIDY_S
                self._retention.make_room(0)
            yield 0.01 if sweeping else TIDY_S

    def _write_first(self) -> None:
        parcel = self._waiting[0]
        try:
            state = self._write(parcel)
            if state is not Images.KEPT:
                self._complain(f"Frames are not being kept ({state}). Results still are. Check the disk.")
            self._unsettled.append((parcel.record_id, len(parcel.frames), state))
            self._settle()
            self._retention.thin_passes()
        finally:
            with self._changed:
                self._waiting.popleft()
                self._changed.notify_all()

    def _write(self, parcel: Parcel) -> Images:
        try:
            crop_bytes = sum(crop.nbytes for crop, _ in parcel.crops)
            if parcel.crops and self._retention.make_room(crop_bytes):
                write_pages(self._folder.crops(parcel.record_id), parcel.crops)
            if not parcel.frames:
                return Images.SHED_SLOW_DISK
            if not self._retention.make_room(crop_bytes + parcel.frame_bytes):
                return Images.SHED_FULL_DISK
            for index, frame in enumerate(parcel.frames):
                write_pages(self._folder.frame(parcel.record_id, index), [(frame, {})])
        except (StationError, OSError):
            return Images.SHED_WRITE_FAILED
        return Images.KEPT

    def _settle(self) -> None:
        """A disk that is too full for images may be too full to note that. Each later turn tries again."""
        with suppress(StorageError):
            while self._unsettled:
                self._account(*self._unsettled[0])
                self._unsettled.popleft()

    def _account(self, record_id: int, frame_count: int, state: Images) -> None:
        """Note what is on disk. Some of a cycle's frames are no use without the rest."""
        frames = self._folder.frames(record_id, frame_count)
        if state is not Images.KEPT:
            for path in frames:
                with suppress(OSError):
                    path.unlink()
        sizes = sum(map(_size, frames)), _size(self._folder.crops(record_id))
        with self._retention.turn:
            sql = "UPDATE cycles SET images = ?, frame_bytes = ?, crop_bytes = ? WHERE id = ?"
            self._records.rows(sql, [state, *sizes, record_id])

    def _settle_pending(self) -> None:
        """After a kill: keep the images that were written whole, and say which were lost."""
        for record_id, count in self._records.rows("SELECT id, frame_count FROM cycles WHERE images = 'pending'"):
            for draft in self._folder.crops(record_id).parent.glob(".*.part"):
                draft.unlink()
            whole = all(map(_size, self._folder.frames(record_id, count)))
            self._account(record_id, count, Images.KEPT if whole else Images.LOST)

    def _complain(self, message: str) -> None:
        if message != self._complaint:
            log.warning(message)
        self._complaint = message


def _size(path: Path) -> int:
    return path.stat().st_size if path.is_file() else 0

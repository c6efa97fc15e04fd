"""Making room. A file goes before the row that names it, so a kill between the two is mended by doing it again."""

import json
import shutil
import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass

from station.records.ageing import crowded, days_back, older_than
from station.records.changes import Changes
from station.records.database import AMONG, Database, StorageError
from station.records.record import Images
from station.records.settings import RecordSettings

BATCH = 50  # rows a transaction, as a cycle's commit may be waiting
START_BYTES = 10_000_000
CROP_SHARE = 0.25  # of the room for images, that crops may take before they too go
CHECKPOINT_S = 2.0
LONG_LOG_PAGES = 2000
_CHECKPOINT = "PRAGMA wal_checkpoint(PASSIVE)"


@dataclass
class Retention:
    records: Database
    turn: threading.Lock  # to write; SQLite would make a cycle's commit wait by sleeping
    changes: Changes
    settings: RecordSettings
    _checkpoint_due_s: float = 0.0

    def take_over(self) -> None:
        """Tell readers the limits. On a disk too full to start on, images give way first."""
        while shutil.disk_usage(self.changes.folder.path).free < START_BYTES and self._drop_oldest(False):
            pass
        self.records.rows("UPDATE storage SET retention = ?", [self.settings.model_dump_json()])

    def thin_passes(self) -> None:
        """Leave only crops of the ordinary passes that are no longer among the newest."""
        routine = "frame_bytes > 0 AND routine"
        sql = f"SELECT id FROM cycles WHERE {routine} ORDER BY id DESC LIMIT 1 OFFSET ?"
        if newest := self.records.value(sql, [self.settings.keep_passes]):
            while self._drop(f"{routine} AND id <= {newest}", Images.CROPS, count=BATCH):
                pass

    def make_room(self, needed_bytes: int) -> bool:
        """Let the oldest images go until that much more fits, under the size limit and on the disk."""
        while True:
            frame_bytes, crop_bytes = self.records.rows("SELECT frame_bytes, crop_bytes FROM storage")[0]
            stored = frame_bytes + crop_bytes
            spare = shutil.disk_usage(self.changes.folder.path).free - self.settings.min_free_gb * 1e9
            room = min(self.settings.max_image_gb * 1e9, stored + spare)
            if stored + needed_bytes <= room:
                return True
            if 0 < room < needed_bytes or not self._drop_oldest(crops_first=crop_bytes > CROP_SHARE * room > 0):
                return False

    def expire(self, now_us: int) -> Iterator[None]:
        """Apply the limits of age and number, a batch a step."""
        images_us, records_us = (
            days_back(self.records, now_us, days) for days in (self.settings.image_days, self.settings.record_days)
        )
        for column in ("frame_bytes", "crop_bytes"):
            old = older_than(self.records, "cycles", images_us, now_us, f"{column} > 0")
            while self._drop(old, count=BATCH, crops=True):
                yield
        surplus = (self.records.value("SELECT max(id) FROM cycles") or 0) - self.settings.max_records
        for among in (older_than(self.records, "cycles", records_us, now_us), f"id <= {surplus}"):
            while self._delete(among):
                yield
        most = self.settings.max_log_entries
        alarms = [
            older_than(self.records, "alarms", records_us, now_us),
            *crowded(self.records, "alarms", "name", most),
        ]
        yield from self._trim(self.records, "alarms", alarms, self.turn)
        yield from self._trim(self.changes, "audit", crowded(self.changes, "audit", "action", most), nullcontext())

    def checkpoint(self) -> None:
        """Empty the write-ahead log, if it is time to. No cycle's commit does."""
        if time.monotonic() < self._checkpoint_due_s:
            return
        self._checkpoint_due_s = time.monotonic() + CHECKPOINT_S
        with suppress(StorageError):  # a full disk, which the commits report
            # The log starts again only after a checkpoint that no commit overtook, which a fast line may never allow.
            if self.records.rows(_CHECKPOINT)[0][1] > LONG_LOG_PAGES:
                with self.turn:
                    self.records.rows(_CHECKPOINT)

    def _trim(
        self, database: Database, table: str, amongs: list[str], turn: AbstractContextManager[object]
    ) -> Iterator[None]:
        for among in amongs:
            while ids := database.rows(f"SELECT id FROM {table} NOT INDEXED WHERE {among} LIMIT {10 * BATCH}"):
                with turn:
                    database.rows(f"DELETE FROM {table} WHERE id {AMONG}", [json.dumps([row[0] for row in ids])])
                yield

    def _drop_oldest(self, crops_first: bool) -> bool:
        if crops_first and self._drop("crop_bytes > 0 AND frame_bytes = 0", crops=True, count=BATCH):
            return True
        return self._drop("frame_bytes > 0") or self._drop("crop_bytes > 0", crops=True, count=BATCH)

    def _drop(self, among: str, why: Images = Images.EXPIRED, count: int = 1, *, crops: bool = False) -> bool:
        with self.changes.pins_held() as pins:
            rows = self._oldest(among, count, pins)
            self._remove_images(rows, why, crops)
        self.checkpoint()  # making room may take thousands of these
        return bool(rows)

    def _delete(self, among: str) -> bool:
        """The audit trail still tells of their reviews."""
        with self.changes.pins_held() as pins:
            if not (rows := self._oldest(among, BATCH, pins)):
                return False
            ids = json.dumps([row["id"] for row in rows])
            self._remove_images([row for row in rows if row["frame_bytes"] or row["crop_bytes"]], Images.EXPIRED, True)
            with self.turn, self.records.transaction():
                for table in ("cycles", "details"):
                    self.records.rows(f"DELETE FROM {table} WHERE id {AMONG}", [ids])
            self.changes.rows(f"DELETE FROM reviews WHERE record_id {AMONG}", [ids])
        return True

    def _oldest(self, among: str, count: int, pins: str) -> list[sqlite3.Row]:
        columns = "id, frame_count, frame_bytes, crop_bytes"
        sql = f"SELECT {columns} FROM cycles WHERE {among} AND id NOT {AMONG} ORDER BY id LIMIT {count}"
        return self.records.rows(sql, [pins])

    def _remove_images(self, rows: list[sqlite3.Row], why: Images, crops: bool) -> None:
        folder = self.changes.folder
        for row in rows:
            for path in folder.frames(row["id"], row["frame_count"]) + [folder.crops(row["id"])] * crops:
                path.unlink(missing_ok=True)
        for shelf in {folder.crops(row["id"]).parent for row in rows}:
            with suppress(OSError):  # unless it is empty
                shelf.rmdir()
        if rows:
            with self.turn:
                self.records.rows(
                    f"""UPDATE cycles SET images = iif(frame_bytes > 0, ?, images), frame_bytes = 0,
                    crop_bytes = iif(?, 0, crop_bytes) WHERE id {AMONG}""",
                    [why, crops, json.dumps([row["id"] for row in rows])],
                )

"""SQLite files with numbered migrations, whose faults are messages."""

import shutil
import sqlite3
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Self

from imaging.errors import InputError, StationError

BUSY_S = 10.0
LOG_BYTES = 2**24  # to which a write-ahead log shrinks, after a long read has made it grow
AMONG = "IN (SELECT value FROM json_each(?))"  # a list of any length, as JSON


class StorageError(StationError):
    """A database cannot be read or written."""


class Database:
    """One connection, which threads may share. The file's format is the number of migrations that it has had."""

    def __init__(self, path: Path, migrations: Sequence[str], *, write: bool) -> None:
        self.path, self.lock = path, threading.RLock()
        if not write and not path.is_file():
            raise InputError(f"{path.parent} holds no records. Give a station's data folder with --data.")
        with self._explained():
            self._connection = sqlite3.connect(path, BUSY_S, isolation_level=None, check_same_thread=False)
        self._connection.row_factory = sqlite3.Row
        try:
            self._prepare(migrations, write)
        except StationError:
            self.close()
            raise

    def _prepare(self, migrations: Sequence[str], write: bool) -> None:
        version = self.value("PRAGMA user_version")
        if version > len(migrations):
            raise InputError(f"{self.path} has format {version}, and this station reads {len(migrations)}. Update it.")
        if not write:
            if version < len(migrations):
                raise InputError(f"{self.path} has the older format {version}. Start the station once, to update it.")
            self.rows("PRAGMA query_only = ON")
            return
        self.rows("PRAGMA journal_mode = WAL")
        self.rows(f"PRAGMA journal_size_limit = {LOG_BYTES}")
        self.rows("PRAGMA synchronous = FULL")  # cells lose power
        if version < len(migrations):
            with self.transaction():  # another process may be doing the same
                for script in migrations[self.value("PRAGMA user_version") :]:
                    for statement in script.split(";\n\n"):
                        self.rows(statement)
                self.rows(f"PRAGMA user_version = {len(migrations)}")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        with self.lock:
            self._connection.close()

    def rows(self, sql: str, values: Sequence[Any] = ()) -> list[sqlite3.Row]:
        with self.lock, self._explained():
            return self._connection.execute(sql, values).fetchall()

    def value(self, sql: str, values: Sequence[Any] = ()) -> Any:
        """The first value of the first row, if there is one."""
        return next((row[0] for row in self.rows(sql, values)), None)

    def put(self, table: str, **row: Any) -> int:
        """Update those columns of the row with that `id`, or else insert a row. Returns its id."""
        updates = ", ".join(f"{name} = ?" for name in row)
        if row.get("id") and self.rows(
            f"UPDATE {table} SET {updates} WHERE id = ? RETURNING id", [*row.values(), row["id"]]
        ):
            return int(row["id"])
        sql = f"INSERT INTO {table} ({', '.join(row)}) VALUES ({', '.join('?' * len(row))}) RETURNING id"
        return int(self.value(sql, list(row.values())))

    def intern(self, table: str, row: Mapping[str, Any]) -> int:
        """The id of that row, which is inserted if it is new."""
        same = " AND ".join(f"{name} IS ?" for name in row)
        return int(self.value(f"SELECT id FROM {table} WHERE {same}", list(row.values())) or self.put(table, **row))

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """No other thread or process writes meanwhile."""
        with self.lock:
            self.rows("BEGIN IMMEDIATE")
            try:
                yield
                self.rows("COMMIT")
            finally:
                if self._connection.in_transaction:
                    self.rows("ROLLBACK")

    def copy_to(self, path: Path) -> None:
        """The database as it is at one instant, while others go on writing."""
        with self.lock, self._explained():
            copy = sqlite3.connect(path)
            try:
                self._connection.backup(copy)
            finally:
                copy.close()

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            cause = str(error)
            with suppress(OSError):  # SQLite calls a full disk an I/O error, if it is the log's index that cannot grow
                cause = "the disk is full" if shutil.disk_usage(self.path.parent).free < 2**16 else cause
            raise StorageError(f"Cannot use {self.path}: {cause}.") from error
        except UnicodeEncodeError as error:
            raise InputError(f"{error.object!a} is not valid text. Check the terminal's encoding.") from None

"""A whole data folder in one zip file, taken while the station runs."""

import math
import tempfile
import zipfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from imaging.errors import InputError
from recipes.archive import Kind, files_in, is_plain, new_folder, packing, unpack
from station.records.changes import Changes
from station.records.database import AMONG, Database
from station.records.folder import DataFolder
from station.records.reader import Records
from station.records.record import Images
from station.records.schema import CHANGES, RECORDS
from station.records.times import now_us, to_text

BACKUP = Kind("backup", "station backup", max_gb=math.inf, max_files=50_000_000)  # the free space is its limit
EXTRAS = "extras"
_FORGET = {
    "frame_bytes": f"UPDATE cycles SET frame_bytes = 0, images = '{Images.NOT_BACKED_UP}' WHERE frame_bytes > 0",
    "crop_bytes": "UPDATE cycles SET crop_bytes = 0 WHERE crop_bytes > 0",
}


Progress = Callable[[Iterator[None], int], Iterator[None]]


def back_up(
    data: Path,
    path: Path,
    *,
    images: bool = True,
    extras: Sequence[Path] = (),
    progress: Progress = lambda steps, total: steps,
) -> int:
    """Returns the number of records in it. Those that are pinned bring their images even without `images`."""
    folder, others = DataFolder(data), _extra_files(extras)
    if path.resolve().is_relative_to(data.resolve()):
        raise InputError(f"{path} is inside the data folder, and would be lost with it. Put it elsewhere.")
    with (
        Records(data) as records,
        packing(path, BACKUP, time=to_text(now_us())) as archive,
        tempfile.TemporaryDirectory() as scratch,
    ):
        # In this order, as a record names a revision, and a revision names its files.
        copy = DataFolder(Path(scratch))
        records.database.copy_to(copy.records)
        records.changes.copy_to(copy.changes)
        for name, file in {**_loose_files(folder), **others}.items():
            with suppress(FileNotFoundError):  # a draft that was just published, or a log that was rotated
                archive.write(file, name, zipfile.ZIP_DEFLATED, 1)
        with Database(copy.records, RECORDS, write=True) as copied, copied.transaction():
            count = copied.value("SELECT count(*) FROM cycles")
            _forget_images(copied, None if images else records.changes.pins())
            total = sum(copied.value(f"SELECT count(*) FROM cycles WHERE {column} > 0") for column in _FORGET)
            for _ in progress(_add_images(archive, folder, copied), total):
                pass
        for database in (copy.records, copy.changes):
            archive.write(database, database.name, zipfile.ZIP_DEFLATED, 1)
    return int(count)


def _loose_files(folder: DataFolder) -> dict[str, Path]:
    """Revisions, and whatever else is kept here, such as the demo's recipes and calibration."""
    files: dict[str, Path] = {}
    for top in folder.path.iterdir():
        if not top.name.startswith((folder.records.name, folder.changes.name)) and top not in (
            folder.images,
            folder.lock,
        ):
            files |= _tree(top, top.name)
    return files


def _extra_files(extras: Sequence[Path]) -> dict[str, Path]:
    if missing := [extra for extra in extras if not extra.exists()]:
        raise InputError(f"{missing[0]} does not exist.")
    names = [extra.resolve().name for extra in extras]
    if len(set(names)) < len(names):
        raise InputError("Two of the files to add have the same name. Name the folders that they are in.")
    return {
        key: file for x, name in zip(extras, names, strict=True) for key, file in _tree(x, f"{EXTRAS}/{name}").items()
    }


def _tree(top: Path, name: str) -> dict[str, Path]:
    if top.name.endswith(".part"):  # still being written
        return {}
    files = {f"{name}/{inner}": file for inner, file in files_in(top).items()} if top.is_dir() else {name: top}
    if odd := [file for inner, file in files.items() if not is_plain(inner)]:
        raise InputError(f"{odd[0]} has a name that could not be restored on every system. Rename it.")
    return {inner: file for inner, file in files.items() if not file.name.endswith(".part")}


def _forget_images(copied: Database, but_for: str | None) -> None:
    """The copy's rows are made to say what the archive really holds."""
    copied.rows("UPDATE cycles SET images = ? WHERE images = 'pending'", [Images.NOT_BACKED_UP])
    if but_for is not None:
        for update in _FORGET.values():
            copied.rows(f"{update} AND id NOT {AMONG}", [but_for])


def _add_images(archive: zipfile.ZipFile, folder: DataFolder, copied: Database) -> Iterator[None]:
    """Oldest first, ahead of retention."""
    for column, update in _FORGET.items():
        sql, last = f"SELECT id, frame_count FROM cycles WHERE {column} > 0 AND id > ? ORDER BY id LIMIT 1000", 0
        while rows := copied.rows(sql, [last]):
            for last, count in rows:
                try:
                    for file in folder.frames(last, count) if column == "frame_bytes" else [folder.crops(last)]:
                        archive.write(file, file.relative_to(folder.path).as_posix())
                except FileNotFoundError:  # it has just expired
                    copied.rows(f"{update} AND id = ?", [last])
                yield


def restore(path: Path, data: Path, who: str) -> int:
    """Into a new or empty folder, so never over a station's own. Returns the number of records."""
    with new_folder(data) as draft:
        taken = unpack(path, BACKUP, draft).get("time")
        folder = DataFolder(draft)
        for file, migrations in ((folder.changes, CHANGES), (folder.records, RECORDS)):
            if not file.is_file():
                raise InputError(f"{path} is damaged: it has no {file.name}.")
            with Database(file, migrations, write=True) as database:
                if database.value("PRAGMA quick_check") != "ok":
                    raise InputError(f"{path} holds a damaged {file.name}. Use an earlier backup.")
        with Changes(folder) as changes, Records(draft) as records:
            changes.note(who, "restore", path.name, f"A backup of {taken}.")
            return records.count()

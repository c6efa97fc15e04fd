"""Zip files that carry recipes, evidence or a whole data folder. Whatever comes in is checked before it is unpacked."""

import io
import json
import re
import shutil
import uuid
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from imaging.errors import InputError
from imaging.files import flush, replacing

MANIFEST = "manifest.json"
FORMAT = 1
MAX_MANIFEST_MB = 16
INDEX_BYTES_A_FILE = 1000  # a usual entry has about 100
_PLAIN_PART = re.compile(r'[^\\:*?"<>|\x00-\x1f]{0,200}[^\\:*?"<>|\x00-\x1f. ]')  # so neither "." nor ".."
_DEVICE = re.compile(r"(con|conin\$|conout\$|prn|aux|nul|com\d|lpt\d) *(\.|$)", re.IGNORECASE)


class Kind(NamedTuple):
    name: str
    made_by: str
    max_gb: float  # unpacked
    max_files: int


def is_plain(name: str) -> bool:
    """Whether a relative path stays inside its folder, on Windows too."""
    parts = name.split("/")
    return len(parts) <= 16 and all(_PLAIN_PART.fullmatch(p) and not _DEVICE.match(p) for p in parts)


@contextmanager
def packing(path: Path, kind: Kind, **facts: Any) -> Iterator[zipfile.ZipFile]:
    """An archive to add files to. It appears at `path` whole, or not at all."""
    with replacing(path) as draft, zipfile.ZipFile(draft, "w", strict_timestamps=False) as archive:
        archive.writestr(MANIFEST, json.dumps({"kind": kind.name, "format": FORMAT, **facts}, indent=1))
        yield archive


def files_in(folder: Path) -> dict[str, Path]:
    return {path.relative_to(folder).as_posix(): path for path in sorted(folder.rglob("*")) if path.is_file()}


def unpack(path: Path, kind: Kind, folder: Path) -> dict[str, Any]:
    """Write the archive's files into an empty folder, and return its manifest."""
    try:
        with _Packed(path, kind) as file, zipfile.ZipFile(file, metadata_encoding="utf-8") as archive:
            file.indexed = True
            members = _members(archive)
            _check(members, path, kind, shutil.disk_usage(folder).free)
            with archive.open(members.pop(MANIFEST)) as packed:
                manifest = _manifest(packed.read(MAX_MANIFEST_MB * 2**20), path, kind)
            for name, member in members.items():
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                # zipfile reads no more than the size that was checked, and links become plain files.
                with archive.open(member) as packed, (folder / name).open("xb") as unpacked:
                    shutil.copyfileobj(packed, unpacked, 2**20)
            return manifest
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"Cannot unpack {path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} has names that are not UTF-8. Make it again with `{kind.made_by}`.") from None
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, TypeError, ValueError, RuntimeError):
        raise InputError(f"{path} is damaged, or was not made by `{kind.made_by}`.") from None


class _Packed(io.FileIO):
    """zipfile reads its whole index in one piece, and spends ten times that memory on it before it can be counted."""

    def __init__(self, path: Path, kind: Kind) -> None:
        super().__init__(path)
        self.indexed, self._kind = False, kind

    def read(self, size: int | None = -1, /) -> bytes:
        if not self.indexed and (size or 0) > 2**17 + INDEX_BYTES_A_FILE * self._kind.max_files:
            raise InputError(f"{self.name} lists too many files. The limit is {self._kind.max_files}.")
        return super().read(size)


def _members(archive: zipfile.ZipFile) -> dict[str, zipfile.ZipInfo]:
    """By name, as before any repacking: Windows and macOS add a folder round the files, and PowerShell writes \\."""
    named = {member.filename.replace("\\", "/"): member for member in archive.infolist()}
    named = {name: each for name, each in named.items() if not name.endswith("/") and not name.startswith("__MACOSX/")}
    tops = {name.partition("/")[0] for name in named}
    around = f"{top}/" if len(tops) == 1 and is_plain(top := tops.pop()) else ""
    return {name.removeprefix(around): member for name, member in named.items()}


def _check(members: dict[str, zipfile.ZipInfo], path: Path, kind: Kind, free_bytes: int) -> None:
    size = sum(member.file_size for member in members.values())
    if len(members) > kind.max_files or size > kind.max_gb * 1e9:
        limits = f"{kind.max_gb:g} GB in {kind.max_files} files"
        raise InputError(f"{path} unpacks to {size / 1e9:.1f} GB in {len(members)} files. The limit is {limits}.")
    if size > free_bytes:
        raise InputError(f"{path} unpacks to {size / 1e9:.1f} GB, and {free_bytes / 1e9:.1f} GB are free. Make room.")
    for name, member in members.items():
        if not is_plain(name):
            raise InputError(f"{path} is refused: {name[:80]!r} is not a plain name inside its folder.")
        if member.flag_bits & 1:
            raise InputError(f"{path} has a password. Pack it again without one.")
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):  # others inflate without a bound
            raise InputError(f"{path} is refused: it must be an ordinary zip file, stored or deflated.")


def _manifest(text: bytes, path: Path, kind: Kind) -> dict[str, Any]:
    manifest: dict[str, Any] = json.loads(text)
    if manifest["kind"] != kind.name:
        raise InputError(f"{path} is of the kind {str(manifest['kind'])[:20]!r}. Give a file from `{kind.made_by}`.")
    if manifest["format"] > FORMAT:
        raise InputError(f"{path} has format {manifest['format']}, and this station reads {FORMAT}. Update it.")
    return manifest


@contextmanager
def new_folder(path: Path) -> Iterator[Path]:
    """Yield a draft to fill. It becomes `path`, which must be absent or empty, in one step and on disk."""
    draft = path.absolute().with_name(f".{uuid.uuid4().hex}.part")
    try:
        if path.exists() and (not path.is_dir() or any(path.iterdir())):
            raise InputError(f"{path} already exists, and nothing in it is overwritten. Name a new folder.")
        draft.mkdir(parents=True)
        yield draft
        for written in (*draft.rglob("*"), draft):
            flush(written)
        if path.exists():
            path.rmdir()
        draft.rename(path)
        flush(draft.parent)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from None
    finally:
        shutil.rmtree(draft, ignore_errors=True)

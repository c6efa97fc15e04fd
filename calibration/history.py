"""No calibration is ever lost: the one that is replaced stays beside its successor."""

import shutil
from datetime import datetime
from pathlib import Path

from calibration.stored import Stored
from imaging.files import replacing


def supersede(path: Path, new: Stored) -> None:
    """The file there becomes NAME.previous.json, and an older one of that name gets its date added."""
    previous = path.with_stem(f"{path.stem}.previous")
    if path.exists():
        if previous.exists():
            written = datetime.fromtimestamp(previous.stat().st_mtime)
            _copy(previous, previous.with_stem(f"{previous.stem}-{written:%Y%m%d-%H%M%S-%f}"))
        _copy(path, previous)
    new.save(path)


def versions(path: Path) -> list[Path]:
    """The file and those that it replaced, newest first."""
    previous = path.with_stem(f"{path.stem}.previous")
    dated = (file for file in path.parent.glob(f"*{path.suffix}") if file.stem.startswith(f"{previous.stem}-"))
    return [file for file in (path, previous, *sorted(dated, reverse=True)) if file.is_file()]


def _copy(source: Path, target: Path) -> None:
    with replacing(target) as draft:
        shutil.copy2(source, draft)  # with its time, which says when it was made

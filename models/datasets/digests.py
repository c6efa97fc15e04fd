"""Telling images apart by their content, whatever they are called."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from imaging.errors import InputError
from models.datasets.stamp import read_stamp

DIGEST_LENGTH = 12


def digest(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()[:DIGEST_LENGTH]
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None


def digest_text(text: str) -> str:
    """The same whatever the line ends. It starts with a letter, so that a spreadsheet does not take it for a number."""
    return "t" + hashlib.sha256(" ".join(text.split()).encode()).hexdigest()[:DIGEST_LENGTH]


def fingerprint(paths: Iterable[Path]) -> str:
    """One word from which `digests_in` tells later whether an image was among these, or went into one."""
    digests: set[str] = set()
    for path in paths:
        stamp = read_stamp(path)
        digests.update((digest(path), *(stamp.digests if stamp else ())))
    return "".join(sorted(digests))


def digests_in(word: str) -> set[str]:
    return {word[start : start + DIGEST_LENGTH] for start in range(0, len(word), DIGEST_LENGTH)}


def identical(paths: Iterable[Path]) -> list[list[Path]]:
    """Groups of files with the same bytes. Few are read whole: their length or their middle tells them apart."""
    groups = [list(paths)]
    for feature in (lambda path: path.stat().st_size, _middle, digest):
        alike = defaultdict(list)
        for number, group in enumerate(groups):
            for path in group:
                alike[number, feature(path)].append(path)
        groups = [group for group in alike.values() if len(group) > 1]
    return groups


def _middle(path: Path) -> int:
    with path.open("rb") as file:
        file.seek(path.stat().st_size // 2)
        return hash(file.read(4096))

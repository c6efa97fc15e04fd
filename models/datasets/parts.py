"""Which images show one part."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

from imaging.errors import InputError
from models.datasets.folder import Folder
from models.datasets.table import Row
from models.datasets.words import says_good, shape, telling, words

MIN_PARTS = 3  # a field with fewer values is a camera or a side
MIN_SHARED = 0.6  # of the images, the share that must have a fellow for a guess to hold
MIN_UNIFORM = 0.8  # the share of the names that must have one number of fields
_SHOTS = {"exp", "exposure", "ev", "cam", "camera", "view", "light", "angle", "deg", "crop", "frame"}
_SIDES = {"top", "bottom", "side", "left", "right", "front", "back", "dark", "bright"}
_NOT_PARTS = _SHOTS | {"class", "type", "line", "v"}
_MOMENT = re.compile(r"(?<!\d)20\d\d([-_.]?)[01]\d\1[0-3]\d(?:[-_ T]?[0-2]\d([-_.]?)[0-5]\d\2[0-5]\d)?(?!\d)")
_AUGMENTED = re.compile(r"_(jpe?g|png|bmp|tiff?)\.rf\.\w+$", re.IGNORECASE)  # Roboflow's copies of one image


def name_parts(
    folder: Folder, images: Sequence[Path], rows: Mapping[Path, Row], rule: str | None
) -> tuple[dict[Path, str], str]:
    """The part of each image that is known to have one, and in words how that was told."""
    if rule == "image":
        return {}, "each image is its own part, as asked"
    if rule == "folder":
        return {
            image: "/".join(telling(folder.between(image))) or folder.root.resolve().name for image in images
        }, "one for each folder, as asked"
    if rule:
        return _by_pattern(folder, images, rule), f'from the pattern "{rule}"'
    if listed := {image: rows[image].part for image in images if image in rows and rows[image].part}:
        tables = ", ".join(sorted({rows[image].table.name for image in listed}))
        rest = len(images) - len(listed)
        return listed, f"from {tables}" + (f", which lacks {rest} of the images: each is its own part" if rest else "")
    return _guess(folder, images)


def _guess(folder: Folder, images: Sequence[Path]) -> tuple[dict[Path, str], str]:
    places = {folders: telling(folders) for folders in {folder.between(image) for image in images}}
    viewless = {folders: tuple(name for name in home if not _is_view(name)) for folders, home in places.items()}
    homes = {image: viewless[folder.between(image)] for image in images}
    stems = {image: _AUGMENTED.sub("", image.stem).partition("@")[0] for image in images}
    by_stem = {image: "/".join((*homes[image], stems[image])) for image in images}
    if by_folder := _by_folder(homes):
        return by_folder, "one for each numbered folder"
    if any("@" in image.stem for image in images):
        return by_stem, "from the names before @"
    if by_field := _by_field(stems):
        image, part = next(iter(by_field.items()))
        return by_field, f'guessed from the names ({image.name} is part "{part}")'
    if (viewless != places and len(set(by_stem.values())) < len(images)) or any(stems[i] != i.stem for i in images):
        return by_stem, "views and augmented copies that share a name are one part"
    return {}, "no table, folder or name tells them, so each image is its own part"


def _is_view(name: str) -> bool:
    return bool(words(name)) and set(words(name)) <= _SHOTS | _SIDES


def _by_pattern(folder: Folder, images: Sequence[Path], rule: str) -> dict[Path, str]:
    """`*_{part}_*` is matched with the end of each path, without its extension."""
    if "{part}" not in rule:
        raise InputError(f'"{rule}" does not say where the part is. Give "folder", "image" or a pattern: *_{{part}}_*')
    pieces = {"*": "[^/]*?", "?": "[^/]", "{part}": "([^/]+?)"}
    body = "".join(pieces.get(piece, re.escape(piece)) for piece in re.split(r"(\*|\?|\{part\})", rule))
    pattern = re.compile(f"(?:^|/){body}$", re.IGNORECASE)
    parts = {}
    for image in images:
        home = "/".join(folder.between(image))
        if not (match := pattern.search(f"{home}/{image.stem}") or pattern.search(f"{home}/{image.name}")):
            raise InputError(
                f'{image} does not fit the pattern "{rule}". * stands for any text, {{part}} for the part.'
            )
        parts[image] = "_".join(match.groups())
    return parts


def _by_folder(homes: Mapping[Path, tuple[str, ...]]) -> dict[Path, str]:
    """The innermost folders that are numbered, as parts are and classes are not."""
    numbered = {}
    for home in set(homes.values()):
        depths = [at for at, name in enumerate(home, 1) if _is_number(name)]
        if not depths:
            return {}
        numbered[home] = "/".join(name for name in home[: depths[-1]] if says_good(name) is None or _is_number(name))
    return {image: numbered[home] for image, home in homes.items()} if len(set(numbered.values())) >= MIN_PARTS else {}


def _is_number(name: str) -> bool:
    return "0" in shape(_MOMENT.sub("", name)) and _NOT_PARTS.isdisjoint(words(name))


def _by_field(stems: Mapping[Path, str]) -> dict[Path, str]:
    """The numbered field of the names that most finely groups the images, but for counters of shots."""
    fields = {image: re.split(r"[-_. ]+", _MOMENT.sub("when", stem)) for image, stem in stems.items()}
    length, alike = Counter(map(len, fields.values())).most_common(1)[0]
    if alike < MIN_UNIFORM * len(fields):
        return {}
    guesses = []
    for at in range(length):
        parts = {image: part for image, row in fields.items() if (part := _field(row, at))}
        # Counted in each folder apart: `good/007` and `dent/007` have only a counter in common.
        fellows = sum(n for n in Counter((image.parent, part) for image, part in parts.items()).values() if n > 1)
        if (count := len(set(parts.values()))) >= MIN_PARTS and fellows >= MIN_SHARED * len(stems):
            last = all(len(fields[image]) == at + 1 for image in parts)  # `p3_17` is more likely a shot of p3
            guesses.append((not last, count, -at, parts))
    return max(guesses, key=lambda guess: guess[:3])[3] if guesses else {}


def _field(row: Sequence[str], at: int) -> str | None:
    """With the words before it, since `dent_1` and `scratch_1` are not one part."""
    if at >= len(row) or not _is_number(row[at]) or (at and row[at - 1].casefold() in _SHOTS):
        return None
    before = [word for word in row[:at] if word.isalpha() and word.casefold() not in {"when", *_SIDES, *_SHOTS}]
    return "_".join([*before, row[at]])

"""A table beside the images that gives the part of each, and perhaps more."""

import csv
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from imaging.errors import InputError
from models.datasets.folder import Folder, read_text
from models.datasets.pairing import Names
from models.datasets.words import words

SYNTHETIC = "synthetic"  # ends such an image's name too, so that a copy without the table is still known
_HEADINGS = {
    "image": ("image", "file", "filename", "imagename", "imagefile", "imagepath", "filepath", "path"),
    "part": ("part", "partid", "group", "groupid", "serial", "serialnumber"),
    "split": ("split",),
    "origin": ("origin",),
    "reviewed": ("reviewed",),
    "draft": ("draft",),
}
_MEANT = ("parts", "groups")  # files that are surely such a table
_TITLE_LINES = 100
_ROUNDED = re.compile(r"\d([.,]\d+)?E\+\d\d")  # what Excel makes of a serial of 12 digits or more


@dataclass(frozen=True)
class Row:
    table: Path
    part: str = ""
    split: str = ""
    origin: str = ""
    reviewed: str | None = None
    draft: str = ""  # `digest_text` of the label file as a model wrote it

    @property
    def is_reviewed(self) -> bool:
        return (self.reviewed or "").casefold() in ("yes", "y", "true", "1", "x", "是")


def read_tables(folder: Folder, images: Sequence[Path]) -> dict[Path, Row]:
    """Every CSV or TSV file that has a column of images and one of parts."""
    rows: dict[Path, Row] = {}
    names = Names(images)
    for file in folder.ending(".csv", ".tsv"):
        try:
            cells = _cells(unicodedata.normalize("NFC", read_text(file)).splitlines(keepends=True))
        except csv.Error as error:
            raise InputError(f"{file} cannot be read as a table: {error}.") from None
        found = names.find([row.pop("image") for row in cells], file.parent)
        if not any(found) and file.stem.lower() in _MEANT:
            raise InputError(f'{file} names none of the images. It needs the headings "image" and "part" on top.')
        for image, row in zip(found, cells, strict=True):
            if image and _ROUNDED.fullmatch(row["part"]):
                raise InputError(f"{file}: a spreadsheet rounded a part to {row['part']}. Format that column as text.")
            if image and (earlier := rows.setdefault(image, Row(file, **row))).part != row["part"]:
                raise InputError(f'{file} puts {image.name} in part "{row["part"]}", after "{earlier.part}". Keep one.')
    return rows


def as_text(cell: str) -> str:
    """A cell that a spreadsheet will not run as a formula."""
    return f"'{cell}" if cell.startswith(("=", "+", "-", "@", "'", '"')) else cell


def _cells(lines: Sequence[str]) -> list[dict[str, str]]:
    for start, line in enumerate(lines[:_TITLE_LINES]):
        for delimiter in "\t,;|":
            header = ["".join(words(cell)) for cell in next(csv.reader([line], delimiter=delimiter), [])]
            columns = {
                key: header.index(name) for key, names in _HEADINGS.items() for name in names[::-1] if name in header
            }
            if {"image", "part"} <= columns.keys():
                return [
                    {key: "".join(row[at : at + 1]).strip().removeprefix("'") for key, at in columns.items()}
                    for row in csv.reader(lines[start + 1 :], delimiter=delimiter, skipinitialspace=delimiter != "\t")
                ]
    return []

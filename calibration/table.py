"""Point tables, as spreadsheets save them in any locale."""

import csv
import io
import re
import unicodedata
from dataclasses import dataclass
from pathlib import Path

from calibration.observations import MAX_POINTS, Observation
from imaging.errors import InputError
from imaging.text import read_bytes

REQUIRED = ("x_px", "y_px", "x_mm", "y_mm")
COLUMNS = (*REQUIRED, "rz_deg", "height_mm")
MAX_FILE_MB = 2
MAX_TITLE_ROWS, MAX_COLUMNS = 100, 16_384  # a spreadsheet has no more columns
LARGEST = {"px": 20_000, "mm": 10_000, "deg": 720}  # what a cell could mean if its mark groups thousands

_TITLES = {"rz": "rz_deg"} | {name.replace("_", ""): name for name in COLUMNS}
_SPELLINGS = str.maketrans({"\u2212": "-", "\u2013": "-", "\u066b": ",", "\u066c": " ", "\u2019": " ", "'": " "})
_NUMBER = {
    decimal: re.compile(rf"[+-]?(?=.*\d)(\d*|[1-9]\d{{0,2}}([{group} ]\d{{3}})+)([{decimal}]\d*)?(e[+-]?\d{{1,2}})?")
    for decimal, group in (".,", ",.")
}


@dataclass(frozen=True)
class Table:
    observations: list[Observation]
    ignored_columns: list[str]


@dataclass(frozen=True)
class _Cell:
    row: int
    column: str
    text: str
    readings: dict[str, float]  # by decimal mark


def read_points(path: Path) -> Table:
    # Names and numbers are ASCII, so the code page of titles and remarks does not matter.
    text = read_bytes(path, MAX_FILE_MB, "a table of points").decode("utf-8-sig", errors="replace")
    if "\0" in text:
        raise InputError(f'{path} is a workbook or UTF-16 text. Save it as "CSV UTF-8".')
    try:
        return _parse(text, path)
    except csv.Error as error:
        raise InputError(f"{path} is not a CSV table: {error}.") from None


def _parse(text: str, path: Path) -> Table:
    separator, header_row, rows = _find_header(text, path)
    header = rows[header_row - 1]
    names = [_column(title) for title in header]
    if twice := [name for name in COLUMNS if names.count(name) > 1]:
        raise InputError(f"{path} has two columns named {twice[0]}. Remove one.")
    columns = {name: index for index, name in enumerate(names) if name}
    lines: list[list[_Cell]] = []
    for number, row in enumerate(rows[header_row:], header_row + 1):
        if not any(row):
            continue
        cells = [_cell(number, name, "".join(row[index : index + 1])) for name, index in columns.items()]
        if not any(cell.readings for cell in cells) and not any(re.search(r"\d", cell.text) for cell in cells[1:]):
            continue  # a remark, or the units
        if any(extra.strip() for extra in row[len(header) :]):
            raise InputError(
                f"{path}, row {number} has {len(row)} cells under {len(header)} titles. If commas mark the "
                "decimals, separate the cells with semicolons."
            )
        for cell in cells:
            if not cell.readings:
                found = f'"{cell.text[:40]}" is not a number' if cell.text.strip() else "the cell is empty"
                raise InputError(f"{path}, row {number}, column {cell.column}: {found}. Correct it, or remove the row.")
        lines.append(cells)
        if len(lines) > MAX_POINTS:
            raise InputError(f"{path} has more than {MAX_POINTS} points. A few hundred give all the accuracy there is.")
    decimal = _decimal_mark([cell for line in lines for cell in line], separator, path)
    observations = [
        Observation(
            **{cell.column: cell.readings.get(decimal, min(cell.readings.values())) for cell in line},
            name=f"row {line[0].row} (point {number})",
        )
        for number, line in enumerate(lines, 1)
    ]
    return Table(observations, [title for title, name in zip(header, names, strict=True) if title.strip() and not name])


def _find_header(text: str, path: Path) -> tuple[str, int, list[list[str]]]:
    missing = list(REQUIRED)
    for separator in ",;\t| ":
        reader = csv.reader(io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True)
        rows = []
        for row in reader:
            if len(row) > MAX_COLUMNS:
                break
            rows.append(row)
            names = [_column(title) for title in row]
            missing = min(missing, [name for name in REQUIRED if name not in names], key=len)
            if not missing:
                return separator, len(rows), rows + list(reader)
            if len(rows) > MAX_TITLE_ROWS:
                break
    raise InputError(f"{path} has no column {', '.join(missing)}. It needs a header row with {', '.join(REQUIRED)}.")


def _column(title: str) -> str | None:
    """Case, spaces and brackets do not count: `X (px)` is `x_px`."""
    return _TITLES.get(re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", title).lower()))


def _cell(row: int, column: str, text: str) -> _Cell:
    plain = unicodedata.normalize("NFKC", text[:100]).translate(_SPELLINGS).lower().strip()
    plain = plain.removesuffix(column.partition("_")[2]).removesuffix("°" * (column == "rz_deg")).strip()
    readings = {
        decimal: float(re.sub(f"[{group} ]", "", plain).replace(",", "."))
        for decimal, group in (".,", ",.")
        if _NUMBER[decimal].fullmatch(plain) and re.search(r"\d", plain.partition("e")[0])
    }
    return _Cell(row, column, text, readings)


def _decimal_mark(cells: list[_Cell], separator: str, path: Path) -> str:
    """What the cells that read only one way say about those, like 1,234, that read both."""
    doubtful = [cell for cell in cells if len(set(cell.readings.values())) == 2]
    marks = {mark for cell in cells if len(cell.readings) == 1 for mark in cell.readings}
    if not marks:
        for cell in doubtful:
            if max(map(abs, cell.readings.values())) > LARGEST[cell.column.partition("_")[2]]:
                marks.add("," if "," in cell.text else ".")
    if not marks and separator == "," and not any("," in cell.text for cell in doubtful):
        marks = {"."}
    if doubtful and len(marks) != 1:
        cell = doubtful[0]
        small, large = sorted(cell.readings.values(), key=abs)
        raise InputError(
            f'{path}, row {cell.row}, column {cell.column}: "{cell.text}" may mean {small:g} or {large:g}. '
            "Save the table with one kind of decimal mark, four decimals and no thousands separators."
        )
    return min(marks, default=".")

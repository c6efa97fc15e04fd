"""Results for spreadsheets and other programs."""

import csv
import json
import re
from collections import Counter
from collections.abc import Iterable
from typing import TextIO

from station.records.record import Json

CSV_KEYS = (
    *("source", "record", "time", "serial", "request_id", "recipe_id", "revision", "verdict", "reason"),
    *("pose_source", "x_px", "y_px", "angle_deg", "x_mm", "y_mm", "rz_deg", "score", "ms", "cycle_ms"),
    *("failed_level", "images", "pinned", "message", "defect_count", "defects", "gauges"),
)
# After a semicolon too, as that starts a cell where the decimal mark is a comma.
_FORMULA = re.compile(r"(^|[;\t\r\n])(?=[\s\"]*[=+\-@])")


def as_text(value: object) -> object:
    """An apostrophe keeps a spreadsheet from running what looks like a formula."""
    return _FORMULA.sub(r"\1'", value) if isinstance(value, str) else value


def write_csv(rows: Iterable[Json], file: TextIO) -> None:
    writer = csv.writer(file)
    writer.writerow(CSV_KEYS)
    writer.writerows([as_text(row.get(key)) for key in CSV_KEYS] for row in map(_flat, rows))


def _flat(row: Json) -> Json:
    """The lists of a row, as one cell each."""
    labels = Counter(defect["label"] for defect in row.get("defects", ()))
    gauges = (f"{gauge['name']}={'' if gauge['value'] is None else gauge['value']}" for gauge in row.get("gauges", ()))
    return row | {
        "defects": " | ".join(f"{label}={count}" for label, count in labels.items()),
        "gauges": " | ".join(gauges),
    }


def write_jsonl(rows: Iterable[Json], file: TextIO) -> None:
    file.writelines(json.dumps(row) + "\n" for row in rows)

"""Numbers as people type them into a field. What is no number stays text, for the schema to refuse."""

import math
import re
import unicodedata
from typing import Any

_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?", re.IGNORECASE | re.ASCII)
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")  # or three decimals: nobody can tell


def number(text: str) -> Any:
    plain = _plain(text).removesuffix("°").strip()
    if _THOUSANDS.fullmatch(plain) or not _NUMBER.fullmatch(plain := plain.replace(",", ".")):
        return text.strip()
    value = float(plain)
    if not math.isfinite(value):
        return text.strip()
    return int(value) if value.is_integer() and abs(value) < 1e15 else value


def number_list(text: str) -> list[Any]:
    """A comma separates, unless spaces or semicolons do that already."""
    plain = _plain(text).strip("[]() ")
    return [number(word) for word in re.split(r",?[;\s]+" if re.search(r"[;\s]", plain) else ",", plain) if word]


def shown(value: Any) -> str:
    if isinstance(value, list | tuple):
        return ", ".join(map(shown, value))
    return "" if value is None else f"{value:.10g}" if isinstance(value, float) else str(value)


def _plain(text: str) -> str:
    """A Chinese keyboard gives wide digits, and its own stop and comma."""
    return unicodedata.normalize("NFKC", text).translate({0x3002: ".", 0x3001: ",", 0x2212: "-"}).strip()

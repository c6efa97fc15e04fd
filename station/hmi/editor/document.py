"""A recipe as a plain table to change, and its text brought up to date with the comments left in."""

import itertools
import re
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError
from tomlkit.items import AoT

from recipes.snapshot import Key

Table = dict[str, Any]

# tomlkit counts a comment above a header with the table before. Moved below it for the edit, it goes with its own.
_ABOVE_HEADER = re.compile(r"(?m)((?:^[ \t]*#.*\n)+)(^[ \t]*\[[^=\n]*\].*\n)")
_BELOW_HEADER = re.compile(r"(?m)(^[ \t]*\[[^=\n]*\].*\n)((?:^#\ue000.*\n)+)")
_MOVED = "#\ue000"


def get(table: Any, key: Key, default: Any = None) -> Any:
    try:
        for step in key:
            table = table[step]
    except LookupError:
        return default
    return table


def put(table: Any, key: Key, value: Any) -> None:
    """None removes the key. The index just past the end of a list appends."""
    if value is None and get(table, key) is None:
        return
    for step, following in itertools.pairwise(key):
        if isinstance(step, str):
            table.setdefault(step, [] if isinstance(following, int) else {})
        table = table[step]
    if value is None:
        del table[key[-1]]
    elif key[-1] == len(table):
        table.append(value)
    else:
        table[key[-1]] = value


def written_keys(value: Any, key: Key = ()) -> Iterator[Key]:
    """Of every value that is not a table."""
    if isinstance(value, dict) or is_tables(value):
        for step, inner in value.items() if isinstance(value, dict) else enumerate(value):
            yield from written_keys(inner, (*key, step))
    else:
        yield key


def is_tables(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(item, dict) for item in value)


def rewritten(text: str, table: Table) -> str:
    """The text, changed as little as it takes to say `table`."""
    text = text.replace("\r\n", "\n").rstrip("\n") + "\n"
    with suppress(TOMLKitError, ValueError, LookupError):
        moved = _ABOVE_HEADER.sub(lambda found: found[2] + re.sub(r"(?m)^(?=.)", _MOVED, found[1]), text)
        document = tomlkit.parse(moved)
        _follow(document, tomllib.loads(text), table)
        edited = _BELOW_HEADER.sub(r"\2\1", _spaced(tomlkit.dumps(document))).replace(_MOVED, "")
        if tomllib.loads(edited) == table:
            return edited
    # Among dotted keys tomlkit can misplace a value. Then the layout is lost, but not what people wrote.
    return "".join(comments(text)) + tomlkit.dumps(table)


def comments(text: str) -> list[str]:
    return re.findall(r"(?m)^(?:[^#\"'\n]|\"(?:[^\"\\\n]|\\.)*\"|'[^'\n]*')*(#.*\n)", text)


def _spaced(text: str) -> str:
    return re.sub(r"\n+(?=\[[^=\n]*\].*\n)", "\n\n", text).strip("\n") + "\n"


def _follow(typed: Any, old: Table, new: Table) -> None:
    for name in old.keys() - new.keys():
        del typed[name]
    for name, value in new.items():
        if value == (before := old.get(name)):
            continue
        if isinstance(before, dict) and isinstance(value, dict):
            _follow(typed[name], before, value)
        elif is_tables(before) and is_tables(value) and isinstance(typed[name], AoT):
            _follow_tables(typed[name], old[name], value)
        else:
            typed[name] = value


def _follow_tables(typed: AoT, old: list[Table], new: list[Table]) -> None:
    """Each table keeps its text, whether it was edited, moved, or had a neighbour removed."""
    unused, tables = dict(enumerate(typed)), []
    for place, table in enumerate(new):
        same = [index for index in unused if old[index] == table]
        edited = [place] if place in unused and old[place] not in new else []
        for index in (same or edited)[:1]:
            _follow(unused[index], old[index], table)
        tables.append(unused.pop((same or edited)[0]) if same or edited else tomlkit.item(table))
    del typed[:]
    typed.extend(tables)

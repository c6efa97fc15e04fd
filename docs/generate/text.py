"""Meanings out of the source, and Markdown to put them in."""

import ast
import inspect
import re
from collections.abc import Iterable, Sequence
from enum import Enum
from functools import cache
from itertools import pairwise


def meaning(owner: type, name: str) -> str:
    """The docstring under a field or a member, in its class or the nearest base."""
    for base in owner.__mro__:
        if name in _docstrings(base):
            return _docstrings(base)[name]
    raise LookupError(f"{owner.__qualname__}.{name} needs a docstring on the line below it, for the reference.")


def meaning_of(member: Enum) -> str:
    return meaning(type(member), member.name)


@cache
def _docstrings(owner: type) -> dict[str, str]:
    """Read from the source here, so that the station does not pay for that at each start."""
    if owner.__module__ == "builtins":
        return {}
    [definition] = ast.parse(inspect.getsource(owner)).body
    assert isinstance(definition, ast.ClassDef)
    found = {}
    for pair in pairwise(definition.body):
        match pair:
            case (
                ast.AnnAssign(target=ast.Name(name)) | ast.Assign(targets=[ast.Name(name)]),
                ast.Expr(ast.Constant(str(text))),
            ):
                found[name] = " ".join(text.split())
    return found


def anchor(heading: str) -> str:
    """As GitHub makes it."""
    return re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-")


def code_list(words: Iterable[str]) -> str:
    return ", ".join(f"`{word}`" for word in words)


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    def line(cells: Sequence[object]) -> str:
        return "| " + " | ".join(str(cell).replace("|", r"\|") for cell in cells) + " |"

    return "\n".join([line(header), "|---" * len(header) + "|", *map(line, rows)])

"""Every command, as its `--help` has it."""

import html
import re
from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

import typer
from typer.core import TyperGroup
from typer.main import get_command

from docs.generate.text import anchor, code_list, table
from station.cli.main import app


class Command(NamedTuple):
    name: str
    usage: str
    help: str
    parameters: list[tuple[str, str]]


def commands_page() -> Iterator[str]:
    commands = list(_commands(get_command(app), "station"))
    shared = _shared(commands)
    yield "# Commands"
    yield (
        "A command prints a table, with its progress on stderr. With `--format jsonl`, stdout has one JSON object a\n"
        "line and nothing else. It exits 0 once it has done its job, even if parts failed. A mistake gives one\n"
        "message, and 1 or 2."
    )
    yield table(
        ("Command", "Does"),
        ((f"[`{each.name}`](#{anchor(each.name)})", each.help.partition("\n")[0]) for each in commands),
    )
    yield "## Shared options"
    yield _parameters(list(shared.values()))
    for command in commands:
        yield f"## `{command.name}`"
        yield f"`{command.usage}`"
        yield command.help
        if own := [parameter for parameter in command.parameters if parameter not in shared.values()]:
            yield _parameters(own)
        if names := [name for name, parameter in shared.items() if parameter in command.parameters]:
            yield f"[Shared options](#shared-options): {code_list(names)}."


def _shared(commands: list[Command]) -> dict[str, tuple[str, str]]:
    """By name, the options that four commands or more have, and that mean the same in nearly all of them."""
    uses = Counter(parameter for command in commands for parameter in command.parameters if parameter[0][0] == "-")
    names = Counter(label.split()[0] for label, _ in uses.elements())
    return {
        name: parameter
        for parameter, count in sorted(uses.items())
        if count >= max(4, 0.7 * names[name := parameter[0].split()[0]])
    }


def _commands(command: Any, name: str) -> Iterator[Command]:
    context = typer.Context(command)
    if isinstance(command, TyperGroup):
        for word in sorted(command.list_commands(context)):
            yield from _commands(command.get_command(context, word), f"{name} {word}")
    elif not command.hidden:
        records = filter(None, (parameter.get_help_record(context) for parameter in command.params))
        yield Command(
            name,
            " ".join([name, *command.collect_usage_pieces(context)]),
            _literal(command.help or ""),
            [(label, _literal(" ".join(text.split()))) for label, text in records],
        )


def _parameters(parameters: list[tuple[str, str]]) -> str:
    return table(("Argument", "Meaning"), ((f"`{label}`", text) for label, text in parameters))


def _literal(text: str) -> str:
    """Help is plain text, but for what it has in backticks."""
    return re.sub(
        r"(`[^`]*`)|[^`]+", lambda found: found[1] or html.escape(found[0], quote=False).replace("*", r"\*"), text
    )

"""Two engineers' changes to one recipe, put together."""

from typing import Any

from station.hmi.editor.document import is_tables


def merged(base: Any, mine: Any, theirs: Any) -> Any:
    """Both sets of changes. Where both changed one key, mine stands."""
    if mine == base:
        return theirs
    if isinstance(mine, dict) and isinstance(theirs, dict):
        values = {name: merged((base or {}).get(name), mine.get(name), theirs.get(name)) for name in mine | theirs}
        return {name: value for name, value in values.items() if value is not None}
    if is_tables(mine) and is_tables(theirs):
        # Tables pair off by name, so that a level added before another does not take its changes.
        old, my, their = (_by_name(tables) for tables in (base or [], mine, theirs))
        for name in [name for name in their if name in my and name not in old and my[name] != their[name]]:
            their["theirs", name] = their.pop(name)  # two new ones that happen to share a name
        tables = merged(old, my, their)
        order = their | my if list(my) == list(old) else my | their
        return [tables[name] for name in order if name in tables]
    return mine


def _by_name(tables: list[Any]) -> dict[Any, Any]:
    """Models and rules may have no name. They are known by what they are about, and by their order among the alike."""
    named: dict[Any, Any] = {}
    for table in tables:
        name = table.get("name") or tuple(map(table.get, ("label", "region", "file", "shipped")))
        named[name, sum(other == name for other, _ in named)] = table
    return named

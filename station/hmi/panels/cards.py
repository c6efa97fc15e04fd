"""Finding the station's models, and reading their cards. It runs in a slow process."""

from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from imaging.errors import InputError, StationError
from models.card import Card
from recipes.snapshot import Snapshot
from station.records.revisions import Revision, freeze


class Owner(NamedTuple):
    recipe_id: int
    name: str
    revision: int | None  # None for a folder that the station has not run yet
    provider: str = ""  # that it asks for


@dataclass(frozen=True)
class Listed:
    name: str
    owner: Owner | None  # None for a shipped model
    sha256: str = ""
    card: Card | None = None
    about: dict[str, object] | None = None  # what a user's own export says, in place of a card
    problem: str = ""


def list_models(published: list[tuple[Revision, Path]], recipes: Path) -> list[Listed]:
    from models.runtime import SHIPPED
    from station.control.library import find_recipes

    folders = {each.recipe_id: (Owner(each.recipe_id, each.name, each.number), folder) for each, folder in published}
    with suppress(InputError):  # a half-edited folder hides no published recipe
        folders = {key: (Owner(key, path.name, None), path) for key, path in find_recipes(recipes).items()} | folders
    found: list[Listed] = []
    for owner, folder in sorted(folders.values()):
        try:
            snapshot = Snapshot.take(folder) if owner.revision else freeze(folder)
        except StationError as error:
            found.append(Listed("recipe.toml", owner, problem=str(error)))
            continue
        owner = owner._replace(name=snapshot.recipe.name, provider=snapshot.recipe.provider)
        found += [_listed(path, owner) for path in snapshot.files.values() if path.suffix.lower() == ".onnx"]
    return found + [_listed(path, None) for path in sorted(SHIPPED.glob("*.onnx"))]


def _listed(path: Path, owner: Owner | None) -> Listed:
    try:
        return Listed(path.name, owner, *_read(path, path.stat().st_mtime_ns))
    except StationError as error:
        return Listed(path.name, owner, problem=str(error))


@lru_cache(maxsize=256)
def _read(path: Path, _written_ns: int) -> tuple[str, Card | None, dict[str, object] | None]:
    """On the CPU, to leave a GPU's memory to the line."""
    from models.finders import describe_export
    from models.runtime import Model

    if about := describe_export(path, "cpu"):
        return str(about["sha256"]), None, about
    model = Model.load(path, None, "cpu")
    return model.sha256, model.card, None

"""Finding the station's models, and reading their cards. It runs in a slow process."""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from imaging.errors import StationError
from models.card import Card
from recipes.folder import RECIPE_FILE
from recipes.schema import Recipe
from recipes.snapshot import named_files
from station.records.revisions import Revision


@dataclass(frozen=True)
class Listed:
    path: Path
    revision: Revision | None  # None for a shipped model
    asks_for: str = ""  # the recipe's provider
    sha256: str = ""
    card: Card | None = None
    about: dict[str, object] | None = None  # what a user's own export says, in place of a card
    problem: str = ""


def list_models(published: list[tuple[Revision, Path]]) -> list[Listed]:
    from models.runtime import SHIPPED

    found: list[Listed] = []
    for revision, folder in published:
        try:
            recipe = Recipe.load(folder / RECIPE_FILE)
        except StationError as error:
            found.append(Listed(folder / RECIPE_FILE, revision, problem=str(error)))
            continue
        paths = [folder / name for name in named_files(recipe).values() if name.lower().endswith(".onnx")]
        found += [_listed(path, revision, recipe.provider) for path in dict.fromkeys(paths)]
    return found + [_listed(path, None, "") for path in sorted(SHIPPED.glob("*.onnx"))]


def _listed(path: Path, revision: Revision | None, asks_for: str) -> Listed:
    try:
        return Listed(path, revision, asks_for, *_read(path))
    except StationError as error:
        return Listed(path, revision, asks_for, problem=str(error))


@lru_cache(maxsize=256)
def _read(path: Path) -> tuple[str, Card | None, dict[str, object] | None]:
    """On the CPU, to leave a GPU's memory to the line. A published or shipped file never changes."""
    from models.finders import describe_export
    from models.runtime import Model

    if about := describe_export(path, "cpu"):
        return str(about["sha256"]), None, about
    model = Model.load(path, None, "cpu")
    return model.sha256, model.card, None

"""The calls behind the operator's screen and the JSON API."""

from contextlib import suppress
from typing import TYPE_CHECKING, Any

from imaging.errors import InputError
from station.control.codes import Command
from station.control.messages import Request
from station.link.calls import Cell, call
from station.link.roles import Role

if TYPE_CHECKING:
    from station.link.glimpse import Glimpse, Tallies


@call(Role.OPERATOR)
def command(cell: Cell, number: int, who: str, recipe_id: int = 0, serial: str = "") -> dict[str, Any]:
    return cell.ask(Request(number, recipe_id=recipe_id, serial=serial, who=who)).to_json()


@call(Role.OPERATOR)
def halt(cell: Cell, who: str) -> dict[str, Any]:
    """A call of its own, so that no number of waiting commands can crowd it out."""
    return command(cell, Command.HALT, who)


@call(Role.VIEWER)
def recipe_names(cell: Cell) -> dict[int, str]:
    """Of all that can be selected, by id."""
    from recipes.folder import RECIPE_FILE
    from recipes.schema import Recipe
    from station.control.library import find_recipes

    library = cell.commands.library
    names = {recipe_id: revision.name for recipe_id, revision in library.revisions.published().items()}
    with suppress(InputError):  # a half-edited draft hides no published recipe
        for recipe_id, folder in find_recipes(library.drafts).items():
            if recipe_id not in names:
                names[recipe_id] = Recipe.load(folder / RECIPE_FILE).name
    return {recipe_id: names[recipe_id] for recipe_id in library.ids() if recipe_id in names}


@call(Role.VIEWER)
def last_part(cell: Cell) -> "Glimpse | None":
    return cell.lookout.glimpse()


@call(Role.VIEWER)
def tallies(cell: Cell) -> "Tallies":
    return cell.lookout.tallies()

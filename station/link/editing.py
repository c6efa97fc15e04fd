"""What the recipe editor asks of the controller."""

from typing import TYPE_CHECKING

from station.link.calls import Cell, call
from station.link.roles import Role

if TYPE_CHECKING:
    from recipes.schema import Recipe


@call(Role.ENGINEER)
def check_devices(cell: Cell, recipe: "Recipe") -> None:
    """Refuse a recipe that names a device which is not wired."""
    cell.rig.check(recipe)

"""A recipe on disk: a folder with `recipe.toml` and the files it names."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import tomlkit

from imaging.errors import InputError
from imaging.files import read_image, replacing, write_image
from imaging.geometry import Point
from imaging.masks import read_mask
from imaging.pixels import Image, to_grey
from recipes.locating import Level
from recipes.schema import MAIN_VIEW, Recipe

RECIPE_FILE = "recipe.toml"


@dataclass(frozen=True)
class RecipeFiles:
    """A recipe with its images in memory. `masks` has an entry, the size of its box, for each level that has one."""

    recipe: Recipe
    folder: Path
    references: dict[str, Image]  # by view, and grey
    masks: dict[str, Image]
    key: str = "locate"  # of the table that holds its levels
    pictures: dict[str, Image] = field(default_factory=dict)  # the references as they were saved
    uncalibrated: bool = False  # so it loads even if it measures in mm

    @property
    def reference(self) -> Image:
        if MAIN_VIEW not in self.references:
            raise self.fault("reference", "this needs a picture of a good part. Name one.")
        return self.references[MAIN_VIEW]

    @property
    def size(self) -> tuple[int, int]:
        return self.reference.shape[1], self.reference.shape[0]

    @property
    def pick(self) -> Point:
        return self.recipe.locating.pick or self.recipe.locating.levels[-1].box.centre

    def path(self, name: str | None) -> Path | None:
        return None if name is None else self.folder / name

    def fault(self, key: str, problem: object) -> InputError:
        return InputError(f"{self.folder / RECIPE_FILE}: {key}: {problem}")

    def locating_in(self, leader: str) -> "RecipeFiles":
        recipe = self.recipe.locating_in(leader)
        key = "locate" if leader == MAIN_VIEW else f"views.{leader}"
        return _with_masks(RecipeFiles(recipe, self.folder, {MAIN_VIEW: self.references[leader]}, {}, key))


def recipe_folder(path: Path) -> Path:
    """People name a recipe by its folder, or by its `recipe.toml`."""
    return path.parent if path.name == RECIPE_FILE else path


def read_recipe(folder: Path) -> Recipe:
    """The keys alone."""
    path = recipe_folder(folder) / RECIPE_FILE
    if not path.is_file():
        if path.with_name(f"{RECIPE_FILE}.txt").is_file():
            raise InputError(f"{path} was saved as {RECIPE_FILE}.txt. Rename it; Windows may hide that ending.")
        raise InputError(
            f"{path.parent} has no {RECIPE_FILE}. Name a recipe's folder, or make one with `station recipe new`."
        )
    return Recipe.load(path)


def load_recipe(folder: Path) -> RecipeFiles:
    recipe, folder = read_recipe(folder), recipe_folder(folder)
    main = _read_reference(folder, "reference", recipe.reference) if recipe.reference else None
    return assemble(recipe, folder, main)


def _read_reference(folder: Path, key: str, name: str) -> Image:
    try:
        return read_image(folder / name, colour=True)
    except InputError as error:
        raise InputError(f"{folder / RECIPE_FILE}: {key}: {error}") from None


def assemble(recipe: Recipe, folder: Path, reference: Image | None) -> RecipeFiles:
    """Check a recipe against its main reference image, and gather its masks and its other views' references."""
    references = {} if reference is None else {MAIN_VIEW: reference}
    for name, view in recipe.views.items():
        if view.reference:
            references[name] = _read_reference(folder, f"views.{name}.reference", view.reference)
    files = RecipeFiles(
        recipe, folder, {name: to_grey(each) for name, each in references.items()}, {}, pictures=references
    )
    return _with_masks(files) if recipe.locate else files


def _with_masks(files: RecipeFiles) -> RecipeFiles:
    width, height = files.size
    for number, level in enumerate(files.recipe.locating.levels, 1):
        if not level.box.fits(width, height):
            raise files.fault(
                f"{files.key}.levels[{number}].box",
                f'{list(level.box)} of level "{level.name}" reaches outside the {width} x {height} reference. '
                "A box is [x, y, width, height]; move or shrink it.",
            )
        if level.mask or level.ignore:
            try:
                files.masks[level.name] = _mask(files, level)
            except InputError as error:
                raise files.fault(f"{files.key}.levels[{number}].mask", error) from None
    if not (-0.5 <= files.pick[0] <= width - 0.5 and -0.5 <= files.pick[1] <= height - 0.5):
        raise files.fault("locate.pick", f"{list(files.pick)} is outside the {width} x {height} reference. Move it in.")
    return files


def _mask(files: RecipeFiles, level: Level) -> Image:
    box = level.box
    mask = np.ones((box.height, box.width), bool)
    if path := files.path(level.mask):
        drawn = read_mask(path, cut_out=True)
        if drawn.shape not in (mask.shape, files.reference.shape):
            raise InputError(
                f"{path} is {drawn.shape[1]} x {drawn.shape[0]}. Make it the size of the box or of the reference."
            )
        # Half-way, as soft brushes and JPEG leave greys.
        mask &= (drawn if drawn.shape == mask.shape else drawn[box.slices]) > drawn.max() // 2
    for x, y, width, height in level.ignore:
        left, top = x - box.x, y - box.y
        mask[max(0, top) : max(0, top + height), max(0, left) : max(0, left + width)] = False
    return mask


def save_recipe(folder: Path, recipe: Recipe, reference: Image) -> None:
    """Write the reference, then the keys that were set."""
    if recipe.reference:
        write_image(folder / recipe.reference, reference)
    text = tomlkit.dumps(recipe.model_dump(mode="json", exclude_unset=True, exclude_none=True))
    with replacing(folder / RECIPE_FILE) as draft:
        draft.write_text(text, encoding="utf-8")

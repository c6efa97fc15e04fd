"""A recipe with every file that it needs, named by its content. Revisions and exported recipes are snapshots."""

import hashlib
import shutil
import tomllib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath
from typing import Any, Self

from imaging.errors import InputError
from imaging.settings import key_text, read_settings
from recipes.archive import Kind, files_in, is_plain, new_folder, packing, unpack
from recipes.editing import Key as Key
from recipes.editing import with_values
from recipes.folder import RECIPE_FILE, load_recipe, read_recipe, recipe_folder
from recipes.schema import Recipe

RECIPE_ARCHIVE = Kind("recipe", "station recipe export", max_gb=4, max_files=1000)

RESTORER: Key = ("locate", "recovery", "restorer")


def model_key(index: int) -> Key:
    return "inspect", "models", index, "file"


def named_files(recipe: Recipe) -> dict[Key, str]:
    """Every key that names a file."""
    names: dict[Key, str | None] = {("reference",): recipe.reference}
    if locate := recipe.locate:
        names[RESTORER] = locate.recovery.restorer
        names["locate", "recovery", "fusion_model"] = locate.recovery.fusion_model
        names |= {("locate", "levels", index, "mask"): level.mask for index, level in enumerate(locate.levels)}
    for name, view in recipe.views.items():
        names["views", name, "reference"] = view.reference
        names |= {("views", name, "levels", index, "mask"): level.mask for index, level in enumerate(view.levels)}
    if inspect := recipe.inspect:
        names["inspect", "fusion_model"] = inspect.fusion_model
        names |= {model_key(index): model.file for index, model in enumerate(inspect.models)}
    return {key: name for key, name in names.items() if name}


@dataclass(frozen=True)
class Snapshot:
    recipe: Recipe
    text: bytes  # recipe.toml, naming only files inside its folder
    files: dict[str, Path]

    @classmethod
    def take(cls, folder: Path, defaults: Mapping[Key, Path] | None = None) -> Self:
        """Files from outside the folder are brought in, as are `defaults` for keys that the recipe leaves out."""
        folder, recipe = recipe_folder(folder), read_recipe(folder)
        text, named = (folder / RECIPE_FILE).read_bytes(), named_files(recipe)
        files = {name: folder / name for name in named.values() if is_plain(name)}
        outside = {key: path for key, path in (defaults or {}).items() if key not in named}
        outside |= {key: folder / name for key, name in named.items() if name not in files}
        renamed: dict[Key, str] = {}
        for key, path in outside.items():
            name = ("model" if key[-1] == "file" else str(key[-1])) + PureWindowsPath(path).suffix
            while name.casefold() in map(str.casefold, files):
                name = f"_{name}"
            files[name], renamed[key] = path, name
        if renamed:
            edited = with_values(read_settings(folder / RECIPE_FILE), renamed)
            recipe, text = Recipe.parse(tomllib.loads(edited), str(folder)), edited.encode()
        if missing := [path for path in files.values() if not path.is_file()]:
            raise InputError(f"{folder / RECIPE_FILE} names {missing[0]}, which is not a file.")
        return cls(recipe, text, files)

    def hashes(self) -> dict[str, str]:
        hashes = {RECIPE_FILE: hashlib.sha256(self.text).hexdigest()}
        for name, path in self.files.items():
            try:
                with path.open("rb") as file:
                    hashes[name] = hashlib.file_digest(file, "sha256").hexdigest()
            except OSError as error:
                raise InputError(f"Cannot read {path}: {error.strerror}.") from None
        return hashes

    def digest(self) -> str:
        listing = "".join(f"{sha256}  {name}\n" for name, sha256 in sorted(self.hashes().items()))
        return hashlib.sha256(listing.encode()).hexdigest()[:32]

    def write(self, folder: Path, digest: str | None = None) -> None:
        """Into a new folder, which appears only if what was copied has that digest."""
        with new_folder(folder) as draft:
            (draft / RECIPE_FILE).write_bytes(self.text)
            for name, path in self.files.items():
                (draft / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(path, draft / name)
            if digest and Snapshot.take(draft).digest() != digest:
                raise InputError(f'The files of recipe "{self.recipe.name}" changed while they were copied. Try again.')

    def export(self, path: Path) -> None:
        with packing(path, RECIPE_ARCHIVE, id=self.recipe.id, name=self.recipe.name, digest=self.digest()) as archive:
            archive.writestr(RECIPE_FILE, self.text)
            for name, file in self.files.items():
                archive.write(file, name)

    def differences(self, other: "Snapshot") -> Iterator[tuple[str, Any, Any]]:
        """Each key whose value, or whose file's content, is not the same in the other: (key, here, there)."""
        here, there = self._values(), other._values()
        for key in {**here, **there}:
            if here.get(key) != there.get(key):
                yield key_text(key), here.get(key), there.get(key)

    def _values(self) -> dict[Key, Any]:
        hashes = self.hashes()
        files = {key: f"a file with SHA-256 {hashes[name][:12]}" for key, name in named_files(self.recipe).items()}
        return dict(_leaves(self.recipe.model_dump(mode="json"), ())) | files


def _leaves(value: Any, key: Key) -> Iterator[tuple[Key, Any]]:
    if isinstance(value, dict) or (isinstance(value, list) and value and isinstance(value[0], dict)):
        for step, inner in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _leaves(inner, (*key, step))
    else:
        yield key, value


def check_self_contained(folder: Path, source: Path) -> Recipe:
    """A recipe that came from elsewhere may name only the files that came with it."""
    recipe, present = Recipe.load(folder / RECIPE_FILE), files_in(folder)
    if stray := [name for name in named_files(recipe).values() if name not in present]:
        raise InputError(f"{source} is refused: its recipe names {stray[0]!r}, which is not in it.")
    return recipe


def import_recipe(path: Path, folder: Path) -> Recipe:
    """Unpack an exported recipe into a new folder."""
    with new_folder(folder) as draft:
        unpack(path, RECIPE_ARCHIVE, draft)
        check_self_contained(draft, path)
        return load_recipe(draft).recipe

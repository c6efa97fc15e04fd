"""The station's recipes as an engineer sees them: what is published, what waits in the folder, and the drafts."""

import itertools
import tempfile
import tomllib
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import tomlkit

from imaging.errors import InputError
from recipes.folder import RECIPE_FILE
from recipes.schema import Recipe
from recipes.snapshot import Snapshot, import_recipe
from station.control.library import find_recipes
from station.hmi.editor.document import rewritten
from station.hmi.editor.drafts import Draft, Drafts, origin_of, own_files, text_of
from station.records.revisions import Revision, Revisions, freeze

LONGEST_NAME = 64


@dataclass(frozen=True)
class Entry:
    recipe_id: int
    name: str
    published: Revision | None  # None for a folder that the station has not run yet


@dataclass(frozen=True)
class Shelf:
    revisions: Revisions
    drafts: Drafts
    folder: Path  # the wiring's `recipes`

    def entries(self) -> dict[int, Entry]:
        entries = {key: Entry(key, revision.name, revision) for key, revision in self.revisions.published().items()}
        for recipe_id, folder in self._folders().items():
            if recipe_id not in entries:
                entries[recipe_id] = Entry(recipe_id, Recipe.load(folder / RECIPE_FILE).name, None)
        return dict(sorted(entries.items()))

    def free_id(self) -> int:
        taken = [*self.entries(), *(draft.table.get("id") for draft in self.drafts.all())]
        return next(number for number in itertools.count(1) if number not in taken)

    def snapshot(self, recipe_id: int, number: int | None = None) -> Snapshot:
        if recipe_id not in self.revisions.published() and (folder := self._folders().get(recipe_id)):
            return freeze(folder)
        return self.revisions.snapshot(self.revisions.get(recipe_id, number))

    def new(self, owner: str, name: str) -> Draft:
        number = self.free_id()
        return self.drafts.start(owner, tomlkit.dumps({"format": 1, "id": number, "name": f"{name} {number}"}), {})

    def edit(self, owner: str, recipe_id: int) -> Draft:
        """The owner's draft of that recipe. One that was only looked at gives way to what is published now."""
        published = self.revisions.published().get(recipe_id)
        for draft in self.drafts.all():
            if draft.state.owner == owner and (old := draft.state.origin) and old.recipe_id == recipe_id:
                if not draft.untouched or (published and published.digest == old.digest):
                    return draft
                draft.discard()
        number = published.number if published else None
        origin = origin_of(snapshot := self.snapshot(recipe_id, number), number or 0)
        return self.drafts.start(owner, origin.text, snapshot.files, origin)

    def copy(self, owner: str, snapshot: Snapshot, suffix: str = "") -> Draft:
        """As a new recipe, under the next free number."""
        text, name = text_of(snapshot), snapshot.recipe.name[: LONGEST_NAME - len(suffix)] + suffix
        table = {**tomllib.loads(text), "id": self.free_id(), "name": name}
        return self.drafts.start(owner, rewritten(text, table), snapshot.files)

    def take_over(self, owner: str, draft: Draft) -> Draft:
        """A copy of another engineer's draft, which stays as it is."""
        return self.drafts.start(owner, draft.text, own_files(draft), draft.state.origin)

    def unpack(self, owner: str, archive: Path) -> Draft:
        """It keeps its number, and publishing asks before it replaces a recipe that has the same."""
        with tempfile.TemporaryDirectory(prefix="station-import-") as folder:
            import_recipe(archive, Path(folder) / "recipe")
            snapshot = Snapshot.take(Path(folder) / "recipe")
            return self.drafts.start(owner, text_of(snapshot), snapshot.files)

    def _folders(self) -> dict[int, Path]:
        with suppress(InputError):  # a half-edited folder hides no published recipe
            return find_recipes(self.folder)
        return {}

"""A recipe's revisions: numbered snapshots that never change, of which one is published."""

import sqlite3
import stat
from dataclasses import dataclass
from pathlib import Path

from imaging.errors import InputError
from models.restoration.restorer import SHIPPED_RESTORER
from models.runtime import SHIPPED
from recipes.archive import files_in
from recipes.folder import RECIPE_FILE
from recipes.locating import Step
from recipes.schema import Recipe
from recipes.snapshot import RESTORER, Snapshot, model_key
from station.records.changes import Changes
from station.records.folder import DataFolder
from station.records.times import now_us

STATION = "station"  # who acted, where no person did
MAX_REVISION = 65535  # a PLC reads it from one register


@dataclass(frozen=True)
class Revision:
    recipe_id: int
    number: int
    digest: str
    name: str
    time_us: int
    who: str
    note: str
    replaced: int | None  # the revision that was published before it

    def __str__(self) -> str:
        return f"recipe {self.recipe_id}, revision {self.number}"


def freeze(draft: Path) -> Snapshot:
    """A draft as it would be published. Shipped models go along, so that an update cannot change them."""
    snapshot = Snapshot.take(draft)
    models = enumerate(snapshot.recipe.inspect.models if snapshot.recipe.inspect else ())
    shipped = {model_key(index): SHIPPED / f"{model.shipped}.onnx" for index, model in models if model.shipped}
    shipped |= {RESTORER: SHIPPED_RESTORER} if _restores(snapshot.recipe) else {}
    return Snapshot.take(draft, shipped) if shipped else snapshot


def _restores(recipe: Recipe) -> bool:
    return recipe.locate is not None and Step.RESTORE in recipe.locate.recovery.steps


def intact(folder: Path, digest: str) -> Snapshot:
    """The snapshot in that folder, if it still is what was published."""
    if not (folder / RECIPE_FILE).is_file() or (snapshot := Snapshot.take(folder)).digest() != digest:
        raise InputError(f"The published recipe in {folder} is missing or was changed. Restore it from a backup.")
    return snapshot


def stored_folder(data: DataFolder, digest: str) -> Path:
    return data.revisions / digest


class Revisions:
    def __init__(self, changes: Changes) -> None:
        self._changes = changes

    def history(self, recipe_id: int | None = None) -> list[Revision]:
        sql = "SELECT * FROM revisions WHERE recipe_id = coalesce(?, recipe_id) ORDER BY recipe_id, number"
        return [_revision(row) for row in self._changes.rows(sql, [recipe_id])]

    def published(self) -> dict[int, Revision]:
        """By recipe id."""
        sql = "SELECT r.* FROM published p JOIN revisions r ON r.recipe_id = p.id AND r.number = p.number ORDER BY p.id"
        return {row["recipe_id"]: _revision(row) for row in self._changes.rows(sql)}

    def by_hand(self) -> set[int]:
        """The recipes that a person has published or rolled back. The others follow their folders at each start."""
        return {row[0] for row in self._changes.rows("SELECT id FROM published WHERE by_hand")}

    def get(self, recipe_id: int, number: int | None = None) -> Revision:
        """That revision, or else the published one."""
        if recipe_id not in (published := self.published()):
            known = ", ".join(map(str, published)) or "none"
            raise InputError(f"Recipe {recipe_id} has no revision in {self._changes.folder.path}. Published: {known}.")
        history = self.history(recipe_id)
        if number is not None and not 1 <= number <= len(history):
            raise InputError(f"Recipe {recipe_id} has no revision {number}. It has 1 to {len(history)}.")
        return published[recipe_id] if number is None else history[number - 1]

    def folder(self, revision: Revision) -> Path:
        return stored_folder(self._changes.folder, revision.digest)

    def snapshot(self, revision: Revision) -> Snapshot:
        return intact(self.folder(revision), revision.digest)

    def remark(self, draft: Path) -> str | None:
        """What to tell someone who may think that this draft is what runs."""
        snapshot = freeze(draft)
        digests = {revision.digest for revision in self.history(snapshot.recipe.id)}
        if snapshot.recipe.id not in self.by_hand() or snapshot.digest() in digests:
            return None
        return (
            f"{draft} has changes that are not published, so the station runs {self.get(snapshot.recipe.id)}. "
            "To use them, run `station recipe publish` on it."
        )

    def store(self, snapshot: Snapshot, checked: str) -> Path:
        """Copy a snapshot in, ready to publish, provided that it still has the digest that it had when `checked`."""
        if not (folder := stored_folder(self._changes.folder, checked)).exists():
            snapshot.write(folder, checked)
            for path in files_in(folder).values():
                path.chmod(stat.S_IRUSR | stat.S_IRGRP | stat.S_IROTH)
        return folder

    def publish(self, stored: Path, who: str, note: str = "", based_on: int | None = None) -> Revision:
        """Make what `store` returned the published revision, under a new number unless it is published already.

        `based_on` is the revision that the author last saw (0 for none), so that nobody undoes another's work unawares.
        """
        recipe = intact(stored, stored.name).recipe
        with self._changes.transaction():
            current = self.published().get(recipe.id)
            if current and current.digest == stored.name:
                if who != STATION and recipe.id not in self.by_hand():
                    self._point_at(current, who, "publish", note)
                return current
            if based_on is not None and based_on != (current.number if current else 0):
                raise InputError(f"Recipe {recipe.id} was published again since this draft was made. Compare it anew.")
            if (number := len(self.history(recipe.id)) + 1) > MAX_REVISION:
                raise InputError(f"Recipe {recipe.id} has {MAX_REVISION} revisions. Give it a new id.")
            replaced = current.number if current else None
            revision = Revision(recipe.id, number, stored.name, recipe.name, now_us(), who, note, replaced)
            self._changes.put("revisions", **vars(revision))
            self._point_at(revision, who, "publish", note)
        return revision

    def roll_back(
        self, recipe_id: int, who: str, number: int | None = None, note: str = "", based_on: int | None = None
    ) -> Revision:
        """Publish an earlier revision again, under its own number: by default, the one that the current replaced."""
        with self._changes.transaction():
            current = self.get(recipe_id)
            if based_on not in (None, current.number):
                raise InputError(f"Recipe {recipe_id} was published again just now. Look at its revisions anew.")
            if number is None and current.replaced is None:
                raise InputError(f"There is nothing before {current} to roll back to.")
            revision = self.get(recipe_id, current.replaced if number is None else number)
            self.snapshot(revision)
            self._point_at(revision, who, "roll back", note)
        return revision

    def withdraw(self, refused: Revision, running: Revision, why: str) -> None:
        """Go back to what runs, unless something else has been published meanwhile."""
        with self._changes.transaction():
            if self.get(refused.recipe_id) == refused:
                self._point_at(running, STATION, "roll back", why)

    def _point_at(self, revision: Revision, who: str, action: str, note: str) -> None:
        by_hand = {} if who == STATION else {"by_hand": True}
        self._changes.put("published", id=revision.recipe_id, number=revision.number, **by_hand)
        self._changes.note(who, action, str(revision), note)


def _revision(row: sqlite3.Row) -> Revision:
    return Revision(*tuple(row)[1:])

"""Publishing a draft, and what to do when someone else has published first."""

import filecmp
import tomllib
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from imaging.errors import InputError
from imaging.settings import key_text
from recipes.schema import Recipe
from recipes.snapshot import Key, Snapshot, check_self_contained, named_files
from station.hmi.editor.document import Table, comments, put, rewritten, written_keys
from station.hmi.editor.drafts import Draft, Origin, text_of
from station.hmi.editor.merge import merged
from station.hmi.editor.shelf import Entry, Shelf
from station.records.revisions import Revision, freeze


@dataclass(frozen=True)
class Difference:
    key: Key
    table: Table  # one that has the key
    old: Any
    new: Any
    file: bool


@dataclass(frozen=True)
class Review:
    """What publishing would do, as of one moment."""

    draft: Draft
    snapshot: Snapshot
    digest: str
    entry: Entry | None  # the recipe that has the draft's number
    mine: list[Difference]
    theirs: list[Difference] | None = None  # what was published since the draft was made, if anything was

    @property
    def published(self) -> Revision | None:
        return self.entry.published if self.entry else None

    @property
    def number_taken(self) -> bool:
        """By a recipe that the draft was not made from."""
        origin = self.draft.state.origin
        return bool(self.entry and not (origin and origin.recipe_id == self.entry.recipe_id))


def review(shelf: Shelf, draft: Draft) -> Review:
    check_self_contained(draft.folder, draft.folder)
    snapshot, origin = freeze(draft.folder), draft.state.origin
    digest, entry = snapshot.digest(), shelf.entries().get(snapshot.recipe.id)
    draft.require_latest()
    if entry is None:
        return Review(draft, snapshot, digest, None, [])
    current = shelf.snapshot(entry.recipe_id, entry.published.number if entry.published else None)
    if not origin or origin.recipe_id != entry.recipe_id or current.digest() in (origin.digest, digest):
        return Review(draft, snapshot, digest, entry, _differences(current, snapshot))
    recipe = Recipe.parse(tomllib.loads(origin.text), str(draft.folder))
    base = Snapshot(recipe, origin.text.encode(), {name: draft.folder / name for name in named_files(recipe).values()})
    return Review(draft, snapshot, digest, entry, _differences(base, snapshot), _differences(base, current))


def publish(shelf: Shelf, seen: Review, who: str, note: str) -> Revision:
    """Exactly what was reviewed, in place of exactly what it was reviewed against."""
    if seen.published and (seen.theirs is not None or seen.number_taken):
        note = f"{note} (In place of revision {seen.published.number}, by {seen.published.who}.)".strip()
    stored = shelf.revisions.store(seen.snapshot, seen.digest)
    revision = shelf.revisions.publish(stored, who, note, based_on=seen.published.number if seen.published else 0)
    with suppress(InputError):
        seen.draft.require_latest()
        seen.draft.discard()
    return revision


def keep_both(shelf: Shelf, seen: Review) -> Draft:
    """The draft with the other's changes in it, as if it had been made from their revision."""
    draft, origin, number = seen.draft, seen.draft.state.origin, seen.published.number if seen.published else None
    assert origin
    current = shelf.snapshot(origin.recipe_id, number)
    text = text_of(current)
    theirs = tomllib.loads(text)
    for key, name in named_files(current.recipe).items():
        if not (draft.folder / name).is_file() or not filecmp.cmp(draft.folder / name, current.files[name], False):
            put(theirs, key, draft.keep_file(current.files[name], name))
    text = rewritten(text, theirs)
    both = merged(tomllib.loads(origin.text), draft.table, theirs)
    layout = text if comments(draft.text) == comments(origin.text) else draft.text
    new = Origin(recipe_id=origin.recipe_id, revision=number or 0, digest=current.digest(), text=text)
    return draft.rebased(rewritten(layout, both), new)


def _differences(old: Snapshot, new: Snapshot) -> list[Difference]:
    """Those in keys that either has written: a new level's defaults would bury them."""
    tables = [tomllib.loads(text_of(snapshot)) for snapshot in (old, new)]
    written = {key_text(key): (key, table) for table in tables for key in written_keys(table)}
    files = named_files(old.recipe) | named_files(new.recipe)
    found = [(written[text], before, after) for text, before, after in old.differences(new) if text in written]
    return [Difference(key, table, before, after, key in files) for (key, table), before, after in found]

"""The station's published recipes, each taught and warmed when it is first needed."""

import logging
import threading
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path

from calibration import Calibration
from imaging.errors import InputError, StationError
from imaging.heap import return_freed_memory
from recipes.folder import RECIPE_FILE, load_recipe
from recipes.schema import Recipe
from station.control.codes import Cause, CommandError
from station.control.messages import ActiveRecipe
from station.pipeline.job import Job
from station.pipeline.replay import in_pixels
from station.records.database import StorageError
from station.records.revisions import STATION, Revision, Revisions, freeze

KEPT_JOBS = 4  # a line that mixes a few products changes between them at no cost
log = logging.getLogger(__name__)


def find_recipes(path: Path) -> dict[int, Path]:
    """Recipe folders by id, from one recipe's folder or a folder of them."""
    files = [path / RECIPE_FILE] if (path / RECIPE_FILE).is_file() else sorted(path.glob(f"*/{RECIPE_FILE}"))
    if not files:
        raise InputError(f"There is no recipe in {path}. Make one with `station recipe new`, or correct `recipes`.")
    folders: dict[int, Path] = {}
    for file in files:
        recipe_id = Recipe.load(file).id
        if (first := folders.setdefault(recipe_id, file.parent)) != file.parent:
            raise InputError(f"{first} and {file.parent} both have id = {recipe_id}. Change one.")
    return dict(sorted(folders.items()))


@dataclass(frozen=True, eq=False)
class Loaded:
    job: Job
    revision: Revision

    @property
    def active(self) -> ActiveRecipe:
        return ActiveRecipe(self.revision.recipe_id, self.revision.number, self.job.recipe.deadline_s)


@dataclass
class Library:
    """Only revisions run. Until a person publishes a recipe, its folder is published at its first use after a start."""

    drafts: Path
    revisions: Revisions
    calibration: Calibration | None
    check: Callable[[Recipe], None]
    followed: set[int] = field(default_factory=set)  # since the start
    _loaded: dict[int, Loaded] = field(default_factory=dict, init=False)  # the last used is last
    _lock: threading.Lock = field(default_factory=threading.Lock, init=False)

    def with_calibration(self, calibration: Calibration) -> "Library":
        return replace(self, calibration=calibration)

    def ids(self) -> list[int]:
        """A half-edited draft must not keep a station from starting on what is published."""
        published = self.revisions.by_hand()
        try:
            return sorted({*published, *find_recipes(self.drafts)})
        except InputError:
            if not published:
                raise
            return sorted(published)

    def load(self, recipe_id: int, *, newest: bool = False) -> Loaded:
        """With `newest` it waits to teach a revision that was just published. Without, `refresh` does that."""
        loaded = self._loaded.get(recipe_id)
        try:
            if not loaded or newest:
                if recipe_id not in self.followed | self.revisions.by_hand():
                    loaded = self._follow_folder(recipe_id)
                else:
                    revision = self.revisions.get(recipe_id)
                    loaded = loaded if loaded and loaded.revision == revision else self._open(revision)
        except (CommandError, StorageError):
            raise
        except StationError as error:
            raise CommandError(Cause.BAD_RECIPE, str(error)) from error
        with self._lock:
            loaded = loaded if newest else self._loaded.get(recipe_id, loaded)
            self._loaded.pop(recipe_id, None)
            self._loaded[recipe_id] = loaded
            for old in list(self._loaded)[:-KEPT_JOBS]:
                del self._loaded[old]
        return loaded

    def refresh(self) -> list[Loaded]:
        """Teach what has been published, beside the running cycles. What cannot run here is rolled back."""
        published = self.revisions.published()
        for recipe_id, running in list(self._loaded.items()):
            if (revision := published[recipe_id]) != running.revision:
                try:
                    loaded = self._open(revision)
                except Exception as error:  # whatever a new recipe trips over, the line runs on
                    log.warning("The station cannot run %s, and has rolled it back. %s", revision, error)
                    self.revisions.withdraw(revision, running.revision, str(error))
                    continue
                with self._lock:
                    if self._loaded.get(recipe_id) is running:
                        self._loaded[recipe_id] = loaded
                return_freed_memory()
        return list(self._loaded.values())

    def remarks(self) -> list[str]:
        """What is in the drafts, and does not run."""
        try:
            return [remark for draft in find_recipes(self.drafts).values() if (remark := self.revisions.remark(draft))]
        except InputError as error:
            return [f"The station runs its published recipes. Their drafts have a fault: {error}"]

    def _open(self, revision: Revision) -> Loaded:
        self.revisions.snapshot(revision)
        return Loaded(self._teach(self.revisions.folder(revision)), revision)

    def _follow_folder(self, recipe_id: int) -> Loaded:
        """So that a pick taught or a key edited before a restart is what runs after it."""
        if recipe_id not in (drafts := find_recipes(self.drafts)):
            known = ", ".join(map(str, self.ids()))
            raise CommandError(Cause.UNKNOWN_RECIPE, f"There is no recipe {recipe_id}. The station has: {known}.")
        before = self.revisions.published().get(recipe_id)
        digest, job = freeze(drafts[recipe_id]).digest(), self._teach(drafts[recipe_id])
        stored = self.revisions.store(freeze(drafts[recipe_id]), digest)
        revision = self.revisions.publish(
            stored, STATION, f"As found in {drafts[recipe_id]}.", before.number if before else 0
        )
        self.followed.add(recipe_id)
        return Loaded(job, revision)

    def _teach(self, folder: Path) -> Job:
        files = load_recipe(folder)
        job = Job.prepare(files if self.calibration else in_pixels(files), self.calibration)
        self.check(job.recipe)
        return job

"""Drafts: recipe folders under the data folder, each one engineer's, saved at every change."""

import hashlib
import re
import secrets
import shutil
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Literal, Self

from pydantic import BaseModel, ValidationError

from imaging.errors import InputError
from imaging.files import replacing
from imaging.settings import parse_toml
from recipes.archive import files_in, new_folder
from recipes.folder import RECIPE_FILE
from recipes.snapshot import Snapshot
from station.hmi.editor.document import Table

STATE_FILE = ".draft.json"
MAX_DRAFTS = 100
UNDO_STEPS = 100
UNNAMED_S = 600  # a file may wait this long to be named in the text

_saving = threading.Lock()


class Origin(BaseModel, frozen=True):
    """What the draft was made from. Its files stay in the draft's folder, as no file there is ever changed."""

    recipe_id: int
    revision: int  # 0 for a folder that the station has not run yet
    digest: str
    text: str


class State(BaseModel, frozen=True):
    format: Literal[1] = 1
    owner: str
    origin: Origin | None = None
    past: tuple[str, ...] = ()
    future: tuple[str, ...] = ()


class StaleDraftError(InputError):
    """The same draft was changed in another window."""


@dataclass(frozen=True)
class Draft:
    """As it was at one moment. A change returns the next, and is refused unless this one is the latest."""

    folder: Path
    state: State
    text: str
    saved_s: float = field(default=0.0, compare=False)

    @classmethod
    def open(cls, folder: Path) -> Self:
        try:
            state, file = State.model_validate_json((folder / STATE_FILE).read_bytes()), folder / RECIPE_FILE
            draft = cls(folder, state, file.read_bytes().decode("utf-8-sig"), file.stat().st_mtime)
            _ = draft.table
            return draft
        except FileNotFoundError:
            raise InputError("This draft has been published or discarded.") from None
        except ValueError as error:
            newer = isinstance(error, ValidationError) and error.errors()[0]["loc"] == ("format",)
            problem = "belongs to a newer version of station. Upgrade this one" if newer else "is damaged. Delete it"
            raise InputError(f"The draft in {folder} {problem}.") from None

    @property
    def token(self) -> str:
        return self.folder.name

    @cached_property
    def table(self) -> Table:
        return parse_toml(self.text, RECIPE_FILE)

    @property
    def untouched(self) -> bool:
        return bool(self.state.origin and self.state.origin.text == self.text and not self.state.future)

    def saved(self, text: str) -> Self:
        if text == self.text:
            return self
        return self._become(text, past=(*self.state.past, self.text)[-UNDO_STEPS:], future=())

    def rebased(self, text: str, origin: Origin) -> Self:
        """Undo stops here: a step further back would drop the other's changes, and publishing would not notice."""
        return self._become(text, origin=origin, past=(), future=())

    def undone(self) -> Self:
        past, future = self.state.past, self.state.future
        return self._become(past[-1], past=past[:-1], future=(*future, self.text)) if past else self

    def redone(self) -> Self:
        past, future = self.state.past, self.state.future
        return self._become(future[-1], past=(*past, self.text), future=future[:-1]) if future else self

    def keep_file(self, source: Path, name: str) -> str:
        """Copy a file in under a name that its content decides, so that undo finds the one before it."""
        with source.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()
        stem = re.sub(r"-[0-9a-f]{8}$|[^\w-]", "", Path(name).stem)[:40] or "file"
        kept = self.folder / f"{stem}-{digest[:8]}{re.sub(r'[^.a-z0-9]', '', Path(name).suffix.lower())[:8]}"
        with replacing(kept) as copy:
            shutil.copyfile(source, copy)
        return kept.name

    def require_latest(self) -> None:
        if self.open(self.folder).text != self.text:
            raise StaleDraftError("This draft was changed in another window. Check it, and try again.")

    def discard(self) -> None:
        with _saving:
            (self.folder / STATE_FILE).unlink(missing_ok=True)
        shutil.rmtree(self.folder, ignore_errors=True)

    def _become(self, text: str, **changes: object) -> Self:
        draft = replace(self, state=self.state.model_copy(update=changes), text=text, saved_s=time.time())
        with _saving:
            self.require_latest()
            # The text first: after a power cut between the two, an older origin only asks once more at publishing.
            for name, content in ((RECIPE_FILE, text), (STATE_FILE, draft.state.model_dump_json())):
                with replacing(self.folder / name) as written:
                    written.write_bytes(content.encode())
            draft._drop_unnamed_files()
        return draft

    def _drop_unnamed_files(self) -> None:
        origin = self.state.origin
        texts = "".join((self.text, origin.text if origin else "", *self.state.past, *self.state.future))
        for path in self.folder.glob("*-????????.*"):
            if path.name not in texts and time.time() - path.stat().st_mtime > UNNAMED_S:
                path.unlink()


@dataclass(frozen=True)
class Drafts:
    path: Path

    def all(self) -> list[Draft]:
        """One that cannot be opened hides no other. Its own address says why."""
        drafts = []
        for state in sorted(self.path.glob(f"[!.]*/{STATE_FILE}")):
            with suppress(InputError):
                drafts.append(Draft.open(state.parent))
        return drafts

    def get(self, token: str) -> Draft:
        return Draft.open(self.path / (token if re.fullmatch("[0-9a-f]{12}", token) else "none"))

    def start(self, owner: str, text: str, files: dict[str, Path], origin: Origin | None = None) -> Draft:
        if len(self.all()) >= MAX_DRAFTS:
            raise InputError(f"There are {MAX_DRAFTS} drafts already. Publish or discard some.")
        folder = self.path / secrets.token_hex(6)
        with new_folder(folder) as made:
            for name, path in files.items():
                (made / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(path, made / name)
            (made / RECIPE_FILE).write_bytes(text.encode())
            (made / STATE_FILE).write_text(State(owner=owner, origin=origin).model_dump_json(), encoding="utf-8")
        return Draft.open(folder)


def text_of(snapshot: Snapshot) -> str:
    """A recipe's file may end its lines as TOML itself does not allow."""
    return re.sub(r"\r(?!\n)", "\n", snapshot.text.decode("utf-8-sig"))


def origin_of(snapshot: Snapshot, revision: int) -> Origin:
    text = text_of(snapshot)
    return Origin(recipe_id=snapshot.recipe.id, revision=revision, digest=snapshot.digest(), text=text)


def own_files(draft: Draft) -> dict[str, Path]:
    return {name: path for name, path in files_in(draft.folder).items() if name[0] != "." and name != RECIPE_FILE}

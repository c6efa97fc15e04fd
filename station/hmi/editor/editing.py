"""One engineer at work on one draft: what is chosen, what it is tried on, and how that went."""

import asyncio
import copy
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Literal

from nicegui import background_tasks

from imaging.errors import InputError, StationError
from recipes.schema import MAIN_VIEW, Recipe
from recipes.snapshot import Key
from station.hmi.editor import edits, parts
from station.hmi.editor.document import Table, get, rewritten
from station.hmi.editor.drafts import Draft, Drafts, StaleDraftError
from station.hmi.editor.faults import Fault, check
from station.hmi.editor.samples import Sample
from station.hmi.editor.shelf import Shelf
from station.hmi.editor.trials import Subject, Tried, try_out, warm_up
from station.hmi.hub import Hub
from station.hmi.slow import run_slow
from station.hmi.visit import Visit
from station.hmi.widgets import explain, toast
from station.hmi.words import mark
from station.link.editing import check_devices
from station.records.revisions import Revisions

Source = Literal["reference", "camera", "images", "stored"]
NOT_READY = mark("The draft is not ready. Put right what is listed beside the picture.")


def shelf_of(hub: Hub) -> Shelf:
    wiring = hub.wiring
    return Shelf(Revisions(hub.changes), Drafts(wiring.data_path / "drafts"), wiring.recipes_path)


class Editing:
    """Each part of the page is among the `listeners`, and redraws itself from what is here."""

    def __init__(self, visit: Visit, draft: Draft) -> None:
        self.visit, self.shelf = visit, shelf_of(visit.hub)
        self.listeners: list[Callable[[], None]] = []
        self.selected: Key | None = None
        self.view = MAIN_VIEW
        self.source: Source = "reference"
        self.sample: Sample | None = None
        self.tried: Tried | None = None  # of the draft and the sample as they are now
        self.labels: tuple[str, ...] = ()
        self.refusals = 0  # each makes the fields show the draft's values again
        self._turn = asyncio.Lock()
        self._trial: asyncio.Task[None] | None = None
        self._adopt(draft)

    @property
    def table(self) -> Table:
        return self.draft.table

    @property
    def faults(self) -> list[Fault]:
        return self._faults or (self.tried.faults if self.tried else [])

    @property
    def calibration_path(self) -> Path | None:
        path = self.visit.hub.wiring.calibration_path
        return path if path and path.exists() else None

    @property
    def in_mm(self) -> bool:
        """Whether sizes can be given in millimetres."""
        return bool(self.calibration_path or get(self.table, ("views", MAIN_VIEW, "mm_per_px")))

    @property
    def subject(self) -> Subject:
        path = self.calibration_path
        return Subject(self.draft.folder, self.draft.text, path.read_text("utf-8-sig") if path else None)

    @property
    def trying(self) -> bool:
        return bool(self.recipe and not self.tried and (self.sample or self.source == "reference"))

    def refresh(self) -> None:
        if self.visit.client.is_deleted:
            return
        with self.visit.client:
            for listener in self.listeners:
                listener()
        if self._trial is None or (self._trial.done() and self.trying):
            self._trial = background_tasks.create(self._try(), name="try a draft")

    def select(self, key: Key | None) -> None:
        self.selected = key
        view = parts.drawn_in(self.table, key) if key else None
        if view in parts.view_names(self.table) and key:
            elsewhere = parts.leader(self.table, view) != parts.leader(self.table, self.view)
            self.view = view if elsewhere or key[0] == "views" else self.view
        self.refresh()

    def look_at(self, source: Source, sample: Sample | None = None) -> None:
        if source != self.source or sample is not self.sample:
            self.source, self.sample, self.tried = source, sample, None
        self.refresh()

    async def set(self, key: Key, value: object) -> None:
        await self.change(lambda table: edits.set_value(table, key, value))

    async def change(self, edit: Callable[[Table], Key | None]) -> None:
        """What `edit` returns is chosen."""
        chosen = None

        def saved(draft: Draft) -> Draft:
            nonlocal chosen
            table = copy.deepcopy(draft.table)
            chosen = edit(table)
            return draft if table == draft.table else draft.saved(rewritten(draft.text, table))

        await self._save(saved)
        if chosen:
            self.select(chosen)
        else:
            self.refresh()

    async def become(self, following: Callable[[Draft], Draft]) -> None:
        await self._save(following)
        self.refresh()

    async def settled(self) -> None:
        """A field is saved as it loses the focus, which is just before the press that took it."""
        async with self._turn:
            pass

    async def ready(self) -> tuple[Recipe, Tried]:
        """The draft, taught and tried on its reference."""
        await self.become(lambda draft: draft if (latest := Draft.open(draft.folder)) == draft else latest)
        self.look_at("reference")
        while self.trying and self._trial and not self._trial.done():
            await asyncio.shield(self._trial)
        if self.faults or not (self.recipe and self.tried):
            raise InputError(NOT_READY)
        return self.recipe, self.tried

    async def _save(self, following: Callable[[Draft], Draft]) -> None:
        async with self._turn:
            try:
                self._adopt(await asyncio.to_thread(following, self.draft))
            except StationError as error:
                self.refusals += 1
                if isinstance(error, StaleDraftError):
                    self._adopt(Draft.open(self.draft.folder))
                with self.visit.client:
                    toast(explain(error), bad=True)

    def _adopt(self, draft: Draft) -> None:
        if draft is getattr(self, "draft", None):
            return
        self.draft, self.tried = draft, None
        self.recipe, self._faults = check(draft.table, draft.folder)
        if self.view not in parts.view_names(draft.table):
            self.view = MAIN_VIEW
        if self.selected and (len(self.selected) > 2 or self.selected[0] == "views") and self.selected[-1] != MAIN_VIEW:
            self.selected = None if get(draft.table, self.selected) is None else self.selected

    async def _try(self) -> None:
        """One trial at a time. Changes that are made meanwhile share the next."""
        if not self.trying:
            with suppress(StationError):
                await run_slow(warm_up)
        while self.recipe and self.trying and not self.visit.client.is_deleted:
            draft, source, sample = self.draft, self.source, self.sample
            try:
                await self.visit.hub.call(self.visit.caller, check_devices, self.recipe)
                tried = await run_slow(try_out, self.subject, sample.frames if sample else None)
            except StationError as error:
                tried = Tried(faults=[Fault("", str(error))])
            if draft is self.draft and source == self.source and sample is self.sample:
                self.tried, self.labels = tried, self.labels if tried.faults else tried.labels
                self.refresh()

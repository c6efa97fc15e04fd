"""A field for any key of the schema, made from the key's type, that saves itself and shows the key's faults."""

import typing
from collections.abc import Awaitable, Callable, Iterable, Mapping
from enum import Enum
from types import NoneType, UnionType
from typing import Annotated, Any, Literal

from nicegui import ui
from pydantic.fields import FieldInfo

from imaging.geometry import Box
from imaging.settings import key_text
from recipes.snapshot import Key
from station.hmi.editor import typed
from station.hmi.editor.captions import CHOICES, caption
from station.hmi.editor.document import get
from station.hmi.editor.editing import Editing
from station.hmi.words import retell, t

LONGEST_TEXT = 200
Options = Callable[[], Mapping[str, str]]


def bare(kind: Any) -> Any:
    """A type without its limits, or its `| None`."""
    if typing.get_origin(kind) in (Annotated, UnionType, typing.Union):
        return bare(next(inner for inner in typing.get_args(kind) if inner is not NoneType))
    return kind


class Fields:
    """`sync` leaves a field alone until its value in the draft changes, so it never disturbs someone typing."""

    def __init__(self, editing: Editing) -> None:
        self.editing = editing
        self.syncs: list[Callable[[], None]] = []

    def sync(self) -> None:
        for sync in self.syncs:
            sync()

    def add(self, key: Key, info: FieldInfo, usual: Any = None, options: Options | None = None) -> None:
        """`usual` is what applies while the field is empty, where the schema's default does not say."""
        kind, default = bare(info.annotation), None if info.is_required() else info.get_default()
        usual = default if usual is None else usual
        inner = typing.get_args(kind) if typing.get_origin(kind) is tuple else (int,) * 4 if kind is Box else ()
        many = Ellipsis in inner
        if words := _words(bare(inner[0]) if many else kind):
            options = lambda: {word: t(CHOICES.get(word, word)) for word in words}  # noqa: E731
        if options:
            self.choice(key, options, default, usual, many=many)
        elif kind is bool:
            self.switch(key, bool(default))
        elif many:
            self.text(key, typed.number_list, usual)
        elif inner:
            self.numbers(key, len(inner), usual)
        else:
            self.text(key, str.strip if kind is str else typed.number, usual)

    def text(
        self,
        key: Key,
        parse: Callable[[str], Any],
        usual: Any = None,
        save: Callable[[Any], Awaitable[None]] | None = None,
        value: Callable[[], Any] | None = None,
    ) -> None:
        def commit() -> Awaitable[None]:
            parsed = parse(field.value) if field.value.strip() else None
            return save(parsed) if save else self.editing.set(key, parsed)

        with self._frame(key, wide=False):
            field = _input(caption(key), usual).on("change", commit, args=[])
            self._follow(key, lambda now: field.set_value(typed.shown(now)), value)

    def numbers(self, key: Key, count: int, usual: Any = None) -> None:
        usuals = usual if isinstance(usual, list | tuple) else [None] * count

        async def commit() -> None:
            given = [typed.number(field.value) if field.value.strip() else None for field in fields]
            whole = [usuals[index] if value is None else value for index, value in enumerate(given)]
            if given == [None] * count:
                if key[-2:-1] != ("ignore",):  # a mask goes by its Remove button
                    await self.editing.set(key, None)
            elif None not in whole:  # else the rest is yet to be typed
                await self.editing.set(key, whole)

        def show(now: Any) -> None:
            for field, value in zip(fields, now or [None] * count, strict=False):
                field.set_value(typed.shown(value))

        with self._frame(key, wide=True):
            with ui.row().classes("numbers"):
                fields = [_input(f"{caption(key)} {index + 1}", usuals[index]) for index in range(count)]
            for field in fields:
                field.on("change", commit, args=[])
            self._follow(key, show)

    def switch(self, key: Key, default: bool) -> None:
        with self._frame(key, wide=True, captioned=False):
            field = ui.switch(caption(key))
            field.on("update:model-value", lambda: self.editing.set(key, field.value), args=[])
            self._follow(key, lambda now: field.set_value(default if now is None else now))

    def choice(
        self,
        key: Key,
        options: Options,
        default: Any = None,
        usual: Any = None,
        *,
        many: bool = False,
        save: Callable[[Any], Awaitable[None]] | None = None,
        value: Callable[[], Any] | None = None,
    ) -> None:
        """With a `usual` and no default, it can be left unset."""

        def commit() -> Awaitable[None]:
            chosen = list(field.value) if many and default else field.value or None
            return save(chosen) if save else self.editing.set(key, chosen)

        def show(state: Any) -> None:
            now, offered = state
            now = (default if now is None else now) or ((), "")[not many]
            chosen = [str(word) for word in now] if many else str(now)
            unset = {"": usual} if usual and not default and not many else {}
            strays = {word: word for word in (chosen if many else [chosen]) if word and word not in offered}
            field.set_options({**unset, **offered, **strays}, value=chosen if chosen or unset or many else None)
            field.props.pop("display-value", None)
            if not chosen:
                field.props["display-value"] = t("None") if default else usual

        with self._frame(key, wide=many):
            field = ui.select({}, multiple=many, value=[] if many else None).props("dense")
            field.props["aria-label"] = caption(key)
            field.on("update:model-value", commit, args=[])
            self._follow(key, show, lambda: (value() if value else get(self.editing.table, key), options()))

    def problems(self, mine: Callable[[str], bool]) -> None:
        """The faults whose keys are `mine`."""
        label = ui.label().classes("problem bad")

        def sync() -> None:
            label.text = "\n".join(retell(fault.problem) for fault in self.editing.faults if mine(fault.key))
            label.visible = bool(label.text)

        self.syncs.append(sync)

    def _frame(self, key: Key, *, wide: bool, captioned: bool = True) -> ui.element:
        with ui.element("div").classes("field wide" if wide else "field") as frame:
            frame.props["data-key"] = text = key_text(key)
            if captioned:
                ui.label(caption(key)).classes("caption")
            self.problems(lambda other: other == text or other.startswith(f"{text}["))
        return frame

    def _follow(self, key: Key, show: Callable[[Any], object], value: Callable[[], Any] | None = None) -> None:
        last: Any = ()

        def sync() -> None:
            nonlocal last
            now = value() if value else get(self.editing.table, key)
            if (now, self.editing.refusals) != last:
                last = now, self.editing.refusals
                show(now)

        self.syncs.append(sync)


def named(names: Iterable[str]) -> dict[str, str]:
    return {name: name for name in names}


def _input(label: str, usual: Any) -> ui.input:
    field = ui.input().props(f"dense maxlength={LONGEST_TEXT} autocomplete=off")
    field.props.update({"aria-label": label, "placeholder": typed.shown(usual)})
    return field


def _words(kind: Any) -> list[str]:
    if typing.get_origin(kind) is Literal:
        return list(typing.get_args(kind))
    return [member.value for member in kind] if isinstance(kind, type) and issubclass(kind, Enum) else []

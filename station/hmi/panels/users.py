"""Users, their roles, passwords and tokens. The store checks and audits every change."""

import asyncio
from collections.abc import Callable
from typing import TypeVar

from nicegui import ui

from imaging.errors import InputError
from station.hmi.dialogs import confirm, sheet
from station.hmi.frame import page
from station.hmi.panels.parts import box, facts, listing, pane
from station.hmi.users import MAX_NAME, User, fold, new_password
from station.hmi.visit import Visit
from station.hmi.widgets import button, panel, toast
from station.hmi.words import mark, t
from station.link.roles import Role

T = TypeVar("T")

_RIGHTS = {
    Role.VIEWER: mark("Sees the line, its history and its trends."),
    Role.OPERATOR: mark("Also starts, halts, triggers, changes the recipe, resets faults and reviews rejects."),
    Role.ENGINEER: mark("Also edits recipes, calibrates, controls devices by hand and manages users."),
}


@page("/users", mark("Users"), Role.ENGINEER, icon="group", order=80)
def users(visit: Visit) -> None:
    _UsersPage(visit)


class _UsersPage:
    def __init__(self, visit: Visit) -> None:
        self._me, self._store = visit.who, visit.hub.users
        with box("top-row"):
            ui.label(t("Tap a user to change them.")).classes("muted")
            ui.space()
            button(t("Add a user"), self._add, icon="person_add", primary=True)
        with box("two-panes"):
            with pane("flex-1"):
                columns = {"name": t("Name"), "role": t("Role"), "password": t("Password"), "token": t("API token")}
                self._table = listing(columns, on_tap=self._edit)
            with box("side-pane"), panel(t("Roles")):
                facts((_title(role), t(rights)) for role, rights in _RIGHTS.items())
                ui.label(t("A token lets a program, such as an MES, use the API with that user's role.")).classes(
                    "muted"
                )
        self._list()

    def _list(self) -> None:
        self._table.rows = [
            {
                "id": user.name,
                "name": t("{name} (you)", name=user.name) if fold(user.name) == fold(self._me) else user.name,
                "role": _title(user.role),
                "password": t("Has one") if user.has_password else "-",
                "token": t("Has one") if user.has_token else "-",
            }
            for user in self._store.all()
        ]

    async def _change(self, dialog: ui.dialog, change: Callable[..., T], *arguments: object) -> T:
        outcome = await asyncio.to_thread(change, *arguments, by=self._me)
        self._list()
        dialog.close()
        return outcome

    def _add(self) -> None:
        async def add() -> None:
            typed = (name.value or "").strip()
            secret = None if program.value else password.value or new_password()
            await self._change(dialog, self._store.add, typed, Role(role.value), secret)
            if program.value:
                _reveal_token(typed, await self._change(dialog, self._store.new_token, typed))
            elif secret and not password.value:
                _reveal_password(typed, secret)

        with sheet(t("Add a user")) as dialog:
            name = ui.input(t("Name")).props(f"autofocus autocomplete=off maxlength={2 * MAX_NAME}")
            role = _roles(Role.OPERATOR)
            program = ui.checkbox(t("A program, with a token and no password"))
            password = _password().bind_visibility_from(program, "value", value=False)
            with box("in-line justify-end"):
                button(t("Cancel"), dialog.close)
                button(t("Add"), add, primary=True)

    def _edit(self, name: object) -> None:
        if not (user := self._store.find(str(name))):
            self._list()
            raise InputError(t('There is no user named "{name}".', name=name))
        store, mine = self._store, fold(user.name) == fold(self._me)

        async def set_role() -> None:
            await self._change(dialog, store.set_role, user.name, Role(role.value))
            toast(t("The role is changed."))

        async def set_password() -> None:
            secret = password.value or new_password()
            await self._change(dialog, store.set_password, user.name, secret)
            if password.value:
                toast(t("The password is changed."))
            else:
                _reveal_password(user.name, secret)

        async def new_token() -> None:
            if not user.has_token or await confirm(t("The old token stops working at once."), t("Replace it")):
                _reveal_token(user.name, await self._change(dialog, store.new_token, user.name))

        with sheet(user.name) as dialog:
            with box("in-line"):
                role = _roles(user.role).classes("wide")
                button(t("Set the role"), set_role)
            if not mine:  # one's own session would end before a new password could be read
                with box("in-line"):
                    password = _password()
                    button(t("Reset the password"), set_password)
            with box("in-line"):
                button(t("New token"), new_token, icon="key").classes("wide")
                revoke = button(t("Revoke the token"), lambda: self._change(dialog, store.revoke_token, user.name))
                revoke.classes("wide").set_enabled(user.has_token)
            ui.separator()
            with box("in-line justify-between"):
                button(t("Remove the user"), lambda: self._remove(dialog, user), icon="delete")
                button(t("Close"), dialog.close)

    async def _remove(self, dialog: ui.dialog, user: User) -> None:
        if await confirm(t("Remove {name}? Their entries stay in the audit trail.", name=user.name), t("Remove")):
            await self._change(dialog, self._store.remove, user.name)


def _title(role: Role) -> str:
    return t(role.word).capitalize()


def _roles(chosen: Role) -> ui.toggle:
    return ui.toggle({int(role): _title(role) for role in Role}, value=int(chosen)).props("spread")


def _password() -> ui.input:
    field = ui.input(t("Password"), placeholder=t("Leave empty to have one made"), password=True)
    return field.props("stack-label autocomplete=new-password")


def _reveal_password(name: str, password: str) -> None:
    _reveal(t("The password of {name}", name=name), password)


def _reveal_token(name: str, token: str) -> None:
    _reveal(t("The token of {name}", name=name), token)


def _reveal(title: str, secret: str) -> None:
    with sheet(title) as dialog:
        ui.label(secret).classes("secret")
        ui.label(t("Note it now. It is shown only once."))
        button(t("Done"), dialog.close, primary=True).classes("self-end")
    dialog.props("persistent")

"""The bar on top of every page: the station's state, the language and the user."""

import asyncio

from nicegui import ui

from imaging.errors import InputError
from station.hmi.dialogs import sheet
from station.hmi.reasons import name_of
from station.hmi.visit import Visit
from station.hmi.widgets import button
from station.hmi.words import LANGUAGES, t
from station.link.client import Json

STATE_ICONS = {
    "starting": "hourglass_empty",
    "ready": "play_arrow",
    "busy": "play_arrow",
    "halted": "pause",
    "error": "report",
}


def header(visit: Visit, title: str) -> None:
    with ui.element("header").classes("bar"):
        ui.label("station").classes("brand")
        ui.label(title).classes("title")
        with ui.link(target="/").classes("state-chip live") as chip:
            icon, state = ui.icon("hourglass_empty"), ui.label()
        if visit.hub.status.get("simulated"):
            ui.label(t("Simulated")).classes("simulated")
        ui.space()
        for code, name in LANGUAGES.items():
            if code != visit.language:
                _link_back(name, "translate", f"/language/{code}")
        if visit.who:
            _user_menu(visit)
        else:
            _link_back(t("Sign in"), "login", "/sign-in")
    with ui.element("div").classes("lost-banner").props("role=alert"):
        ui.icon("link_off")
        ui.label(t("Connection lost. This screen is not live.")).classes("lost-hmi")
        ui.label(t("The controller does not answer. This screen is not live.")).classes("lost-controller")

    def show(status: Json) -> None:
        word, alarm = status.get("state", "starting"), status.get("alarm")
        icon.name = STATE_ICONS[word]
        manual = status.get("manual") and t("Manual control: {name}", name=status["manual"])
        state.text = f"{name_of(word)}: {name_of(alarm['reason'])}" if alarm else manual or name_of(word)
        chip.props["data-state"] = word

    visit.on_status(show)


def _link_back(text: str, icon: str, path: str) -> None:
    """To a page that comes back to this one."""
    ui.button(text, icon=icon, color=None).classes("plain").on("click", js_handler=f"() => station.detour('{path}')")


def _user_menu(visit: Visit) -> None:
    role = visit.opened_by.role
    with ui.button(visit.who, icon="person", color=None).classes("plain user"), ui.menu():
        ui.item(t(role.word) if role else "").classes("muted")
        ui.menu_item(t("Change password"), lambda: _change_password(visit))
        ui.menu_item(t("Sign out")).on("click", js_handler="() => station.signOut()")


def _change_password(visit: Visit) -> None:
    async def change() -> None:
        if new.value != again.value:
            raise InputError(t("The two new passwords differ."))
        sessions, users = visit.hub.sessions, visit.hub.users
        proof = await asyncio.to_thread(sessions.sign_in, visit.who, old.value or "", visit.client.ip)
        sessions.sign_out(proof.session)
        await asyncio.to_thread(users.set_password, visit.who, new.value or "", by=visit.who)

    with sheet(t("Change password"), "w-96") as dialog:
        ui.label(t("You will be signed out, to sign in with the new one.")).classes("muted")
        old, new, again = (
            ui.input(label, password=True).classes("w-full")
            for label in (t("Current password"), t("New password"), t("New password again"))
        )
        with ui.row().classes("w-full justify-end"):
            button(t("Cancel"), dialog.close)
            button(t("Change password"), change, primary=True)

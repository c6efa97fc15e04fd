"""The operator's buttons."""

from nicegui import ui

from station.control.codes import Command
from station.hmi.dialogs import answer, confirm, sheet
from station.hmi.visit import Visit
from station.hmi.widgets import button
from station.hmi.words import t
from station.link import operating
from station.link.roles import Role


class Controls:
    def __init__(self, visit: Visit) -> None:
        self._visit = visit
        with ui.element("div").classes("controls"):
            self._start = self._button(t("Start"), "play_arrow", Command.START)
            self._halt = self._button(t("Halt"), "pause", Command.HALT)
            self._trigger = self._button(t("Trigger"), "photo_camera", Command.RUN)
            self._reset = self._button(t("Reset"), "restart_alt", Command.RESET)
            self._home = button(t("Home"), self._confirm_home, icon="home", role=Role.OPERATOR)
            self._home.visible = visit.hub.wiring.stage is not None
            self._recipe = button(t("Recipe"), self._choose_recipe, icon="swap_horiz", role=Role.OPERATOR)
            for control in (self._trigger, self._home, self._recipe):
                control.classes("live")
            if not visit.may(Role.OPERATOR):
                sign_in = button(t("Sign in to operate"), icon="login", primary=True).classes("wide")
                sign_in.on("click", js_handler="() => station.detour('/sign-in')")

    def show(self, state: str) -> None:
        """Halt is never greyed for an operator, whatever the state seems to be, nor while the controller is silent."""
        may = self._visit.may(Role.OPERATOR)
        self._start.enabled = may and state == "halted"
        self._trigger.enabled = may and state in ("ready", "busy")
        self._reset.enabled = may and state == "error"
        self._home.enabled = may and state in ("ready", "halted")
        for control in (self._start, self._reset):
            control.classes(replace="live next" if control.enabled else "live")

    def _button(self, text: str, icon: str, command: Command) -> ui.button:
        return button(text, lambda: self._visit.request(command), icon=icon, role=Role.OPERATOR)

    async def _confirm_home(self) -> None:
        if await confirm(t("The stage will turn. Is everyone clear of it?"), t("Home")):
            await self._visit.request(Command.HOME)

    async def _choose_recipe(self) -> None:
        names, active = await self._visit.call(operating.recipe_names), self._visit.hub.status["recipe_id"]
        with sheet(t("Change recipe"), "recipes") as dialog:
            with ui.list().props("separator"):
                for recipe_id, name in names.items():
                    with ui.item(on_click=lambda chosen=recipe_id: dialog.submit(chosen)):
                        ui.label(str(recipe_id)).classes("number")
                        ui.label(name).classes("grow")
                        if recipe_id == active:
                            ui.label(t("In use")).classes("muted")
            button(t("Cancel"), dialog.close).classes("self-end")
        if chosen := await answer(dialog):
            self._recipe.props("loading")
            try:
                await self._visit.request(Command.SELECT, chosen)
            finally:
                if not self._recipe.is_deleted:
                    self._recipe.props(remove="loading")

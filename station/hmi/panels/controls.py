"""The hand controls for lights and the stage."""

from functools import partial
from typing import TYPE_CHECKING

from nicegui import ui

from station.hmi.panels.hold import Hold
from station.hmi.panels.live import Live
from station.hmi.panels.parts import box, given, number
from station.hmi.widgets import button, panel
from station.hmi.words import t
from station.link import manual

if TYPE_CHECKING:
    from station.control.manual import ManualState

JOGS_DEG = (-10, -1, -0.1, 0.1, 1, 10)


def lights(hold: Hold, live: Live) -> None:
    async def set_level(name: str, slider: ui.slider) -> None:
        level = (slider.value or 0) / 100
        live.base = live.base.model_copy(update={"lights": live.base.lights | {name: level}})
        await hold.do(manual.set_light, name, level)

    sliders = []
    with panel(t("Lights")):
        for name, light in hold.visit.hub.wiring.lights.items():
            with box("in-line h-12 !gap-4"):
                ui.label(name).classes("w-20 truncate")
                slider = ui.slider(min=0, max=100, value=round(100 * light.level)).classes("wide")
                slider.props("thumb-size=32px track-size=8px").props["aria-label"] = name
                slider.on("change", partial(set_level, name, slider), args=[])
                ui.label().classes("w-12 text-right").bind_text_from(slider, "value", "{}%".format)
            sliders.append(slider)

    def enable() -> None:
        for slider in sliders:
            slider.enabled = hold.token is not None

    enable()
    hold.on_change.append(enable)


def stage(hold: Hold, travel_deg: tuple[float, float]) -> None:
    with panel():
        with box("in-line"):
            ui.label(t("Stage")).classes("heading")
            motion = ui.label().classes("muted wide")
            position = ui.label().classes("reading live")
        with box("in-line !gap-1"):
            movers = [
                button(f"{step:+g}°", partial(hold.do, manual.move, step, True)).classes("wide !px-0")
                for step in JOGS_DEG
            ]
        with box("in-line"):
            angle = number(t("Angle, {low}° to {high}°", low=f"{travel_deg[0]:g}", high=f"{travel_deg[1]:g}"))
            movers.append(button(t("Go"), lambda: hold.do(manual.move, given(angle), False)))
        with box("in-line"):
            movers.append(button(t("Home the stage"), lambda: hold.do(manual.home), icon="home").classes("wide"))
            stop = button(t("Stop the stage"), lambda: hold.do(manual.stop), icon="stop").classes("wide")

    def show(state: "ManualState | None" = None) -> None:
        stop.enabled = held = hold.token is not None
        moving = bool(held and state and state.moving)
        for mover in movers:
            mover.enabled = held and not moving
        motion.text = t("Moving…") if moving else ""
        known = held and state and state.stage_deg is not None and not moving
        position.text = f"{state.stage_deg:.2f}°" if known and state else "-"

    show()
    hold.on_change.append(show)
    hold.on_state.append(show)

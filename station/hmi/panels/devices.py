"""The Devices page: the live view with its hand controls, each device's state, and the PLC's registers."""

from nicegui import ui

from drivers.wiring import STAGE_NAME
from recipes.schema import View
from station.hmi.frame import page
from station.hmi.panels import controls
from station.hmi.panels.hold import Hold
from station.hmi.panels.live import Live
from station.hmi.panels.meter import Meter
from station.hmi.panels.parts import Row, box, listing, pane
from station.hmi.panels.registers import registers
from station.hmi.visit import Visit
from station.hmi.widgets import panel
from station.hmi.words import mark, retell, t
from station.link import manual
from station.link.roles import Role

_KINDS = {"camera": mark("Camera"), "light": mark("Light"), "stage": mark("Stage"), "robot": mark("Robot")}


@page("/devices", mark("Devices"), Role.ENGINEER, icon="videocam", order=60)
def devices(visit: Visit, tab: str = "live") -> None:
    names = {"live": t("Live view"), "state": t("Device state"), "plc": t("PLC registers")}
    with box("top-row"):
        with ui.tabs() as tabs:
            for name, label in names.items():
                ui.tab(name, label)
        tabs.value = tab if tab in names else "live"
        ui.space()
        hold = Hold(visit, "devices")
    panes = {name: box("two-panes").bind_visibility_from(tabs, "value", value=name) for name in names}
    with panes["live"]:
        _by_hand(hold).wanted = lambda: tabs.value == "live"
    with panes["state"]:
        _states(hold)
    with panes["plc"]:
        registers(visit, lambda: tabs.value == "plc")


def _by_hand(hold: Hold) -> Live:
    wiring = hold.visit.hub.wiring
    with box("main-pane"):
        live = Live(hold, View(), on_edit=lambda shape: meter.move(shape))
        meter = Meter()
    live.study = meter.study
    live.on_rest.append(meter.clear)
    with box("side-pane"):
        with panel(t("Camera")):
            live.fields()
        if wiring.lights:
            controls.lights(hold, live)
        if wiring.stage:
            controls.stage(hold, wiring.stage.travel_deg)
    return live


def _states(hold: Hold) -> None:
    visit, wiring, said = hold.visit, hold.visit.hub.wiring, dict[str, str]()
    columns = {"kind": t("Device"), "name": t("Name"), "driver": t("Driver"), "place": t("Connection")}
    with pane("flex-1"):
        table = listing(columns | {"state": t("State"), "said": t("Details")}).classes("live")
        ui.label(t("Under manual control, a device that can describe itself is asked to.")).classes("muted")

    def row(key: str, kind: str, name: str, driver: str, place: object) -> Row:
        alarm = visit.hub.status.get("alarm") or {"reason": ""}
        at_fault = alarm["reason"].startswith(f"{kind}_") and (kind == "robot" or f'"{name}"' in alarm["message"])
        state = f"⚠ {t('Fault')}" if at_fault else t("Answers") if key in said else t("No fault reported")
        return {
            "id": key,
            "kind": t(_KINDS[kind]),
            "name": name,
            "driver": driver,
            "place": t("Simulated") if driver == "sim" else str(place or "-"),
            "state": state,
            "said": retell(alarm["message"]) if at_fault else said.get(key, "-"),
            "tone": "bad" * at_fault,
        }

    def show(_: object = None) -> None:
        rows = []
        for key, device in wiring.tables.items():
            kind, _, name = key.partition("s.")
            place = next(filter(None, (getattr(device, field, None) for field in ("place", "serial", "path"))), None)
            rows.append(row(key, kind, name or STAGE_NAME, device.driver, place))
        if robot := wiring.robot:
            rows.append(row("robot", "robot", "robot", robot.profile, f"{robot.host}:{robot.port}"))
        table.rows = rows

    async def ask() -> None:
        said.update(await hold.do(manual.describe))
        show()

    visit.on_status(show)
    hold.on_taken.append(ask)
    hold.on_change += [said.clear, show]

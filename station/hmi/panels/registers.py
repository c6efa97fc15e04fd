"""The Modbus registers by name, and the recent handshake. Nothing here can write."""

from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING

from nicegui import ui

from imaging.errors import StationError
from station.hmi.panels.parts import Row, listing, pane
from station.hmi.reasons import name_of
from station.hmi.visit import Visit
from station.hmi.words import mark, t
from station.link import manual
from station.records.times import to_text

if TYPE_CHECKING:
    from station.plc.monitor import Exchange, Register

REFRESH_S = 0.5
NAMES = {
    "request_id": mark("Request id"),
    "command": mark("Command"),
    "recipe": mark("Recipe id"),
    "acknowledge": mark("Acknowledge"),
    "plc_heartbeat": mark("PLC heartbeat"),
    "serial": mark("Part serial"),
    "robot_pose": mark("Robot's pose"),
    "robot_pose_given": mark("Pose is given"),
    "heartbeat": mark("Heartbeat"),
    "state": mark("State"),
    "active_recipe": mark("Active recipe"),
    "revision": mark("Revision"),
    "accepted": mark("Last accepted"),
    "alarm": mark("Alarm"),
    "flags": mark("Flags"),
    "refused": mark("Last refused"),
    "next_pose": mark("Next pose"),
    "poses_left": mark("Poses left"),
    "calibration_error": mark("Fit error, µm"),
    "result_id": mark("Result id"),
    "verdict": mark("Verdict"),
    "reason": mark("Reason"),
    "pose_source": mark("Pose source"),
    "pose_int": mark("Pose, int32"),
    "score": mark("Score x 10000"),
    "defects": mark("Defect count"),
    "cycle_ms": mark("Cycle, ms"),
    "pose_float": mark("Pose, float32"),
}
# The rest are states, verdicts and reasons, which every page names alike.
WORDS = {
    "run": mark("Run a cycle"),
    "select": mark("Select a recipe"),
    "reset": mark("Reset the fault"),
    "halt": mark("Halt"),
    "start": mark("Start"),
    "home": mark("Home the stage"),
    "calibration_begin": mark("Begin calibration"),
    "calibration_point": mark("Calibration point"),
    "calibration_finish": mark("Finish calibration"),
    "simulated": mark("Simulated"),
    "exposures_done": mark("Exposures done"),
}
_EVENTS = {
    "requested": mark("PLC asks"),
    "refused": mark("Station refuses"),
    "answered": mark("Station answers"),
    "acknowledged": mark("PLC acknowledges"),
}


def registers(visit: Visit, wanted: Callable[[], bool]) -> None:
    columns = {"id": t("Register"), "name": t("Name"), "value": t("Value")}

    def block(title: str) -> ui.table:
        ui.label(title).classes("heading px-2")
        return listing(columns).classes("tight terse live !flex-none").props("dense")

    with pane("w-[390px] overflow-y-auto !px-2"):
        asked, answered = block(t("The PLC writes")), block(t("The result block"))
    with pane("w-[350px] overflow-y-auto !px-2"):
        status = block(t("The station writes"))
    with pane("flex-1 !px-2"):
        ui.label(t("Recent handshake")).classes("heading px-2")
        steps = {"time": t("Time"), "request": t("Id"), "what": t("Event")}
        log = listing(steps, t("No PLC has asked anything yet.")).classes("tight terse live").props("dense")

    async def refresh() -> None:
        if wanted():
            with suppress(StationError):  # the frame shows a lost controller
                snapshot = await visit.hub.call(visit.caller, manual.registers)
                for table, addresses in ((asked, range(100)), (status, range(100, 120)), (answered, range(120, 200))):
                    table.rows = [_register(each) for each in snapshot.registers if each.address in addresses]
                log.rows = [_exchange(each) for each in snapshot.exchanges]

    ui.timer(REFRESH_S, refresh)


def _register(register: "Register") -> Row:
    address, size, name, value, words = register
    return {
        "id": f"{address}-{address + size - 1}" if size > 1 else str(address),
        "name": t(NAMES.get(name, name)),
        "value": f"{value} ({_meaning(words)})" if words else value,
        "tone": "bad" if name == "alarm" and words else "",
    }


def _exchange(exchange: "Exchange") -> Row:
    detail = ", ".join(filter(None, (_meaning(exchange.words), exchange.detail)))
    return {
        "id": f"{exchange.time_us} {exchange.event}",
        "time": to_text(exchange.time_us)[11:23],
        "request": exchange.request_id,
        "what": t(_EVENTS[exchange.event]) + (f": {detail}" if detail else ""),
        "tone": "warn" if exchange.event == "refused" or "error" in exchange.words else "",
    }


def _meaning(words: tuple[str, ...]) -> str:
    return ", ".join(t(WORDS[word]) if word in WORDS else name_of(word) for word in words)

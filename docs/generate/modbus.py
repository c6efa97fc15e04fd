"""The registers, and every number that stands in one."""

from collections.abc import Iterable, Iterator
from itertools import pairwise

from docs.generate.text import meaning_of, table
from drivers.protocols import Fault
from station.control.codes import Cause, Command, DeviceFault, State, StationFault, raises_alarm
from station.control.messages import Alarm
from station.control.mode import Mode
from station.hmi.reasons import advice_for, name_of
from station.pipeline.result import Code, PoseSource, Reason, Verdict
from station.plc.monitor import name_registers
from station.plc.registers import PLC_BLOCK, STATION_BLOCK, Reg

LISTED = {
    Reg.COMMAND: "#commands",
    Reg.STATE: "#states",
    Reg.VERDICT: "#verdicts",
    Reg.POSE_SOURCE: "#pose-sources",
    Reg.ALARM: "codes.md",
    Reg.REASON: "codes.md",
}
# Each group of codes runs from its first to the next group's.
GROUPS: dict[Code, tuple[str, str]] = {
    Reason.ABSENT: ("Not located", "Verdict 3, but 4 for a part that moves within an inspection's bracket."),
    Reason.CAMERA_MOVED: ("Errors in a cycle", "Verdict 4."),
    Reason.DEFECT: ("Rejects", "Verdict 2."),
    Cause.UNKNOWN_COMMAND: ("Commands that fail", "Verdict 4. The station carries on."),
    StationFault.WORKER_HUNG: ("The station's own alarms", "Verdict 4."),
}


def registers_page() -> Iterator[str]:
    yield "# Modbus registers"
    yield (
        "All are holding registers, with zero-based addresses. A 32-bit value has its high word first, unless\n"
        "[`word_order`](wiring.md#plc) says otherwise. [The PLC's page](../plc.md#the-handshake) has the handshake."
    )
    yield (
        f"Spare registers in {_span(PLC_BLOCK)} and {_span(STATION_BLOCK)} read 0. Any other address, and any write to "
        f"{_span(STATION_BLOCK)}, gets exception 2."
    )
    for heading, block in (("The PLC writes", PLC_BLOCK), ("The station writes", STATION_BLOCK)):
        yield f"## {heading}"
        yield table(("Address", "Name", "Meaning"), _registers(block))
    yield "## Commands"
    alarm = Alarm(StationFault.INTERNAL_ERROR, "")
    rows = ((*_row(each), _taken(each, Mode(halted=True)), _taken(each, Mode(alarm=alarm))) for each in Command)
    yield table(("Number", "Name", "Does", "When halted", "In alarm"), rows)
    for heading, codes in (("States", State), ("Verdicts", Verdict), ("Pose sources", PoseSource)):
        yield f"## {heading}"
        yield table(("Number", "Name", "Meaning"), map(_row, codes))


def codes_page() -> Iterator[str]:
    yield "# Reason and alarm codes"
    yield (
        "A result gives its reason by name, and register 122 by number. An [alarm](../plc.md#reasons-and-alarms) also\n"
        "stops the station until it is reset, and stands in register 105. The last column is what the operator reads."
    )
    reasons: list[Code] = [*Reason, *Cause, *StationFault]
    for (first, end), (heading, verdict) in zip(pairwise([*GROUPS, min(DeviceFault)]), GROUPS.values(), strict=True):
        yield f"## {heading}"
        yield verdict
        rows = (
            (*_row(code), "yes" if raises_alarm(code) else "", _on_screen(code))
            for code in reasons
            if first <= code < end
        )
        yield table(("Code", "Name", "Meaning", "Alarm", "On the screen"), rows)
    yield "## Device alarms"
    yield "Verdict 4. Each is named for its device and its fault, as in `light_silent`."
    kinds = list(dict.fromkeys(code.word.partition("_")[0] for code in DeviceFault))
    faults = (
        (f"`{fault}`", *(int(DeviceFault[f"{kind}_{fault}".upper()]) for kind in kinds), meaning_of(fault))
        for fault in Fault
    )
    yield table(("Fault", *(f"`{kind}`" for kind in kinds), "Meaning"), faults)


def _registers(block: range) -> Iterable[tuple[str, str, str]]:
    for each in name_registers(dict.fromkeys([*PLC_BLOCK, *STATION_BLOCK], 0), "high_first"):
        if (register := Reg(each.address)) in block:
            name = f"[`{each.name}`]({LISTED[register]})" if register in LISTED else f"`{each.name}`"
            yield _span(range(register, register + each.size)), name, meaning_of(register)


def _span(addresses: range) -> str:
    return f"{addresses[0]}-{addresses[-1]}" if len(addresses) > 1 else str(addresses[0])


def _row(code: Code) -> tuple[int, str, str]:
    return int(code), f"`{code.word}`", meaning_of(code)


def _taken(command: Command, mode: Mode) -> str:
    answer = mode.answer_at_once(command)
    return f"`{answer.reason.word}`" if answer and answer.reason else "runs"


def _on_screen(code: Code) -> str:
    return f"{name_of(code.word)}. {advice_for(code.word)}"

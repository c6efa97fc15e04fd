"""How pages write verdicts, times and figures."""

from datetime import datetime

from nicegui import ui

from station.hmi.reasons import name_of
from station.hmi.words import t
from station.link.client import Json
from station.records.reviews import Decision

NOTHING = "—"
REJECTS = ("fail", "not_located", "error")
_UNITS = {"mm2": " mm²", "px2": " px²", "deg": "°", "": ""}
VERDICT_ICONS = {"pass": "check", "fail": "close", "not_located": "question_mark", "error": "report"}


def clock(time_us: int, *, date: bool = False) -> str:
    """Local time. Any day but today has its date."""
    moment = datetime.fromtimestamp(time_us / 1e6)
    return f"{moment:%Y-%m-%d %H:%M:%S}" if date or moment.date() != datetime.now().date() else f"{moment:%H:%M:%S}"


def age(seconds: float) -> str:
    if seconds < 120:
        return t("{count} s ago", count=int(seconds))
    if seconds < 7200:
        return t("{count} min ago", count=int(seconds // 60))
    return t("{count} h ago", count=int(seconds // 3600))


def figure(value: float | None, form: str, unit: str = "") -> str:
    return NOTHING if value is None else f"{value:{form}} {unit}".strip()


def gauge_reading(gauge: Json) -> str:
    value, unit = gauge["value"], gauge["unit"]
    return NOTHING if value is None else f"{value:.3f}{_UNITS.get(unit, f' {unit}')}"


def percent(share: float | None) -> str:
    """Rounded down, so that it says 100% only if nothing was rejected."""
    return NOTHING if share is None else f"{int(share * 1000 + 1e-9) / 10:.1f}%"


def cause(result: Json) -> str:
    """What is wrong with a part, or how it was found."""
    names = [defect["label"] for defect in result.get("defects", ()) if defect["rejects"]]
    names += [gauge["name"] for gauge in result.get("gauges", ()) if not gauge["passed"]]
    names += [result["failed_level"]] if result["failed_level"] else []
    words = name_of(result["reason"] or result["pose_source"])
    return f"{words}: {', '.join(dict.fromkeys(names))}" if names and result["reason"] else words


def decision_name(decision: Decision) -> str:
    return t("Confirmed") if decision is Decision.CONFIRMED else t("Overruled")


def verdict_badge(verdict: str) -> ui.element:
    with ui.element("div").classes("badge").props(f"data-verdict={verdict}") as badge:
        ui.icon(VERDICT_ICONS[verdict])
        ui.label(name_of(verdict))
    return badge

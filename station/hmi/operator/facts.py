"""A stored cycle's figures: what was found in the part, and all else that is on record."""

from collections.abc import Iterator

from nicegui import ui

from station.hmi.reasons import name_of
from station.hmi.widgets import panel
from station.hmi.wording import NOTHING, figure, gauge_reading
from station.hmi.words import t
from station.link.client import Json
from station.records.record import Record

MAX_DEFECTS = 50


def findings(record: Record) -> None:
    result = record.decided
    if defects := sorted(result.get("defects", ()), key=lambda defect: not defect["rejects"]):
        with panel(t("Defects ({count})", count=len(defects))):
            for defect in defects[:MAX_DEFECTS]:
                size = figure(defect["size_mm"], ".2f", "mm") if defect["size_mm"] else f"{defect['size_px']:.0f} px"
                views = ", ".join(dict.fromkeys(seen["view"] for seen in defect["seen"])) or defect["view"]
                detail = t("Score {score:.2f}, seen in {views}", score=defect["score"], views=views)
                _finding(defect["label"], size, detail, bad=defect["rejects"])
    if gauges := result.get("gauges"):
        with panel(t("Gauges")):
            for gauge in gauges:
                _finding(gauge["name"], gauge_reading(gauge), _limits(gauge), bad=not gauge["passed"])
    if result["levels"]:
        with panel(t("Levels")):
            for level in result["levels"]:
                detail = name_of("found") if level["found"] else t("Refused")
                _finding(level["name"], figure(level["score"], ".3f"), detail, bad=not level["found"])


def _limits(gauge: Json) -> str:
    return " · ".join(f"{sign} {gauge[end]:g}" for end, sign in (("min", "≥"), ("max", "≤")) if gauge[end] is not None)


def _finding(name: str, value: str, detail: str, *, bad: bool) -> None:
    with ui.element("div").classes("finding bad" if bad else "finding"):
        ui.icon("close" if bad else "check")
        ui.label(name)
        ui.label(value)
        ui.label(detail).classes("muted")


async def facts(record: Record) -> None:
    with ui.element("div").classes("record-facts"):
        for title, text in _facts(record):
            ui.label(title).classes("muted")
            ui.label(text)


def _facts(record: Record) -> Iterator[tuple[str, str]]:
    result = record.decided
    yield t("Recipe"), t("Recipe {id}, revision {number}", id=record.recipe_id, number=record.revision)
    asked = t("PLC request {id}", id=record.request_id) if record.request_id else t("The web interface")
    yield t("Triggered by"), asked
    if result["x_px"] is not None:
        yield t("Pick point"), "{x_px:.2f}, {y_px:.2f} px, {angle_deg:.3f}°".format(**result)
        yield t("Found by"), name_of(result["pose_source"])
    if result["x_mm"] is not None:
        yield t("Robot"), "{x_mm:.3f}, {y_mm:.3f} mm, {rz_deg:.3f}°".format(**result)
    for step in result["steps"]:
        word, _, exposure = step["step"].partition(" ")
        tried = f"{name_of(word)} {exposure}".strip()
        yield t("Recovery"), f"{step['level']}: {tried} → {name_of(step['outcome'])}, {step['ms']:.1f} ms"
    for view in result.get("views", ()):
        brightness, clipped = (figure(view[key], ".0%") for key in ("brightness", "clipped"))
        quality = t("brightness {brightness}, clipped {clipped}", brightness=brightness, clipped=clipped)
        yield t("View"), f"{view['name']}: {quality}"
    yield t("Processing"), figure(result["ms"], ".1f", "ms")
    yield t("Cycle time"), figure(record.cycle_ms, ".1f", "ms")
    if setup := record.setup:
        yield t("Calibration"), (setup.to_json()["calibration"] or NOTHING)[:12]
        for kind, model in setup.models.items():
            yield t("Model"), f"{kind}: {model['sha256'][:12]}, {model['provider']}"
        yield t("Software"), ", ".join(f"{name} {version}" for name, version in setup.software.items())
        if setup.simulated:
            yield t("Devices"), t("Simulated")

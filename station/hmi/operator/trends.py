"""Trends: yield, reasons, scores, recoveries and cycle time."""

import asyncio
from collections import Counter
from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from nicegui import ui

from station.hmi.frame import page
from station.hmi.reasons import name_of
from station.hmi.visit import Visit
from station.hmi.widgets import panel
from station.hmi.wording import percent
from station.hmi.words import mark, t
from station.link.client import Json
from station.link.roles import Role
from station.records.revisions import Revisions
from station.records.trends import Step, total, trend

REFRESH_S = 15.0
MOST_REASONS = 6
INK, GREY, GRID = "#2f4254", "#79828c", "#d5d9dd"
_SHADES = {"robust": "#b4bbc3", "restored": "#8590a0", "reexposed": "#566678", "fused": "#1b2128"}


class Period(NamedTuple):
    title: str
    step: timedelta
    steps: int
    label: str


PERIODS = {
    "1h": Period(mark("1 hour"), timedelta(minutes=1), 60, "%H:%M"),
    "8h": Period(mark("8 hours"), timedelta(minutes=10), 48, "%H:%M"),
    "24h": Period(mark("24 hours"), timedelta(minutes=30), 48, "%H:%M"),
    "7d": Period(mark("7 days"), timedelta(hours=4), 42, "%m-%d %H:%M"),
    "30d": Period(mark("30 days"), timedelta(days=1), 30, "%m-%d"),
    "1y": Period(mark("1 year"), timedelta(days=7), 53, "%m-%d"),
}


def edges_us(period: Period, now: datetime) -> list[int]:
    """Steps begin at round local times, and the last holds the present."""
    last = now - (now - datetime(2001, 1, 1)) % period.step  # a Monday's midnight
    return sorted({round((last + n * period.step).timestamp() * 1e6) for n in range(1 - period.steps, 2)})


@page("/trends", mark("Trends"), Role.VIEWER, icon="show_chart", order=30)
async def trends(visit: Visit) -> None:
    published = Revisions(visit.hub.records.changes).published()
    names = {number: f"{number} {revision.name}" for number, revision in published.items()}
    active = visit.hub.status.get("recipe_id")
    with ui.row().classes("items-center no-wrap"):
        recipe = ui.select(names, label=t("Recipe"), value=active if active in names else min(names)).classes("w-56")
        span = ui.toggle({key: t(period.title) for key, period in PERIODS.items()}, value="1h")
        ui.space()
        summary = ui.label().classes("heading summary")
    with ui.element("div").classes("charts live"):
        titles = t("Yield, %"), t("Reasons for rejects"), t("Match score"), t("Recoveries"), t("Cycle time, ms")
        charts = []
        for title in titles:
            with panel(title):
                charts.append(ui.echart({}))

    async def refresh() -> None:
        asked, period = (recipe.value, span.value), PERIODS[span.value]
        steps = await asyncio.to_thread(trend, visit.hub.records, recipe.value, edges_us(period, datetime.now()))
        if asked == (recipe.value, span.value):
            verdicts = total(steps, "verdicts")
            share = verdicts["pass"] / verdicts.total() if verdicts else None
            summary.text = t("{count:,} parts, yield {share}", count=verdicts.total(), share=percent(share))
            for chart, options in zip(charts, _charts(steps, period), strict=True):
                chart.options.update(options)

    recipe.on_value_change(refresh)
    span.on_value_change(refresh)
    await refresh()
    ui.timer(REFRESH_S, refresh, immediate=False)


def _charts(steps: Sequence[Step], period: Period) -> list[Json]:
    times = [datetime.fromtimestamp(step.start_us / 1e6).strftime(period.label) for step in steps]
    yields = [step.counts["yield"] and 100 * step.counts["yield"] for step in steps]
    scores, ms = [step.score for step in steps], [step.cycle_ms for step in steps]
    recoveries = [
        {
            "type": "bar",
            "stack": "all",
            "name": name_of(source),
            "color": shade,
            "data": [step.counts["pose_sources"].get(source, 0) for step in steps],
        }
        for source, shade in _SHADES.items()
    ]
    return [
        _over_time(times, [_line(t("Yield"), yields, 1)], legend=False, scale=True, max=100),
        _ranking(total(steps, "reasons")),
        _over_time(times, _pair(t("Median"), t("Lowest 5%"), scores, 4), scale=True, max=1),
        _over_time(times, recoveries, minInterval=1),
        _over_time(times, _pair(t("Median"), t("Slowest 1%"), ms, 1)),
    ]


def _line(name: str, values: Sequence[float | None], decimals: int, colour: str = INK, **look: Any) -> Json:
    data = [None if value is None else round(value, decimals) for value in values]
    return {
        "type": "line",
        "name": name,
        "data": data,
        "color": colour,
        "showAllSymbol": True,
        "symbol": "circle",
        **look,
    }


def _pair(usual: str, rare: str, pairs: Sequence[tuple[float, float] | None], decimals: int) -> list[Json]:
    firsts, seconds = ([pair[end] if pair else None for pair in pairs] for end in (0, 1))
    dashed = {"lineStyle": {"type": "dashed"}, "symbol": "emptyTriangle"}
    return [_line(usual, firsts, decimals), _line(rare, seconds, decimals, GREY, **dashed)]


def _over_time(times: list[str], series: list[Json], legend: bool = True, **axis: Any) -> Json:
    return {
        "animation": False,
        "grid": {"left": 4, "right": 20, "top": 56 if len(series) > 2 else 36 if legend else 12, "bottom": 4},
        "legend": {"show": legend, "top": 0, "left": 0, "textStyle": {"fontSize": 14}},
        "tooltip": {"trigger": "axis", "confine": True},
        "xAxis": {"type": "category", "data": times, "axisLabel": {"fontSize": 14}},
        "yAxis": {"axisLabel": {"fontSize": 14}, "splitLine": {"lineStyle": {"color": GRID}}, **axis},
        "series": series,
    }


def _ranking(reasons: Counter[str]) -> Json:
    ranked = [(name_of(reason), count) for reason, count in reasons.most_common(MOST_REASONS)]
    if rest := reasons.total() - sum(count for _, count in ranked):
        ranked.append((t("Other"), rest))
    label = {"show": True, "position": "right", "fontSize": 14}
    return {
        "animation": False,
        "title": {"text": "" if ranked else t("None so far"), "top": "middle", "textStyle": {"color": GREY}},
        "grid": {"left": 4, "right": 56, "top": 4, "bottom": 4},
        "xAxis": {"show": False},
        "yAxis": {
            "type": "category",
            "inverse": True,
            "data": [name for name, _ in ranked],
            "axisLabel": {"fontSize": 14, "width": 150, "overflow": "break"},
        },
        "series": [{"type": "bar", "color": INK, "barMaxWidth": 28, "label": label, "data": [n for _, n in ranked]}],
    }

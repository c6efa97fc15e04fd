"""The models of each published recipe and those that ship with the station, with their cards."""

import asyncio

from nicegui import ui

from station.hmi.frame import page
from station.hmi.panels.cards import Listed, list_models
from station.hmi.panels.parts import box, facts, listing, pane, remark
from station.hmi.slow import run_slow
from station.hmi.visit import Visit
from station.hmi.words import mark, t
from station.link import manual
from station.link.roles import Role
from station.records.revisions import Revisions

_KINDS = {
    "restorer": mark("Restorer"),
    "fusion": mark("Exposure fusion"),
    "detector": mark("Defect detector"),
    "classifier": mark("Patch classifier"),
}
_PROVIDERS = {"cpu": "CPU", "cuda": "CUDA", "tensorrt": "TensorRT"}


@page("/models", mark("Models"), Role.ENGINEER, icon="memory", order=70)
def models(visit: Visit) -> None:
    found: list[Listed] = []
    running: dict[str, str] = {}

    def runs_on(model: Listed) -> str:
        if not model.owner:
            return "-"
        if model.owner.recipe_id == visit.hub.status.get("recipe_id") and model.sha256 in running:
            return _PROVIDERS[running[model.sha256]]
        return t("Not in use now")

    def choose(chosen: object) -> None:
        table.rows = [
            {
                "id": index,
                "name": model.name,
                "kind": _kind(model),
                "owner": f"{model.owner.recipe_id} · {model.owner.name}" if model.owner else t("Shipped"),
                "provider": runs_on(model),
                "tone": "chosen" * (index == chosen) + " bad" * bool(model.problem),
            }
            for index, model in enumerate(found)
        ]
        with card.clear():
            for model in (model for index, model in enumerate(found) if index == chosen):
                _card(model, runs_on(model))

    async def load() -> None:
        revisions = Revisions(visit.hub.changes)
        published = [(each, revisions.folder(each)) for each in (await asyncio.to_thread(revisions.published)).values()]
        found[:] = await run_slow(list_models, published, visit.hub.wiring.recipes_path)
        running.update(await visit.call(manual.providers))
        choose(0)

    with box("two-panes"):
        with pane("w-[560px] flex-none"):
            columns = {"name": t("File"), "kind": t("Kind"), "owner": t("Recipe"), "provider": t("Runs on")}
            table = listing(columns, t("Reading the models…"), choose)
        with pane("flex-1 overflow-y-auto") as card:
            pass
    ui.timer(0, load, once=True)


def _kind(model: Listed) -> str:
    return f"⚠ {t('Cannot be read')}" if model.problem else t(_KINDS[model.card.kind if model.card else "detector"])


def _card(model: Listed, runs_on: str) -> None:
    ui.label(f"{_kind(model)}: {model.name}").classes("text-xl font-medium wrap-anywhere")
    if model.problem:
        remark(model.problem, "bad")
        return
    rows: list[tuple[str, object]] = []
    if model.owner:
        rows += [
            (t("Revision"), model.owner.revision or t("None yet")),
            (t("Provider asked for"), model.owner.provider),
        ]
        rows += [(t("Runs on"), runs_on)]
    if not (card := model.card):
        remark(t("It was not made by this station, so it has no card. This is what its file says."))
        about = {key: value for key, value in (model.about or {}).items() if key not in ("model", "provider", "kind")}
        facts([*rows, *about.items()])
        return
    if card.sight:
        rows += [(t("Labels"), ", ".join(card.sight.labels)), (t("Least score"), f"{card.sight.min_score:g}")]
    facts(
        [*rows, (t("Size"), t("{count} parameters, preset {preset}", count=f"{card.parameters:,}", preset=card.preset))]
    )
    ui.label(t("Limits")).classes("heading mt-2")
    ui.label(card.limits)
    ui.label(t("Figures, on samples that training never saw")).classes("heading mt-2")
    facts((name, f"{value:.4g}") for name, value in card.figures.items())
    ui.label(t("Training")).classes("heading mt-2")
    effort = t("{steps} steps, {minutes} CPU minutes", steps=card.steps, minutes=f"{card.cpu_minutes:.1f}")
    made = [(t("Data"), card.data), (t("Command"), card.command), (t("Effort"), effort), (t("Seed"), card.seed)]
    facts([*made, ("SHA-256", model.sha256)])

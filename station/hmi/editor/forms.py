"""The form of each part of a recipe: its common keys first, and every other key of its table under "More"."""

from collections.abc import Collection, Sequence
from typing import Any

from nicegui import ui

from imaging.geometry import Box
from imaging.settings import Settings
from recipes.gauges import Caliper, Gauge
from recipes.guidance import Guidance, Workspace
from recipes.inspection import DefectModel, Quality, Region, Rule
from recipes.locating import FULL_CIRCLE, LATER_ANGLE_RANGE, Level, Locate, Recovery
from recipes.schema import MAIN_VIEW, Recipe, View
from recipes.snapshot import Key
from station.hmi.editor import edits, parts, typed
from station.hmi.editor.captions import CHOICES
from station.hmi.editor.document import get
from station.hmi.editor.fields import Options, named
from station.hmi.editor.files import FileFields
from station.hmi.widgets import button
from station.hmi.words import t

_CALIPER_KEYS = ("edge", "choose", "min_contrast")


class Forms(FileFields):
    def form(self, key: Key) -> None:
        by_list = {
            "levels": self._level,
            "ignore": lambda key: self.numbers(key, 4),
            "views": self._view,
            "models": self._model,
            "regions": self._region,
            "gauges": self._gauge,
            "rules": self._rule,
        }
        match key:
            case ():
                self._table(key, Recipe, ("id", "deadline_s", "provider"), rest=False)
            case ("locate",):
                first = ("pick", "tolerance_px", "tolerance_mm", "tolerance_deg", "symmetry", "guides_robot")
                last = parts.members(self.editing.table, ("locate", "levels"))[-1:]
                box = parts.extent(self.editing.table, last[0]) if last else None
                usual = {"pick": box and Box(*map(round, box)).centre, "tolerance_px": 2}
                self._table(key, Locate, first, ("levels", "recovery"), usual)
            case ("locate", "recovery"):
                self._table(key, Recovery, ("steps", "exposures_ev", "always_fuse"), rest=False)
                self.file((*key, "restorer"), t("The shipped one"))
                self.file((*key, "fusion_model"), t("None: classical fusion"))
            case ("inspect",):
                self.file((*key, "fusion_model"), t("None: classical fusion"))
            case ("robot",):
                self._table(key, Guidance, ("output", "height_mm", "height_tolerance_mm"), ("workspace", "taught"))
            case ("robot", "workspace"):
                self._table(key, Workspace, tuple(Workspace.model_fields))
            case ("robot", "taught"):
                pose = typed.shown(get(self.editing.table, (*key, "robot")))
                ui.label(t("The robot gripped the part from x, y, rz = {pose}.", pose=pose)).classes("wide")
                button(t("Forget the taught pick"), lambda: self.editing.set(key, None)).classes("wide")
            case _:
                by_list[str(key[-2])](key)

    def _level(self, key: Key) -> None:
        later = {"angle_range": LATER_ANGLE_RANGE, "search_margin": t("Automatic")}
        usual = later if key[-1] else {"angle_range": FULL_CIRCLE, "search_margin": t("Anywhere")}
        first = ("name", "min_score", "angle_range", "box")
        with self._table(key, Level, first, ("ignore", "mask"), usual):
            self.file((*key, "mask"), t("None"))

    def _view(self, key: Key) -> None:
        editing, name = self.editing, str(key[1])
        wiring, own = editing.visit.hub.wiring, parts.leader(editing.table, name) == name
        usual: dict[str, Any] = dict.fromkeys(View.model_fields, t("As wired") if name == MAIN_VIEW else t("Inherited"))
        usual |= {"bracket_ev": t("None"), "stage_centre": None, "anchor": t("Automatic"), "follows": MAIN_VIEW}
        usual |= {"mm_per_px": t("From the calibration")} if name == MAIN_VIEW else {}
        if name != MAIN_VIEW:
            self.text(
                (*key, "name"),
                str.strip,
                save=lambda new: editing.change(lambda table: edits.rename_view(table, name, new)),
                value=lambda: name,
            )
        options: dict[str, Options] = {
            "camera": lambda: named(wiring.cameras),
            "follows": lambda: named(
                v for v in parts.view_names(editing.table)[1:] if parts.leader(editing.table, v) == v
            ),
            "anchor": lambda: named(parts.names(editing.table, parts.levels_key(name))),
        }
        first = ["camera", "exposure_us", "gain_db", *(["stage_deg"] if wiring.stage else [])]
        self._table(key, View, first, (), usual, options, rest=False)
        for light in dict.fromkeys([*wiring.lights, *get(editing.table, (*key, "lights"), ())]):
            self.text((*key, "lights", light), typed.number, usual["lights"])
        unfit = ("follows", "relocate") if own else ("stage_centre", "stage_clockwise", "anchor")
        with self._table(key, View, (), (*first, *unfit, "lights", "levels", "reference", "quality"), usual, options):
            self._table((*key, "quality"), Quality, tuple(Quality.model_fields), rest=False)
            if own and name != MAIN_VIEW:
                button(t("Drop its own reference"), lambda: editing.set((*key, "reference"), None)).classes("wide")

    def _model(self, key: Key) -> None:
        self.defect_model(key)
        usual = {"min_score": t("As trained"), "scale": t("As trained"), "views": t("All"), "regions": t("All")}
        self._table(key, DefectModel, ("min_score", "views", "regions"), ("file", "shipped"), usual, self._names())

    def _region(self, key: Key) -> None:
        editing, polygon = self.editing, "polygon" in get(self.editing.table, key)
        self._table(key, Region, ("name",), rest=False)
        self.choice(
            (*key, "shape"),
            lambda: {word: t(CHOICES[word]) for word in ("box", "ellipse", "polygon")},
            save=lambda outline: editing.change(lambda table: edits.set_outline(table, key, outline)),
            value=lambda: "polygon" if polygon else get(editing.table, (*key, "shape"), "box"),
        )
        first = ("views",) if polygon else ("box", "angle_deg", "hole", "views")
        self._table(
            key, Region, first, (), {"views": t("All that share the main reference")}, self._names(), rest=False
        )

    def _gauge(self, key: Key) -> None:
        kind = get(self.editing.table, (*key, "kind"))
        unfit = {"to", "blob", "threshold"} if kind != "area" else {"to"}
        unfit |= {"search_px", *_CALIPER_KEYS} if kind in ("brightness", "area") else set()
        unfit |= {"search_px"} if kind in ("width", "angle") else set()
        unfit |= set() if kind == "distance" else {"shape"}
        first = ["name", "kind", "min", "max", *([] if kind in ("angle", "brightness") else ["unit"]), "view", "box"]
        with self._table(key, Gauge, first, {*unfit, "unit"}, {}, self._names()):
            if kind in edits.TWO_CALIPERS:
                ui.label(t("Second caliper")).classes("wide heading")
                self._table(
                    (*key, "to"), Caliper, [name for name in Caliper.model_fields if name not in unfit], rest=False
                )

    def _rule(self, key: Key) -> None:
        rule = get(self.editing.table, key)
        in_px = "max_size_px" in rule or "min_size_px" in rule or not (self.editing.in_mm or "max_size_mm" in rule)
        sizes = [f"{end}_size_{'px' if in_px else 'mm'}" for end in ("min", "max")]
        usual = {"label": t("Any class"), "region": t("Anywhere")}
        self._table(
            key, Rule, ("label", "region", *sizes, "max_count", "min_score", "ignore"), (), usual, self._names()
        )

    def _names(self) -> dict[str, Options]:
        editing = self.editing
        views: Options = lambda: named(parts.view_names(editing.table))  # noqa: E731
        regions: Options = lambda: named(parts.names(editing.table, parts.REGIONS))  # noqa: E731
        return {
            "view": views,
            "views": views,
            "region": regions,
            "regions": regions,
            "label": lambda: named(editing.labels),
        }

    def _table(
        self,
        key: Key,
        model: type[Settings],
        first: Sequence[str],
        hidden: Collection[str] = (),
        usual: dict[str, Any] | None = None,
        options: dict[str, Options] | None = None,
        *,
        rest: bool = True,
    ) -> ui.element:
        """Returns where the rest went."""

        def add(names: Sequence[str]) -> None:
            for name in names:
                self.add((*key, name), model.model_fields[name], (usual or {}).get(name), (options or {}).get(name))

        add(first)
        if not rest or not (others := [name for name in model.model_fields if name not in (*first, *hidden)]):
            return ui.context.slot.parent
        with ui.expansion(t("More settings")).classes("wide more"), ui.element("div").classes("form") as more:
            add(others)
        return more

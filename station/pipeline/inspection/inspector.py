"""A recipe's `[inspect]` made ready: its models loaded, and for each view what is to be done there."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from calibration import Calibration
from imaging.cores import local_cores
from imaging.errors import InputError, StationError
from imaging.geometry import Pose
from imaging.pixels import Image, white_level
from models.defects import Finder
from models.detection import Tiling
from models.finders import load_finder
from models.fusion import Fuser
from models.runtime import SHIPPED
from recipes.folder import RecipeFiles
from recipes.gauges import Gauge
from recipes.inspection import DefectModel, Inspect, Rule
from recipes.schema import Placing, Recipe, View
from recipes.values import MAIN_VIEW
from station.pipeline.inspection.areas import Area
from station.pipeline.inspection.gauges import needs_scale
from station.pipeline.inspection.ruler import Ruler
from station.pipeline.inspection.usability import Standard
from station.pipeline.level import TaughtLevel
from station.pipeline.result import Result
from station.pipeline.ties import Ties

MAX_THREADS = 8
_ANY_SIZE = (2**31, 2**31)


@dataclass(frozen=True)
class Locator:
    """Finds the part in one frame, by a leader's levels."""

    anchor: TaughtLevel
    symmetric: bool
    locate: Callable[[Image], Result]

    def placement(self, located: Result) -> Pose:
        pose = next(level.pose for level in located.levels if level.name == self.anchor.name)
        assert pose
        x, y = self.anchor.settings.box.centre
        return pose.moved(-x, -y)


@dataclass(frozen=True)
class LoadedModel:
    name: str
    finder: Finder
    sha256: str
    threshold: float
    floor: float  # lower, if a rule asks for fainter defects


@dataclass(frozen=True, eq=False)
class ViewPlan:
    name: str
    settings: View
    leader: str
    placing: Placing
    size: tuple[int, int] | None  # that its frames must have
    white: int  # of the reference, if that has 16 bits
    searches: dict[int, tuple[str, ...]]  # each model's regions, by its number; none stands for the whole frame
    regions: dict[str, Area]
    gauges: tuple[Gauge, ...]
    ruler: Ruler | None
    needs_ruler: bool
    standard: Standard


@dataclass(frozen=True, eq=False)
class Inspector:
    recipe: Recipe
    views: dict[str, ViewPlan]
    models: tuple[LoadedModel, ...]
    rules: tuple[Rule, ...]
    locators: dict[str, Locator]  # by leader
    fuser: Fuser | None

    @classmethod
    def prepare(
        cls, files: RecipeFiles, inspect: Inspect, calibration: Calibration | None, locators: dict[str, Locator]
    ) -> Self:
        models = tuple(_load(files, inspect, number) for number in range(len(inspect.models)))
        labels = _labels(models)
        for number, rule in enumerate(inspect.rules, 1):
            if rule.label and rule.label not in labels:
                problem = f'no model knows the class "{rule.label}". They know: {", ".join(labels)}.'
                raise files.fault(f"inspect.rules[{number}].label", problem)
        views = {name: _plan(files, inspect, name, calibration) for name in files.recipe.view_names}
        fuser = None
        if any(view.settings.bracket_ev for view in views.values()):
            try:
                fuser = Fuser.load(files.path(inspect.fusion_model), files.recipe.provider)
            except StationError as error:
                raise files.fault("inspect.fusion_model", error) from None
            fuser.fuse([np.full((64, 64), level, np.uint8) for level in (60, 180)])  # loads its kernels
        return cls(files.recipe, views, models, inspect.rules, locators, fuser)

    @property
    def labels(self) -> tuple[str, ...]:
        return _labels(self.models)

    @property
    def calibration(self) -> Calibration | None:
        """The one that it measures by."""
        return next(
            (plan.ruler.calibration for plan in self.views.values() if plan.ruler and plan.ruler.calibration), None
        )


def _labels(models: tuple[LoadedModel, ...]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(label for model in models for label in model.finder.labels))


def model_path(files: RecipeFiles, model: DefectModel) -> Path:
    return files.path(model.file) or SHIPPED / f"{model.shipped}.onnx"


def _load(files: RecipeFiles, inspect: Inspect, number: int) -> LoadedModel:
    model, key = inspect.models[number], f"inspect.models[{number + 1}]"
    if not (path := model_path(files, model)).exists() and not model.file:
        known = ", ".join(sorted(each.stem for each in SHIPPED.glob("*.onnx")))
        raise files.fault(f"{key}.shipped", f'station ships no model "{model.shipped}". It has: {known}.')
    try:
        tiling = Tiling(model.tiling, model.tile_px, model.overlap)
        finder = load_finder(path, files.recipe.provider, min(local_cores(), MAX_THREADS), tiling, model.scale)
    except StationError as error:
        raise files.fault(key, error) from None
    threshold = model.min_score or finder.min_score
    lower = (rule.min_score for rule in inspect.rules if rule.min_score and rule.label in (None, *finder.labels))
    sha256 = hashlib.sha256(path.read_bytes()).hexdigest()
    return LoadedModel(f"model {number + 1}", finder, sha256, threshold, min([threshold, *lower]))


def _plan(files: RecipeFiles, inspect: Inspect, name: str, calibration: Calibration | None) -> ViewPlan:
    recipe, view, leader = files.recipe, files.recipe.view(name), files.recipe.leader(name)
    searched = {
        n: found for n, model in enumerate(inspect.models) if (found := recipe.searched(model, name)) is not None
    }
    regions = {region.name: Area.of_region(region) for found in searched.values() for region in found}
    gauges = tuple(gauge for gauge in inspect.gauges if gauge.view == name)
    drawn = {f'inspect.regions: "{region}"': [area] for region, area in regions.items()}
    drawn |= {f'inspect.gauges: "{each.name}"': list(map(Area.of_caliper, each.calipers)) for each in gauges}
    reference, size = files.references.get(leader), None
    if (drawn or recipe.placing(name) == "located") and reference is not None:
        size = reference.shape[1], reference.shape[0]
        for what, areas in drawn.items():
            if not all(area.fits(size) for area in areas):
                raise files.fault(what, f"reaches outside the {size[0]} x {size[1]} reference. Move or shrink it.")
            if not areas[0].mask(areas[0].bounds(size)).any():
                raise files.fault(what, "has nothing left to inspect. Shrink what it ignores.")
    sized = (rule.region in (None, *regions) for rule in inspect.rules if rule.in_mm and searched)
    needs_ruler = any(map(needs_scale, gauges)) or any(sized)
    ruler = _ruler(files, name, calibration, needed=needs_ruler)
    if needs_ruler and not ruler and not files.uncalibrated:
        how = "Give a calibration, or set it" if view.camera == recipe.view(MAIN_VIEW).camera else "Set it"
        raise files.fault(f"views.{name}.mm_per_px", f"a gauge or a rule is in mm, and there is no scale. {how}.")
    whole = not all(searched.values())
    areas = [] if whole else [area for each in drawn.values() for area in each]
    return ViewPlan(
        name,
        view,
        leader,
        recipe.placing(name),
        size,
        0 if reference is None or reference.dtype == np.uint8 else white_level(reference),
        {number: tuple(region.name for region in found) for number, found in searched.items()},
        regions,
        gauges,
        ruler,
        needs_ruler,
        Standard.set(view.quality, reference, areas, has_models=bool(searched)),
    )


def _ruler(files: RecipeFiles, name: str, calibration: Calibration | None, *, needed: bool) -> Ruler | None:
    """A calibration serves the main view's camera. Where nothing needs it, one that does not suit is passed over."""
    recipe, view = files.recipe, files.recipe.view(name)
    if view.mm_per_px:
        return Ruler(view.mm_per_px)
    if calibration and view.camera == recipe.view(MAIN_VIEW).camera:
        size = files.size if recipe.reference else calibration.size or _ANY_SIZE
        with suppress(*(() if needed else (InputError,))):
            return Ruler(calibration=calibration, above_mm=Ties(calibration, size, recipe).above_mm)
    return None

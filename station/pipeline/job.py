"""A recipe made ready to run: its levels taught, its models loaded, and every kernel warm."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from calibration import Calibration
from imaging.clock import Deadline
from imaging.errors import InputError, StationError
from imaging.geometry import Point, Pose
from models.fusion import Fuser
from models.restoration import Restorer
from recipes.folder import RecipeFiles, load_recipe
from recipes.locating import Step
from recipes.schema import MAIN_VIEW, Recipe
from station.pipeline.frames import Frame, HeldFrames, Shot
from station.pipeline.guidance import Guide
from station.pipeline.inspection.inspector import Inspector, Locator
from station.pipeline.level import TaughtLevel
from station.pipeline.locating import locate
from station.pipeline.verify import Tolerance

DEFAULT_TOLERANCE_PX = 2.0
_NO_TOLERANCE = Tolerance((0.0, 0.0), 0.0, 0.0, 1)


@dataclass(frozen=True, eq=False)
class Job:
    """It keeps nothing from a cycle, so threads may share it. Without `levels`, only `inspector` counts."""

    recipe: Recipe
    size: tuple[int, int] = (0, 0)
    pick: Point = (0.0, 0.0)  # on the reference
    levels: tuple[TaughtLevel, ...] = ()
    tolerance: Tolerance = _NO_TOLERANCE
    guide: Guide | None = None
    restorer: Restorer | None = None
    fuser: Fuser | None = None
    inspector: Inspector | None = None

    @classmethod
    def load(cls, folder: Path, calibration: Calibration | None = None) -> Self:
        return cls.prepare(load_recipe(folder), calibration)

    @classmethod
    def prepare(cls, files: RecipeFiles, calibration: Calibration | None = None) -> Self:
        recipe = files.recipe
        job = cls._to_locate(files, calibration) if recipe.locate else cls(recipe)
        if recipe.inspect is None:
            return job
        locators = {}
        for leader in dict.fromkeys(map(recipe.leader, recipe.view_names)):
            if recipe.levels_of(leader):
                locators[leader] = job._locator(recipe, leader) if leader == MAIN_VIEW else cls.locator(files, leader)
        return replace(job, inspector=Inspector.prepare(files, recipe.inspect, calibration, locators))

    @classmethod
    def locator(cls, files: RecipeFiles, leader: str) -> Locator:
        return cls._to_locate(files.locating_in(leader), None)._locator(files.recipe, leader)

    @classmethod
    def _to_locate(cls, files: RecipeFiles, calibration: Calibration | None) -> Self:
        recipe, locate, recovery = files.recipe, files.recipe.locating, files.recipe.locating.recovery
        levels = []
        for index, level in enumerate(locate.levels):
            try:
                levels.append(TaughtLevel.teach(files, index))
            except InputError as error:
                raise files.fault(f"{files.key}.levels[{index + 1}].box", f'level "{level.name}": {error}') from None
        guide = None
        if calibration and locate.guides_robot:
            guide = Guide(recipe, files.size, files.pick, calibration, levels[-1].witness)
        tolerance_px = locate.tolerance_px or DEFAULT_TOLERANCE_PX
        if locate.tolerance_mm:
            if calibration is None:
                raise files.fault("locate.tolerance_mm", "needs a calibration. Give one, or use tolerance_px.")
            px_per_mm = guide.px_per_mm if guide else 1 / calibration.mm_per_px(complex(*files.pick))
            tolerance_px = locate.tolerance_mm * px_per_mm
        restorer = fuser = None
        try:
            if any(level.restorer_patch for level in levels):
                restorer = Restorer.load(files.path(recovery.restorer), recipe.provider)
            if Step.FUSE in recovery.steps or recovery.always_fuse:
                fuser = Fuser.load(files.path(recovery.fusion_model), recipe.provider)
        except StationError as error:
            raise files.fault("locate.recovery", error) from None
        pick = Pose(*locate.levels[-1].box.centre).to_local(*files.pick)
        tolerance = Tolerance(pick, tolerance_px, locate.tolerance_deg, locate.symmetry)
        job = cls(recipe, files.size, files.pick, tuple(levels), tolerance, guide, restorer, fuser)
        job._warm(files)
        return job

    @property
    def providers(self) -> dict[str, str]:
        """What really runs each model."""
        models = {"restorer": self.restorer, "fusion": self.fuser and self.fuser.model}
        providers = {kind: model.provider for kind, model in models.items() if model}
        return providers | {
            each.name: each.finder.provider for each in (self.inspector.models if self.inspector else ())
        }

    @property
    def calibration(self) -> Calibration | None:
        """The one that its results depend on."""
        return self.guide.calibration if self.guide else self.inspector.calibration if self.inspector else None

    def frame_size(self, view: str) -> tuple[int, int] | None:
        """What a view's frames must have; None if any size will do."""
        return self.inspector.views[view].size if self.inspector else self.size

    def _locator(self, recipe: Recipe, leader: str) -> Locator:
        job = replace(self, recipe=recipe.locating_in(leader), guide=None)
        return Locator(
            job.levels[recipe.anchor(leader)],
            job.tolerance.symmetry > 1,
            lambda image: locate(job, HeldFrames({Shot(): Frame(image)}), Deadline.never()),
        )

    def _warm(self, files: RecipeFiles) -> None:
        """Load each kernel now, so that no cycle waits for one."""
        for level in self.levels:
            pose = Pose(*level.settings.box.centre)
            level.template.rivals(files.reference, 0.5, 2, 0.2, None if level.first else level.settings.box, None)
            level.template.score(files.reference, pose)
            level.witness.examine([files.reference], pose).sigma_px(self.pick)

"""A recipe made ready to run: its levels taught, its models loaded, and every kernel warm."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

from calibration import Calibration
from imaging.errors import InputError, StationError
from imaging.geometry import Point, Pose
from models.fusion import Fuser
from models.restoration import Restorer
from recipes.folder import RecipeFiles, load_recipe
from recipes.schema import Recipe, Step
from station.pipeline.guidance import Guide
from station.pipeline.level import TaughtLevel
from station.pipeline.verify import Tolerance

DEFAULT_TOLERANCE_PX = 2.0


@dataclass(frozen=True, eq=False)
class Job:
    recipe: Recipe
    size: tuple[int, int]
    pick: Point  # on the reference
    levels: tuple[TaughtLevel, ...]
    tolerance: Tolerance
    guide: Guide | None
    restorer: Restorer | None
    fuser: Fuser | None

    @classmethod
    def load(cls, folder: Path, calibration: Calibration | None = None) -> Self:
        return cls.prepare(load_recipe(folder), calibration)

    @classmethod
    def prepare(cls, files: RecipeFiles, calibration: Calibration | None = None) -> Self:
        recipe, locate, recovery = files.recipe, files.recipe.locating, files.recipe.locating.recovery
        levels = []
        for index, level in enumerate(locate.levels):
            try:
                levels.append(TaughtLevel.teach(files, index))
            except InputError as error:
                raise files.fault(f"locate.levels[{index + 1}].box", f'level "{level.name}": {error}') from None
        guide = Guide(recipe, files.size, files.pick, calibration, levels[-1].witness) if calibration else None
        tolerance_px = locate.tolerance_px or DEFAULT_TOLERANCE_PX
        if locate.tolerance_mm:
            if guide is None:
                raise files.fault("locate.tolerance_mm", "needs a calibration. Give one, or use tolerance_px.")
            tolerance_px = locate.tolerance_mm * guide.px_per_mm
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
        models = {"restorer": self.restorer, "fusion": self.fuser}
        return {kind: model.provider for kind, model in models.items() if model}

    def _warm(self, files: RecipeFiles) -> None:
        """Load each kernel now, so that no cycle waits for one."""
        for level in self.levels:
            pose = Pose(*level.settings.box.centre)
            level.template.rivals(files.reference, 0.5, 2, 0.2, None if level.first else level.settings.box, None)
            level.template.score(files.reference, pose)
            level.witness.examine([files.reference], pose).sigma_px(self.pick)

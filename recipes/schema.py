"""The keys of `recipe.toml`."""

from enum import StrEnum
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from imaging.errors import InputError
from imaging.geometry import Box, Pose, wrap_deg
from imaging.settings import Settings
from recipes.crosscheck import crosscheck
from recipes.guidance import Guidance, ordered
from recipes.inspection import MAIN_VIEW as MAIN_VIEW
from recipes.inspection import DefectModel, Inspect, Quality, Region
from recipes.values import Angle, Coordinate, Name, PixelBox, Positive, Scale, Score, Share, Stops, refuse_twins

MAX_LEVELS, MAX_VIEWS = 16, 64
FULL_CIRCLE, LATER_ANGLE_RANGE = (-180.0, 180.0), (-10.0, 10.0)
CAPTURE_KEYS = ("camera", "exposure_us", "gain_db", "lights", "stage_deg")  # those that change a view's frames

# How a view knows where the part is: it never moves, it is located there, it is as in the view followed,
# it is as there but for the stage's turn, or only whole frames can be inspected.
Placing = Literal["fixed", "located", "same", "turned", "unknown"]


def default_margin_px(box: Box) -> float:
    return max(32, min(box.width, box.height) / 2)


def _not_newer(number: object) -> object:
    if isinstance(number, int) and number > 1:
        raise ValueError(f"{number} belongs to a newer version of station. Upgrade this one.")
    return number


class Level(Settings):
    name: Name
    box: PixelBox
    angle_range: tuple[Angle, Angle] | None = None
    scale_range: Annotated[tuple[Scale, Scale], AfterValidator(ordered)] = (1.0, 1.0)
    search_margin: Positive | None = None
    min_score: Score = 0.7
    min_lead: Share = 0.05
    min_visible: Annotated[float, Field(ge=0.5, le=1)] = 0.98
    method: Literal["intensity", "gradient"] = "intensity"
    ignore: tuple[PixelBox, ...] = ()
    mask: str | None = None

    def angles(self, *, first: bool) -> tuple[float, float]:
        return self.angle_range or (FULL_CIRCLE if first else LATER_ANGLE_RANGE)

    def margin_px(self, *, first: bool) -> float | None:
        """None stands for the whole frame."""
        return self.search_margin or (None if first else default_margin_px(self.box))


class View(Settings):
    """How a frame is taken, and how the part is found in it. `Recipe.view` fills in what is left out."""

    camera: str | None = None
    exposure_us: Positive | None = None
    gain_db: float | None = None
    lights: dict[str, Share] = Field(default_factory=dict)
    stage_deg: float | None = None
    bracket_ev: Stops = ()  # further exposures, fused with the view's own
    mm_per_px: Positive | None = None
    quality: Quality = Quality()
    reference: str | None = None  # its own picture of a good part, to draw on
    levels: Annotated[tuple[Level, ...], Field(max_length=MAX_LEVELS)] = ()
    anchor: Name | None = None  # the level that regions and gauges move with; by default the first
    follows: Name | None = None  # with no reference, whose it shares; by default the main view's
    relocate: bool = False  # though the part's place could be worked out
    stage_centre: tuple[Coordinate, Coordinate] | None = None  # for the views that follow this one
    stage_clockwise: bool = False  # on screen, as the stage's angle grows


class Step(StrEnum):
    ROBUST = "robust"
    RESTORE = "restore"
    REEXPOSE = "reexpose"
    FUSE = "fuse"


class Recovery(Settings):
    steps: tuple[Step, ...] = tuple(Step)
    exposures_ev: Stops = (-2.0, 2.0)
    always_fuse: bool = False
    restorer: str | None = None
    fusion_model: str | None = None


class Locate(Settings):
    pick: tuple[float, float] | None = None
    tolerance_px: Positive | None = None
    tolerance_mm: Positive | None = None
    tolerance_deg: Positive = 0.5
    symmetry: Annotated[int, Field(ge=1, le=360)] = 1
    levels: Annotated[tuple[Level, ...], Field(min_length=1, max_length=MAX_LEVELS)]
    recovery: Recovery = Recovery()
    guides_robot: bool = True  # else it only places regions and gauges

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.tolerance_px and self.tolerance_mm:
            raise ValueError("give tolerance_px or tolerance_mm, not both.")
        refuse_twins((level.name for level in self.levels), "levels")
        return self


class Recipe(Settings):
    format: Annotated[Literal[1], BeforeValidator(_not_newer)]
    id: Annotated[int, Field(ge=1, le=65535, strict=True)]
    name: Name
    reference: str | None = None
    deadline_s: Annotated[float, Field(gt=0, le=600)] = 5.0
    provider: Literal["auto", "cpu", "cuda", "tensorrt"] = "auto"
    views: Annotated[dict[str, View], Field(max_length=MAX_VIEWS)] = Field(default_factory=dict)
    locate: Locate | None = None
    inspect: Inspect | None = None
    robot: Guidance = Guidance()

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        crosscheck(self)
        return self

    @property
    def locating(self) -> Locate:
        """`locate`, for work that cannot do without."""
        if self.locate is None:
            raise InputError(f'Recipe "{self.name}" only inspects, and this needs one that has [locate].')
        return self.locate

    @property
    def gives_pose(self) -> bool:
        return bool(self.locate and self.locate.guides_robot)

    @property
    def view_names(self) -> list[str]:
        """In the order that they are taken."""
        return [MAIN_VIEW, *(name for name in self.views if name != MAIN_VIEW)]

    def view(self, name: str) -> View:
        """What a view leaves out is as in the one it follows, or the main one; and there, as the wiring has it."""
        view = self.views.get(name, View())
        if name == MAIN_VIEW:
            turns = view.stage_deg is None and any(other.stage_deg is not None for other in self.views.values())
            return view.model_copy(update={"stage_deg": 0.0}) if turns else view
        before = self.view(view.follows or MAIN_VIEW)
        keys = ["camera", "lights", "stage_deg"]
        if view.camera in (None, before.camera):
            keys += ["exposure_us", "gain_db", "bracket_ev", "mm_per_px", "quality"]
        unset = (key for key in keys if key not in view.model_fields_set or getattr(view, key) is None)
        return view.model_copy(update={key: getattr(before, key) for key in unset})

    def leader(self, name: str) -> str:
        """The view on whose reference this one's regions and gauges are drawn."""
        view = self.views.get(name, View())
        return name if view.reference else view.follows or MAIN_VIEW

    def levels_of(self, leader: str) -> tuple[Level, ...]:
        if leader == MAIN_VIEW:
            return self.locate.levels if self.locate else ()
        return self.views[leader].levels

    def locating_in(self, leader: str) -> Self:
        """A recipe that only locates that view's levels, and on one frame."""
        locate = self.locating if leader == MAIN_VIEW else Locate(levels=self.levels_of(leader))
        steps = tuple(step for step in locate.recovery.steps if step is Step.ROBUST)
        locate = locate.model_copy(update={"recovery": Recovery(steps=steps), "tolerance_mm": None})
        return self.model_copy(update={"locate": locate, "inspect": None, "views": {}})

    def anchor(self, leader: str) -> int:
        names = [level.name for level in self.levels_of(leader)]
        return names.index(name) if (name := self.view(leader).anchor) else 0

    def turn_deg(self, name: str) -> float:
        """How far the stage has turned since the view's leader."""
        return wrap_deg((self.view(name).stage_deg or 0.0) - (self.view(self.leader(name)).stage_deg or 0.0))

    def turned(self, name: str, before: Pose) -> Pose:
        """Where the stage takes a pose of the leader's frame, in a view whose placing is "turned"."""
        leader = self.view(self.leader(name))
        (x, y), turn_deg = leader.stage_centre or (0, 0), self.turn_deg(name) * (-1 if leader.stage_clockwise else 1)
        origin = Pose(x, y, turn_deg).to_image(before.x - x, before.y - y)
        return Pose(*origin, wrap_deg(before.angle_deg + turn_deg), before.scale)

    def placing(self, name: str) -> Placing:
        view, leader, levels = self.view(name), self.view(self.leader(name)), self.levels_of(self.leader(name))
        if name == self.leader(name):
            return "located" if levels else "fixed"
        if view.camera == leader.camera and not view.relocate:
            if not self.turn_deg(name):
                return "same"
            if leader.stage_centre:
                return "turned"
        return "located" if levels else "unknown"

    def views_of(self, region: Region) -> list[str]:
        return list(region.views) or [name for name in self.view_names if self.leader(name) == MAIN_VIEW]

    def searched(self, model: DefectModel, name: str) -> tuple[Region, ...] | None:
        """The regions where a model looks in a view: none if in the whole frame, and None if it does not look."""
        if model.views and name not in model.views:
            return None
        here = tuple(each for each in (self.inspect.regions if self.inspect else ()) if name in self.views_of(each))
        return (tuple(each for each in here if each.name in model.regions) or None) if model.regions else here

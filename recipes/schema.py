"""The keys of `recipe.toml`."""

from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from imaging.errors import InputError
from imaging.geometry import Pose, wrap_deg
from imaging.settings import FileName, Settings
from recipes.crosscheck import crosscheck
from recipes.guidance import Guidance
from recipes.inspection import DefectModel, Inspect, Quality, Region
from recipes.locating import MAX_LEVELS, Level, Locate, Recovery, Step
from recipes.values import MAIN_VIEW as MAIN_VIEW
from recipes.values import Coordinate, Name, Positive, Share, Stops

MAX_VIEWS = 64
CAPTURE_KEYS = ("camera", "exposure_us", "gain_db", "lights", "stage_deg")  # those that change a view's frames

# How a view knows where the part is: it never moves, it is located there, it is as in the view followed,
# it is as there but for the stage's turn, or only whole frames can be inspected.
Placing = Literal["fixed", "located", "same", "turned", "unknown"]


def _not_newer(number: object) -> object:
    if isinstance(number, int) and number > 1:
        raise ValueError(f"{number} belongs to a newer version of station. Upgrade this one.")
    return number


class View(Settings):
    """How a frame is taken, and how the part is found in it. `Recipe.view` fills in what is left out."""

    camera: str | None = None
    """A camera's name in the wiring. By default the only one."""
    exposure_us: Positive | None = None
    """By default the wiring's."""
    gain_db: float | None = None
    """By default the wiring's."""
    lights: dict[str, Share] = Field(default_factory=dict)
    """Levels by name, such as `{ dome = 0.8 }`. By default the wiring's."""
    stage_deg: float | None = None
    """Where the stage turns to. By default it does not move."""
    bracket_ev: Stops = ()
    """Further exposures, in stops. Models see their fusion; gauges measure the view's own exposure."""
    mm_per_px: Positive | None = None
    """The scale. By default the calibration's, which serves only the main view's camera, and also undoes tilt and
    distortion."""
    quality: Quality = Quality()
    """When its image is unusable."""
    reference: FileName | None = None
    """The view's own picture of a good part, to draw on."""
    levels: Annotated[tuple[Level, ...], Field(max_length=MAX_LEVELS)] = ()
    """To locate the part in that picture."""
    anchor: Name | None = None
    """The level that regions and gauges move with. By default the first."""
    follows: Name | None = None
    """For a view with no reference, the earlier view whose reference it shares. By default `main`."""
    relocate: bool = False
    """Locate the part here, though its place could be worked out."""
    stage_centre: tuple[Coordinate, Coordinate] | None = None
    """Where the stage turns in this view's frame, for the views that follow it."""
    stage_clockwise: bool = False
    """It turns clockwise on screen as its angle grows."""


class Recipe(Settings):
    format: Annotated[Literal[1], BeforeValidator(_not_newer)]
    """The version of this file's format."""
    id: Annotated[int, Field(ge=1, le=65535, strict=True)]
    """The PLC's number for the recipe."""
    name: Name
    """A name for people."""
    reference: FileName | None = None
    """A picture of a good part, to draw levels, regions and gauges on. Frames must then have its size."""
    deadline_s: Annotated[float, Field(gt=0, le=600)] = 5.0
    """For a whole cycle, recovery included."""
    provider: Literal["auto", "cpu", "cuda", "tensorrt"] = "auto"
    """What runs the models."""
    views: Annotated[dict[str, View], Field(max_length=MAX_VIEWS)] = Field(default_factory=dict)
    """How each frame is taken. `main` is always taken, and first."""
    locate: Locate | None = None
    """How the part is found."""
    inspect: Inspect | None = None
    """What is looked for on it. A recipe has this, `[locate]`, or both."""
    robot: Guidance = Guidance()
    """How the pose becomes the robot's."""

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

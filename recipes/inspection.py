"""The `[inspect]` table of a recipe: what to look for, where, and how much of it a good part may have."""

from enum import StrEnum
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from imaging.settings import Settings
from recipes.values import Angle, Coordinate, Name, PixelBox, Positive, Score, Share, refuse_twins

MAIN_VIEW = "main"
MAX_MODELS, MAX_ITEMS, MAX_CORNERS = 8, 256, 256


class DefectModel(Settings):
    """A detector or a patch classifier. With no `views` or `regions` it looks at all of them."""

    file: str | None = None
    shipped: Annotated[str, Field(pattern=r"^[\w-]+$")] | None = None  # one that comes with station; `file` wins
    min_score: Score | None = None  # by default, what its training recommends
    views: tuple[Name, ...] = ()
    regions: tuple[Name, ...] = ()
    scale: Annotated[float, Field(ge=0.02, le=8)] | None = None  # resizes frames, in place of the model's own figure
    tiling: Literal["auto", "tiles", "whole"] = "auto"
    tile_px: Annotated[int, Field(ge=64, le=4096)] | None = None
    overlap: Annotated[float, Field(ge=0, le=0.75)] = 0.25

    @model_validator(mode="after")
    def _named(self) -> Self:
        if not (self.file or self.shipped):
            raise ValueError('name the model, as in file = "model.onnx".')
        return self


class Region(Settings):
    """Drawn on the reference of its views. With no `views`, those are the main view and all that follow it."""

    name: Name
    box: PixelBox | None = None
    shape: Literal["box", "ellipse"] = "box"
    angle_deg: Angle = 0.0  # about the box's centre
    hole: Annotated[float, Field(ge=0, lt=1)] = 0.0  # the share of its width that is left out in the middle
    polygon: Annotated[tuple[tuple[Coordinate, Coordinate], ...], Field(max_length=MAX_CORNERS)] = ()
    ignore: Annotated[tuple[PixelBox, ...], Field(max_length=MAX_ITEMS)] = ()
    views: tuple[Name, ...] = ()

    @model_validator(mode="after")
    def _one_outline(self) -> Self:
        if bool(self.box) == bool(self.polygon):
            raise ValueError("give either a box or a polygon.")
        if self.polygon and (len(self.polygon) < 3 or self.shape != "box" or self.angle_deg or self.hole):
            raise ValueError("a polygon is three or more [x, y] corners, and takes no shape, angle_deg or hole.")
        return self


class Caliper(Settings):
    """Scans along the box's width, once that is turned by `angle_deg` about its centre, for an edge across it.

    A circle's box is drawn around it, and is scanned outward.
    """

    box: PixelBox
    shape: Literal["line", "circle"] = "line"
    search_px: Annotated[float, Field(ge=4, le=1000)] | None = None  # either side of a circle
    angle_deg: Angle = 0.0
    edge: Literal["any", "rising", "falling"] = "any"  # rising is from dark to bright
    choose: Literal["strongest", "first", "last"] = "strongest"
    min_contrast: Annotated[float, Field(gt=0, le=1)] = 0.08  # of white


class GaugeKind(StrEnum):
    WIDTH = "width"  # between two opposite edges in the box
    DISTANCE = "distance"  # from the edge in the box to the edge in `to`; of a circle, its centre
    ANGLE = "angle"  # between those two edges
    DIAMETER = "diameter"  # of the circle that the box is drawn around
    BRIGHTNESS = "brightness"  # the box's mean, as a share of white
    AREA = "area"  # of the largest blob in the box


class Gauge(Caliper):
    """Drawn on the reference of its view. With neither `min` nor `max`, it only has to be measurable."""

    name: Name
    kind: GaugeKind
    view: Name = MAIN_VIEW
    to: Caliper | None = None
    blob: Literal["dark", "bright"] = "dark"
    threshold: Share = 0.5  # of white, between a blob and its ground
    unit: Literal["mm", "px"] = "mm"  # of a length, and squared of an area
    min: float | None = None
    max: float | None = None

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if (self.kind in (GaugeKind.DISTANCE, GaugeKind.ANGLE)) != bool(self.to):
            raise ValueError("a distance or an angle needs a second caliper, to = { box = [...] }; no other takes one.")
        if self.kind not in (GaugeKind.DISTANCE, GaugeKind.DIAMETER) and "circle" in (c.shape for c in self.calipers):
            raise ValueError('shape = "circle" is for a distance or a diameter.')
        if self.min is not None and self.max is not None and self.min > self.max:
            raise ValueError("min is above max. Swap them.")
        if self.kind is GaugeKind.BRIGHTNESS and not all(0 <= end <= 1 for end in (self.min or 0, self.max or 0)):
            raise ValueError("a brightness is a share of white, so its limits lie from 0 to 1.")
        if self.kind in (GaugeKind.BRIGHTNESS, GaugeKind.AREA):
            if self.min is None and self.max is None:
                raise ValueError(f"a gauge of {self.kind} always has a value, so it needs min or max.")
        elif min(side for each in self.calipers for side in each.box[2:]) < 8:
            raise ValueError("a caliper's box needs at least 8 px a side.")
        return self

    @property
    def calipers(self) -> list[Caliper]:
        first = self.model_copy(update={"shape": "circle"}) if self.kind is GaugeKind.DIAMETER else self
        return [first, self.to] if self.to else [first]

    @property
    def symbol(self) -> str:
        """The unit of its readings and limits."""
        others = {GaugeKind.ANGLE: "deg", GaugeKind.BRIGHTNESS: "", GaugeKind.AREA: f"{self.unit}2"}
        return others.get(self.kind, self.unit)


class Rule(Settings):
    """What a good part may have, of one class (or any) in one region (or any). Every rule that applies must hold."""

    name: Name | None = None
    label: Name | None = None
    region: Name | None = None
    ignore: bool = False  # allow any number, of any size
    min_score: Score | None = None  # a fainter defect does not count
    min_size_mm: Positive | None = None  # nor does a smaller one
    min_size_px: Positive | None = None
    max_size_mm: Positive | None = None
    max_size_px: Positive | None = None
    max_count: Annotated[int, Field(ge=0)] | None = None  # by default none, or any number under a max_size

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.in_mm and (self.min_size_px or self.max_size_px):
            raise ValueError("give sizes in mm or in px, not both.")
        if self.min_size and self.max_size and self.min_size > self.max_size:
            raise ValueError("min_size is above max_size. Swap them.")
        if self.ignore and (self.min_score or self.min_size or self.max_size or self.max_count is not None):
            raise ValueError("ignore = true allows everything, so it takes no limits.")
        if self.ignore and not (self.label or self.region):
            raise ValueError("ignore = true would pass every part. Name a label or a region.")
        return self

    @property
    def in_mm(self) -> bool:
        return bool(self.min_size_mm or self.max_size_mm)

    @property
    def min_size(self) -> float | None:
        return self.min_size_mm or self.min_size_px

    @property
    def max_size(self) -> float | None:
        return self.max_size_mm or self.max_size_px


class Quality(Settings):
    """Past these limits, inside its regions, a view's image is unusable."""

    min_brightness: Share = 0.04  # of white, that its brightest hundredth must reach
    max_clipped: Share | None = None
    max_blur_px: Positive | None = None


class Inspect(Settings):
    models: Annotated[tuple[DefectModel, ...], Field(max_length=MAX_MODELS)] = ()
    regions: Annotated[tuple[Region, ...], Field(max_length=MAX_ITEMS)] = ()
    gauges: Annotated[tuple[Gauge, ...], Field(max_length=MAX_ITEMS)] = ()
    rules: Annotated[tuple[Rule, ...], Field(max_length=MAX_ITEMS)] = ()
    fusion_model: str | None = None  # for the views that have a bracket

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if not (self.models or self.gauges):
            raise ValueError("it would pass every part. Add a table [[inspect.models]] or [[inspect.gauges]].")
        if not self.models and (self.rules or self.regions):
            raise ValueError("regions and rules are for the defects that a model finds. Add [[inspect.models]].")
        refuse_twins((region.name for region in self.regions), "regions")
        refuse_twins((gauge.name for gauge in self.gauges), "gauges")
        return self

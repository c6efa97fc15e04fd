"""The `[inspect]` table of a recipe: what to look for, where, and how much of it a good part may have."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from imaging.settings import FileName, Settings
from recipes.gauges import Gauge
from recipes.values import Angle, Coordinate, Name, PixelBox, Positive, Score, Share, refuse_twins

MAX_MODELS, MAX_ITEMS, MAX_CORNERS = 8, 256, 256
Names = Annotated[tuple[Name, ...], Field(max_length=MAX_ITEMS)]


class DefectModel(Settings):
    """A detector or a patch classifier. With no `views` or `regions` it looks at all of them."""

    file: FileName | None = None
    """A detector, yours from Ultralytics included, or a patch classifier."""
    shipped: Annotated[str, Field(pattern=r"^[\w-]+$")] | None = None
    """In its place, one that comes with station: `"classifier"`. A revision keeps a copy."""
    min_score: Score | None = None
    """Its threshold. By default what its training recommends."""
    views: Names = ()
    """Where it looks. By default in all."""
    regions: Names = ()
    """Likewise."""
    scale: Annotated[float, Field(ge=0.02, le=8)] | None = None
    """Frames are resized by this first. By default the model's own figure."""
    tiling: Literal["auto", "tiles", "whole"] = "auto"
    """How a detector covers a large frame."""
    tile_px: Annotated[int, Field(ge=64, le=4096)] | None = None
    """The side of a tile. By default the model's."""
    overlap: Annotated[float, Field(ge=0, le=0.75)] = 0.25
    """The share of a tile that its neighbour also covers."""

    @model_validator(mode="after")
    def _named(self) -> Self:
        if not (self.file or self.shipped):
            raise ValueError('name the model, as in file = "model.onnx".')
        return self


class Region(Settings):
    """Drawn on the reference of its views. With no `views`, those are the main view and all that follow it."""

    name: Name
    """For rules, models and results."""
    box: PixelBox | None = None
    """`[x, y, width, height]` on the reference."""
    shape: Literal["box", "ellipse"] = "box"
    """The box itself, or the ellipse inside it."""
    angle_deg: Angle = 0.0
    """Turned counter-clockwise about its centre."""
    hole: Annotated[float, Field(ge=0, lt=1)] = 0.0
    """The share of its width that is left out in the middle, to make a ring."""
    polygon: Annotated[tuple[tuple[Coordinate, Coordinate], ...], Field(max_length=MAX_CORNERS)] = ()
    """In place of the box: `[[x, y], ...]`."""
    ignore: Annotated[tuple[PixelBox, ...], Field(max_length=MAX_ITEMS)] = ()
    """Boxes that are left out."""
    views: Names = ()
    """They must share one reference. By default `main` and all that follow it."""

    @model_validator(mode="after")
    def _one_outline(self) -> Self:
        if bool(self.box) == bool(self.polygon):
            raise ValueError("give either a box or a polygon.")
        if self.polygon and (len(self.polygon) < 3 or self.shape != "box" or self.angle_deg or self.hole):
            raise ValueError("a polygon is three or more [x, y] corners, and takes no shape, angle_deg or hole.")
        return self


class Rule(Settings):
    """What a good part may have, of one class (or any) in one region (or any). Every rule that applies must hold."""

    name: Name | None = None
    """For results. By default `rule N`."""
    label: Name | None = None
    """The class that it covers; by default any. One that no model has is refused on loading."""
    region: Name | None = None
    """The region that it covers; by default any."""
    ignore: bool = False
    """Allow any number, of any size."""
    min_score: Score | None = None
    """A fainter defect does not count. By default the model's threshold, and it may be lower than that."""
    min_size_mm: Positive | None = None
    """Nor does a smaller one."""
    min_size_px: Positive | None = None
    """The same, in pixels."""
    max_size_mm: Positive | None = None
    """A larger one fails the part."""
    max_size_px: Positive | None = None
    """The same, in pixels."""
    max_count: Annotated[int, Field(ge=0)] | None = None
    """Over all views. By default 0, or any number with a `max_size`."""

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

    min_brightness: Share = 0.04
    """The share of white that a region's brightest hundredth must reach, or it is `too_dark`."""
    max_clipped: Share | None = None
    """With a greater share clipped, a region is `saturated`. By default 0.5, or 0.99 of the frame in a view with only
    gauges."""
    max_blur_px: Positive | None = None
    """With wider edges, a view is `blurred`. By default 3 (4.5 for a whole frame) or twice the reference's, whichever
    is more."""


class Inspect(Settings):
    models: Annotated[tuple[DefectModel, ...], Field(max_length=MAX_MODELS)] = ()
    """What finds defects."""
    regions: Annotated[tuple[Region, ...], Field(max_length=MAX_ITEMS)] = ()
    """Where defects count."""
    gauges: Annotated[tuple[Gauge, ...], Field(max_length=MAX_ITEMS)] = ()
    """What is measured."""
    rules: Annotated[tuple[Rule, ...], Field(max_length=MAX_ITEMS)] = ()
    """Which defects a good part may have."""
    fusion_model: FileName | None = None
    """An ONNX file from `station train fusion`, for the views that have a bracket. By default fusion is classical."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if not (self.models or self.gauges):
            raise ValueError("it would pass every part. Add a table [[inspect.models]] or [[inspect.gauges]].")
        if not self.models and (self.rules or self.regions):
            raise ValueError("regions and rules are for the defects that a model finds. Add [[inspect.models]].")
        refuse_twins((region.name for region in self.regions), "regions")
        refuse_twins((gauge.name for gauge in self.gauges), "gauges")
        return self

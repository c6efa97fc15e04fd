"""The `[[inspect.gauges]]` tables of a recipe: what is measured, and between which limits."""

from enum import StrEnum
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from imaging.settings import Settings
from recipes.values import MAIN_VIEW, Angle, Name, PixelBox, Share


class Caliper(Settings):
    """Scans along the box's width, once that is turned by `angle_deg` about its centre, for an edge across it.

    A circle's box is drawn around it, and is scanned outward.
    """

    box: PixelBox
    """The caliper scans along the box's width. Leave 5 px beyond each edge. A circle's box is drawn around it."""
    shape: Literal["line", "circle"] = "line"
    """A distance may begin or end at a circle."""
    search_px: Annotated[float, Field(ge=4, le=1000)] | None = None
    """A circle is sought this far either side of where it is drawn. By default a fifth of its radius, and at least
    8."""
    angle_deg: Angle = 0.0
    """The box is turned by this, about its centre."""
    edge: Literal["any", "rising", "falling"] = "any"
    """Rising is dark to bright along the scan, or outward. For a width, it is the first edge's."""
    choose: Literal["strongest", "first", "last"] = "strongest"
    """Among equal edges, take the first or the last."""
    min_contrast: Annotated[float, Field(gt=0, le=1)] = 0.08
    """Of white, over 7 px."""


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
    """For results."""
    kind: GaugeKind
    """What it measures."""
    view: Name = MAIN_VIEW
    """On whose reference it is drawn, and in whose frame it measures."""
    to: Caliper | None = None
    """The second caliper of a distance or an angle: `to = { box = [700, 380, 40, 80] }`."""
    blob: Literal["dark", "bright"] = "dark"
    """For an area: bright blobs lie above the threshold, and dark ones below."""
    threshold: Share = 0.5
    """Of white, between a blob and its ground."""
    unit: Literal["mm", "px"] = "mm"
    """Of a length, and squared of an area."""
    min: float | None = None
    """The least that passes. With neither limit, a caliper only has to find its edges."""
    max: float | None = None
    """The most that passes."""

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

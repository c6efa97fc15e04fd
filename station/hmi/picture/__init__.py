"""A picture of any size to zoom, pan and draw on."""

from station.hmi.picture.element import Picture
from station.hmi.picture.shapes import Shape, Tone
from station.hmi.picture.tiles import router

__all__ = ["Picture", "Shape", "Tone", "router"]

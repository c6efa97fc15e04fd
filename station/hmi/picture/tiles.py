"""A picture's pixels reach the browser as one small overview, then as the tiles in sight at the zoom in use."""

import math
import secrets
import threading
from weakref import WeakValueDictionary

import cv2
from fastapi import APIRouter, HTTPException, Response

from imaging.pixels import Image, to_eight_bits

TILE_PX = 512
OVERVIEW_PX = 1024
_JPEG = (cv2.IMWRITE_JPEG_QUALITY, 88)
_PNG = (cv2.IMWRITE_PNG_COMPRESSION, 1, cv2.IMWRITE_PNG_STRATEGY, cv2.IMWRITE_PNG_STRATEGY_HUFFMAN_ONLY)

router = APIRouter(prefix="/picture", include_in_schema=False)
_shown: WeakValueDictionary[str, "Pyramid"] = WeakValueDictionary()


class Pyramid:
    """Level n is the image halved n times. Its address cannot be guessed, and lasts as long as it does."""

    def __init__(self, image: Image) -> None:
        self.image, self.token = image, secrets.token_urlsafe(18)
        self.height, self.width = image.shape[:2]
        self.top = max(0, math.ceil(math.log2(max(self.width, self.height) / OVERVIEW_PX)))
        self._levels: list[Image] = []
        self._lock = threading.Lock()
        _shown[self.token] = self

    def level(self, number: int) -> Image:
        with self._lock:
            if not self._levels:
                self._levels.append(to_eight_bits(self.image))
            while len(self._levels) <= number:
                self._levels.append(_halved(self._levels[-1]))
            return self._levels[number]


def _halved(image: Image) -> Image:
    """An odd side is padded, so that a pixel of level n covers exactly 2^n of the image's."""
    height, width = image.shape[:2]
    if height % 2 or width % 2:
        image = cv2.copyMakeBorder(image, 0, height % 2, 0, width % 2, cv2.BORDER_REPLICATE)
    return cv2.resize(image, (image.shape[1] // 2, image.shape[0] // 2), interpolation=cv2.INTER_AREA)


@router.get("/{token}/overview")
def overview(token: str) -> Response:
    pyramid = _shown.get(token)
    return _encoded(pyramid.level(pyramid.top), exact=pyramid.top == 0) if pyramid else _gone()


@router.get("/{token}/tile/{level}/{column}/{row}")
def tile(token: str, level: int, column: int, row: int) -> Response:
    if not (pyramid := _shown.get(token)):
        return _gone()
    if not 0 <= level <= pyramid.top or min(column, row) < 0:
        raise HTTPException(404)
    pixels = pyramid.level(level)[row * TILE_PX :, column * TILE_PX :][:TILE_PX, :TILE_PX]
    if not pixels.size:
        raise HTTPException(404)
    return _encoded(pixels, exact=level == 0)


@router.get("/{token}/value/{x}/{y}")
def value(token: str, x: int, y: int) -> list[int]:
    """What the sensor measured there, at its own depth: grey, or red, green and blue."""
    pyramid = _shown.get(token)
    if not pyramid or not (0 <= x < pyramid.width and 0 <= y < pyramid.height):
        return []
    return [int(channel) for channel in pyramid.image[y, x].reshape(-1)[2::-1]]


def _encoded(pixels: Image, *, exact: bool) -> Response:
    """Single pixels are never shown through a lossy format."""
    data = cv2.imencode(".png" if exact else ".jpg", pixels, _PNG if exact else _JPEG)[1].tobytes()
    return Response(data, media_type="image/png" if exact else "image/jpeg")


def _gone() -> Response:
    """A live view replaces its picture while tiles are on their way, which is no fault."""
    return Response(status_code=204)

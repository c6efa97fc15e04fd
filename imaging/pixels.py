"""Image arrays: 8 or 16 bits, grey (rows, columns) or colour (rows, columns, BGR)."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from imaging.errors import InputError

Image = NDArray[Any]
Floats = NDArray[np.float32]


def to_grey(image: Image) -> Image:
    """One channel at the same depth. A grey image is returned as it is."""
    if not isinstance(image, np.ndarray) or image.dtype not in (np.uint8, np.uint16):
        kind = image.dtype if isinstance(image, np.ndarray) else type(image).__name__
        raise InputError(f"An image must be a numpy array of uint8 or uint16, not {kind}.")
    if image.size == 0 or not (image.ndim == 2 or (image.ndim == 3 and image.shape[2] in (1, 3, 4))):
        raise InputError(f"An image must be rows x columns, with 1, 3 or 4 channels; this one is {image.shape}.")
    if image.ndim == 2:
        return image
    return image[..., 0] if image.shape[2] == 1 else cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)


def white_level(*images: Image) -> int:
    """The value at which the sensor clips. Cameras save 10, 12 or 14 bits in 16-bit files without saying so."""
    if images[0].dtype == np.uint8:
        return 255
    brightest = max(int(image.max(initial=0)) for image in images)
    white: int = next(level for level in (255, 1023, 4095, 16383, 65535) if level >= brightest)
    # A dim frame that was stretched to 16 bits, as our cameras' are, leaves some low bit unused. A 14-bit one does not.
    if white == 2**14 - 1 and ~int(np.bitwise_or.reduce(images[0], axis=None)) & 0xFF:
        return 2**16 - 1
    return white


def to_eight_bits(image: Image) -> Image:
    """The sensor's white becomes 255. An 8-bit image is returned as it is."""
    return image if image.dtype == np.uint8 else cv2.convertScaleAbs(image, alpha=255 / white_level(image))


def at_depth_of(image: Image, other: Image) -> Image:
    """For exposures of one scene that were saved at different depths."""
    if image.dtype == other.dtype:
        return image
    if other.dtype == np.uint8:
        return to_eight_bits(image)
    return np.asarray(np.rint(image * np.float32(white_level(other) / 255)), np.uint16)

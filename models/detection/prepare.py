"""From an image to a network's input. Training uses these too, so that a model sees on the line what it learned."""

import cv2
import numpy as np

from imaging.errors import InputError
from imaging.files import MAX_MEGAPIXELS
from imaging.pixels import Floats, Image, to_eight_bits, to_grey

PAD_LEVEL = 114
Size = tuple[int, int]  # width, height


def eight_bits(image: Image, channels: int) -> Image:
    """Grey, or BGR if the image and the network both have colour."""
    if channels == 1 or np.ndim(image) != 3 or image.shape[2] not in (3, 4):
        image = to_grey(image)
    else:
        to_grey(image[:1, :1])  # refuses what is not an image
        image = image[..., :3]
    return to_eight_bits(image)


def rescaled(image: Image, scale: float) -> Image:
    height, width = image.shape[:2]
    size = max(1, round(width * scale)), max(1, round(height * scale))
    if size == (width, height):
        return image
    if size[0] * size[1] > MAX_MEGAPIXELS * 1e6:
        raise InputError(f"At a scale of {scale:g}, the image would have over {MAX_MEGAPIXELS} megapixels. Lower it.")
    return cv2.resize(image, size, interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR)


def to_input(image: Image, channels: int, size: Size, corner: tuple[int, int] = (0, 0)) -> Floats:
    """An 8-bit image as (1, channels, height, width), RGB from 0 to 1, placed at `corner` and padded to `size`."""
    height, width = image.shape[:2]
    batch = np.empty((1, channels, size[1], size[0]), np.float32)
    if (width, height) != size:
        batch.fill(PAD_LEVEL / 255)
    inside = batch[0, :, corner[1] : corner[1] + height, corner[0] : corner[0] + width]
    np.divide(image if image.ndim == 2 else image.transpose(2, 0, 1)[::-1], np.float32(255), out=inside)
    return batch


def round_up(length: int, stride: int) -> int:
    return -(-length // stride) * stride

"""Templates that are in use somewhere in this process, so that editing one key of a recipe teaches nothing again."""

import hashlib
from typing import Any
from weakref import WeakValueDictionary

import numpy as np

from imaging.pixels import Image
from station.matching.template import Template

_in_use: WeakValueDictionary[str, Template] = WeakValueDictionary()


def template_of(image: Image, mask: Image | None, angle_range: tuple[float, float], **options: Any) -> Template:
    """`Template.teach`, which takes up to a second on a large box, and gives the same for the same."""
    digest = hashlib.sha256(repr((image.shape, image.dtype, angle_range, options)).encode())
    for pixels in (image,) if mask is None else (image, mask):
        digest.update(np.ascontiguousarray(pixels).data)
    if (template := _in_use.get(key := digest.hexdigest())) is None:
        template = _in_use[key] = Template.teach(image, mask, angle_range, **options)
    return template

"""TIFF files. Pillow cannot open all that cameras write, and OpenCV misreads some without a word."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path

import cv2
import numpy as np
import tifffile
from tifffile import COMPRESSION, PHOTOMETRIC, PLANARCONFIG

from imaging.errors import InputError
from imaging.headers import MAX_MEGAPIXELS, Header, decoding, too_large
from imaging.pixels import Image

_GREY = (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.MINISWHITE)

logging.getLogger("tifffile").setLevel(logging.CRITICAL)  # a bad file gets our message alone


@contextmanager
def opened_tiff(path: Path) -> Iterator[tuple[tifffile.TiffPage, Header]]:
    with decoding(path), tifffile.TiffFile(path) as tiff:
        page = tiff.pages.first
        if page.samplesperpixel > 5 or page.tilewidth * page.tilelength > MAX_MEGAPIXELS * 1e6:
            raise too_large(path)
        # A smaller page is a preview.
        others = (other.keyframe.imagewidth for other in islice(tiff.pages, 1, 3) if other.keyframe)
        several = page.imagedepth > 1 or page.imagewidth <= max(others, default=0)
        yield page, Header(page.imagewidth, page.imagelength, page.tags.valueof("Orientation"), several).checked(path)


def read_tiff(path: Path, flags: int) -> Image | None:
    """As `cv2.imdecode` should give it, and upright."""
    with opened_tiff(path) as (page, header):
        grey, samples = page.photometric in _GREY, page.samplesperpixel
        planes = samples > 1 and page.planarconfig == PLANARCONFIG.SEPARATE
        inverted = page.photometric == PHOTOMETRIC.MINISWHITE
        if page.dtype not in (bool, np.uint8, np.uint16):
            raise InputError(f"{path} holds {page.dtype} pixels. Save it with 8 or 16 bits.")
        # tifffile unpacks little without a further package, and sets no bound on what it does unpack.
        plain = page.compression == COMPRESSION.NONE and page.bitspersample in (8, 16)
        if plain and (grey or page.photometric == PHOTOMETRIC.RGB):
            pixels = np.atleast_3d(page.asarray(maxworkers=1))
            pixels = np.moveaxis(pixels, 0, 2) if planes else pixels
            if inverted:
                pixels[..., 0] = ~pixels[..., 0]
            if flags == cv2.IMREAD_UNCHANGED and samples > (1 if grey else 3):
                pixels = pixels[..., [0, 0, 0, 1] if grey else [2, 1, 0, 3]]
            else:
                pixels = pixels[..., 0] if grey else cv2.cvtColor(pixels[..., :3], cv2.COLOR_RGB2BGR)
            return header.upright(np.ascontiguousarray(pixels))
        if page.compression == COMPRESSION.ZSTD or (page.bitspersample > 8 and (planes or inverted or samples == 2)):
            raise InputError(f"{path} is a kind of TIFF that cannot be read as it is compressed. Save it uncompressed.")
        return cv2.imdecode(np.fromfile(path, np.uint8), flags)  # it turns a TIFF upright whatever the flags say

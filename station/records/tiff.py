"""Lossless image files that cost a cycle's worth of time: TIFF with horizontal differences and Zstandard."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import tifffile
import zstandard
from numba import njit

from imaging.errors import InputError
from imaging.files import replacing
from imaging.pixels import Image

FORMAT = 1
STRIP_BYTES = 2**20
# Sensor noise has no repeats worth looking for, so a tiny hash table leaves the work to the entropy coder.
_ZSTD = zstandard.ZstdCompressionParameters(
    strategy=zstandard.STRATEGY_FAST, window_log=17, hash_log=6, min_match=7, write_checksum=1, write_content_size=1
)

Page = tuple[Image, dict[str, Any]]  # pixels, and what to say of them


def write_pages(path: Path, pages: Sequence[Page]) -> None:
    """The file appears whole, and on disk."""
    with replacing(path) as draft, tifffile.TiffWriter(draft) as tiff:
        for image, facts in pages:
            rows = max(1, STRIP_BYTES // image[0].nbytes)
            tiff.write(
                _strips(_swap_red_and_blue(image), rows),
                shape=image.shape,
                dtype=image.dtype,
                photometric="minisblack" if image.ndim == 2 else "rgb",
                rowsperstrip=rows,
                compression="zstd",
                predictor="horizontal",
                description=json.dumps({"format": FORMAT, **facts}),
                metadata=None,
            )


def read_pages(path: Path) -> list[Page]:
    try:
        with tifffile.TiffFile(path) as tiff:
            first, *others = (_read_page(page.aspage(), tiff.filehandle, path) for page in tiff.pages)
            return [first, *others]
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    except Exception:  # a parser of damaged bytes has no narrower set of errors
        raise InputError(f"{path} is damaged.") from None


def _strips(image: Image, rows: int) -> Iterator[bytes]:
    packer = zstandard.ZstdCompressor(compression_params=_ZSTD)
    for top in range(0, len(image), rows):
        strip = image[top : top + rows]
        differences = np.empty(strip.shape, strip.dtype)
        differences[:, 0] = strip[:, 0]
        np.subtract(strip[:, 1:], strip[:, :-1], out=differences[:, 1:])
        yield packer.compress(differences.data)


def _read_page(page: tifffile.TiffPage, file: tifffile.FileHandle, path: Path) -> Page:
    facts = json.loads(page.description)
    if facts.pop("format") > FORMAT:
        raise InputError(f"{path} has a newer format than {FORMAT}, which this station reads. Update it.")
    image, unpacker = np.empty(page.shape, page.dtype), zstandard.ZstdDecompressor()
    rows = image.reshape(len(image), page.imagewidth, -1)
    for index, top in enumerate(range(0, len(image), page.rowsperstrip)):
        file.seek(page.dataoffsets[index])
        strip = rows[top : top + page.rowsperstrip]
        packed = unpacker.stream_reader(file.read(page.databytecounts[index]))
        if packed.readinto(strip.data) != strip.nbytes or packed.read(1):  # reading on checks the checksum
            raise EOFError
        _add_up(strip)
    return _swap_red_and_blue(image), facts


def _swap_red_and_blue(image: Image) -> Image:
    return image if image.ndim == 2 else np.ascontiguousarray(image[..., [2, 1, 0, *range(3, image.shape[2])]])


@njit(nogil=True, cache=True)  # type: ignore[untyped-decorator]
def _add_up(strip: Image) -> None:
    """Along each row, as numpy's cumsum, which takes eight times as long."""
    for y in range(strip.shape[0]):
        for channel in range(strip.shape[2]):
            total = 0
            for x in range(strip.shape[1]):
                total += strip[y, x, channel]
                strip[y, x, channel] = total

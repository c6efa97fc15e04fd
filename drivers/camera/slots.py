"""Frame-sized blocks of memory that the station and one camera process both see.

They have no name in any file system, so nothing is left behind however either process ends.
"""

import math
import mmap
import os
import sys
import tempfile
import uuid
from dataclasses import dataclass, field
from typing import Self

import numpy as np
from numpy.typing import DTypeLike

from imaging.pixels import Image

SLOT_COUNT = 9


@dataclass
class Slots:
    """A slot takes no memory until a frame is put in it."""

    files: tuple[int, ...] = ()
    tag: str = field(default_factory=lambda: f"station-{uuid.uuid4().hex}")
    _maps: dict[int, mmap.mmap] = field(default_factory=dict)

    @classmethod
    def create(cls) -> Self:
        return cls(() if sys.platform == "win32" else tuple(_nameless_file() for _ in range(SLOT_COUNT)))

    def for_child(self) -> "Slots":
        return Slots(self.files, self.tag)

    def image(self, index: int, shape: tuple[int, ...], dtype: DTypeLike) -> Image:
        """An array over the slot. It stays valid after `close`."""
        size = max(1, math.prod(shape) * np.dtype(dtype).itemsize)
        if index not in self._maps or len(self._maps[index]) != size:
            if sys.platform == "win32":
                self._maps[index] = mmap.mmap(-1, size, tagname=f"{self.tag}-{index}-{size}")
            else:
                os.ftruncate(self.files[index], size)
                self._maps[index] = mmap.mmap(self.files[index], size)
        return np.ndarray(shape, dtype, self._maps[index])

    def close(self) -> None:
        files, self.files, self._maps = self.files, (), {}
        for file in files:
            os.close(file)


def _nameless_file() -> int:
    if hasattr(os, "memfd_create"):
        return int(os.memfd_create("station-frame"))
    with tempfile.TemporaryFile() as file:
        return os.dup(file.fileno())

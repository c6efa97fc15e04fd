"""Keeping a station's memory near what it really holds."""

import ctypes
import platform

M_ARENA_MAX = -8  # from glibc's malloc.h


def share_one_heap() -> None:
    """Call it before threads start. glibc would give each its own heap, and each would keep the frames freed there."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(M_ARENA_MAX, 1)

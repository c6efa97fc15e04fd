"""How glibc's allocator treats large arrays. Each call holds for the rest of the process; elsewhere it does nothing."""

import ctypes
import platform

M_TRIM_THRESHOLD, M_MMAP_MAX, M_ARENA_MAX = -1, -4, -8  # from malloc.h


def share_one_heap() -> None:
    """Call it before threads start. Each would get its own heap, and each would keep the frames freed there."""
    _set(M_ARENA_MAX, 1)


def keep_freed_memory() -> None:
    """For training, where faulting memory in afresh takes an eighth of each step on a CPU."""
    _set(M_TRIM_THRESHOLD, 2**31 - 1)
    _set(M_MMAP_MAX, 0)


def _set(option: int, value: int) -> None:
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(option, value)

"""How glibc's allocator treats large arrays. With any other allocator, these calls do nothing."""

import ctypes
import platform

M_TRIM_THRESHOLD, M_MMAP_MAX, M_ARENA_MAX = -1, -4, -8  # from malloc.h
_GLIBC = platform.libc_ver()[0] == "glibc"


def share_one_heap() -> None:
    """Call it before threads start. Each would get its own heap, and each would keep the frames freed there."""
    _set(M_ARENA_MAX, 1)


def keep_freed_memory() -> None:
    """For training, where faulting memory in afresh takes an eighth of each step on a CPU."""
    _set(M_TRIM_THRESHOLD, 2**31 - 1)
    _set(M_MMAP_MAX, 0)


def return_freed_memory() -> None:
    """After a burst such as teaching. The holes that it leaves in the heap would otherwise stay resident."""
    if _GLIBC:
        ctypes.CDLL(None).malloc_trim(0)


def _set(option: int, value: int) -> None:
    if _GLIBC:
        ctypes.CDLL(None).mallopt(option, value)

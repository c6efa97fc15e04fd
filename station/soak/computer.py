"""Faults of the computer itself. Each holds for the whole process, and the station is told nothing."""

import sys
import time

DISK_CAN_FILL = sys.platform != "win32"
_HOUR_S = 3600.0
_true_time_ns = time.time_ns


def fill_disk(full: bool) -> None:
    """With a file size limit of 0, the kernel fails every write to a file: SQLite's, the images' and the log's."""
    if sys.platform != "win32":
        import resource

        _, most = resource.getrlimit(resource.RLIMIT_FSIZE)
        resource.setrlimit(resource.RLIMIT_FSIZE, (0 if full else most, most))


def step_clock(way: str) -> None:
    """Step the wall clock as this process reads it. Like a real step, it leaves the monotonic clock alone."""
    now_s, true_s = time.time(), _true_time_ns() / 1e9
    new_s = {
        "hour_back": now_s - _HOUR_S,
        "hour_on": now_s + _HOUR_S,
        "years_on": true_s + 10 * 365 * 24 * _HOUR_S,
        "to_1970": 24 * _HOUR_S,  # as after a flat battery
        "set_right": true_s,
    }[way]
    offset_ns = round(1e9 * (new_s - true_s))
    time.time_ns = lambda: _true_time_ns() + offset_ns
    time.time = lambda: time.time_ns() / 1e9

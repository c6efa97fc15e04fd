"""Leaving the processor to the line."""

import os
import sys
from contextlib import suppress

KEEP_PRIORITY = "STATION_KEEP_PRIORITY"  # for a machine so loaded that a low priority gets no time at all


def yield_to_the_line(*, idle: bool = False) -> None:
    """Run below a station on this machine; with `idle`, only on spare time. Call it before starting threads."""
    if os.environ.get(KEEP_PRIORITY):
        return
    if sys.platform == "win32":
        import psutil

        psutil.Process().nice(psutil.IDLE_PRIORITY_CLASS if idle else psutil.BELOW_NORMAL_PRIORITY_CLASS)
    else:
        os.nice(19 if idle else 10)
    if sys.platform == "linux":
        with suppress(OSError):  # under either policy, waking up never takes a core from the controller
            os.sched_setscheduler(0, os.SCHED_IDLE if idle else os.SCHED_BATCH, os.sched_param(0))

"""How many threads are worth running."""

import os


def local_cores() -> int:
    """Those that this process may use, which in a container or under `taskset` are fewer than the machine's."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1

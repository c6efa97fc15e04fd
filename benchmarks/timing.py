"""How every benchmark takes a time."""

import math
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

STATION = Path(sys.executable).with_name("station")

# A child's peak memory starts from its parent's, so a small process in between does the measuring.
_MEASURE = """
import resource, subprocess, sys, time
began_s = time.perf_counter()
status = subprocess.call(sys.argv[1:], stdout=subprocess.DEVNULL)
print(time.perf_counter() - began_s, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)
sys.exit(status)
"""


class Cost(NamedTuple):
    seconds: float
    peak_mb: float

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s, {self.peak_mb:.0f} MB"


def elapsed_ms(work: Callable[[], object]) -> float:
    began_s = time.perf_counter()
    work()
    return 1e3 * (time.perf_counter() - began_s)


def median_ms(work: Callable[[], object], repeats: int = 7, patience_s: float = math.inf) -> float:
    """After one run to warm up, which counts only if it takes all of the patience."""
    times_ms = [elapsed_ms(work)]
    while len(times_ms) <= repeats and sum(times_ms) < 1e3 * patience_s:
        times_ms.append(elapsed_ms(work))
    return statistics.median(times_ms[1:] or times_ms)


def run_command(*words: object) -> Cost:
    """A whole program, from its launch to its exit, on Linux."""
    run = subprocess.run([sys.executable, "-S", "-c", _MEASURE, *map(str, words)], capture_output=True, text=True)
    if run.returncode:
        raise RuntimeError(f"{' '.join(map(str, words))} failed: {run.stderr[-1000:]}")
    return Cost(*map(float, run.stdout.split()))

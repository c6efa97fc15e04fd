"""What only a long run shows: whether the station grows, and whether its cycles keep their pace."""

import sys
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import psutil

WARM_UP = 500  # cycles, by when every way of every trouble has come up
SAMPLE_EVERY = 10
LEAST_SAMPLES = 50
# The most growth that is still flat, its unit, and the quartile at which the usual level lies. Memory dips whenever a
# recipe is taught afresh, while threads and handles come and go above theirs. A leak lifts every quartile.
GROWTH = {"memory": (10.0, " MB", 3), "threads": (0.5, "", 1), "handles": (0.5, "", 1)}
LEAST_TIMES = 200  # for a p99 that is more than the one worst cycle
MOST_SPREAD = 2.0


class Finding(NamedTuple):
    """`kept` is None if the run was too short to tell."""

    promise: str
    kept: bool | None
    figure: str


def measure(process: psutil.Process) -> dict[str, float]:
    if sys.platform == "win32":
        handles = process.num_handles()
    else:
        handles = process.num_fds()
    return {"memory": process.memory_info().rss / 1e6, "threads": process.num_threads(), "handles": handles}


@dataclass
class Vitals:
    """Give it only what follows the warm-up."""

    samples: list[dict[str, float]] = field(default_factory=list)
    times_ms: dict[str, list[float]] = field(default_factory=lambda: defaultdict(list))

    def findings(self) -> Iterator[Finding]:
        for name, (most, unit, quartile) in GROWTH.items():
            if len(values := [sample[name] for sample in self.samples]) < LEAST_SAMPLES:
                yield Finding(f"flat_{name}", None, f"needs {WARM_UP + SAMPLE_EVERY * LEAST_SAMPLES} cycles")
                continue
            quarter = len(values) // 4
            first, last = (sorted(part)[quartile * quarter // 4] for part in (values[:quarter], values[-quarter:]))
            figure = f"{first:.0f}{unit} in the first quarter, {last:.0f}{unit} in the last, {max(values):.0f} at most"
            yield Finding(f"flat_{name}", last - first <= most, figure)
        for name, times_ms in sorted(self.times_ms.items()):
            median, p99 = np.percentile(times_ms, (50, 99)).tolist()
            kept = p99 <= MOST_SPREAD * median if len(times_ms) >= LEAST_TIMES else None
            figure = f"median {median:.1f} ms, p99 {p99:.1f} ms ({p99 / median:.2f}x), in {len(times_ms)} cycles"
            yield Finding(f"steady_{name}", kept, figure)
        if not self.times_ms:
            yield Finding("steady", None, f"needs direct cycles after the first {WARM_UP}")

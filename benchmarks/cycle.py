"""The demo as a PLC sees it: time to ready, cycle time, Modbus reply time, memory and error.

Run with `python -m benchmarks.cycle [CYCLES [RECIPE]]`, on Linux.
"""

import json
import re
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import numpy as np

from benchmarks.timing import STATION, elapsed_ms
from station.demo.plc import Registers, SimPlc


class TimedPlc(SimPlc):
    def __init__(self, port: int) -> None:
        super().__init__(port)
        self.reply_ms: list[float] = []

    def read(self) -> Registers:
        start = time.perf_counter()
        registers = super().read()
        self.reply_ms.append(1e3 * (time.perf_counter() - start))
        return registers


def peak_mb(pid: int) -> float:
    return int(re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[0]) / 1024


def measure(data: Path, cycles: int, recipe: str) -> None:
    words = ["demo", "--external-plc", "--modbus-port", "0", "--seed", "1", "--format", "jsonl", "--data", str(data)]
    words += ["--recipe", recipe, "--http-port", "0"]
    start = time.perf_counter()
    with (
        (data / "rows.jsonl").open("w+") as output,
        subprocess.Popen([STATION, *words], stdout=output, stderr=subprocess.PIPE, text=True) as demo,
    ):
        assert demo.stderr
        try:
            port = next(int(found[1]) for line in demo.stderr if (found := re.search(r"127\.0\.0\.1:(\d+)", line)))
            ready_s = time.perf_counter() - start
            with TimedPlc(port) as plc:
                request_ms = [elapsed_ms(plc.request) for _ in range(cycles)]
            memory_mb = peak_mb(demo.pid)
        finally:
            demo.send_signal(signal.SIGTERM)
            demo.wait()
        output.seek(0)
        rows = [json.loads(line) for line in output]
    direct_ms = [row["ms"] for row in rows if row["pose_source"] == "direct"]
    print(f"  ready after          {ready_s:.2f} s")
    print(f"  frame to result      first {rows[0]['ms']:.1f} ms, median of direct poses {np.median(direct_ms):.1f} ms")
    for name, ms in (("request to answer", request_ms), ("Modbus reply", plc.reply_ms)):
        print(f"  {name:20} first {ms[0]:.1f} ms, median {np.median(ms):.1f} ms, p99 {np.percentile(ms, 99):.1f} ms")
    print(f"  peak memory          {memory_mb:.0f} MB")
    print(f"  worst error          {max(row['error_mm'] or 0 for row in rows):.4f} mm")
    readings = [(gauge, row["true_mm"]) for row in rows for gauge in row["gauges"] if gauge["unit"] == "mm"]
    if misses_mm := [abs(gauge["value"] - true_mm[gauge["name"]]) for gauge, true_mm in readings]:
        print(f"  worst gauge error    {max(misses_mm):.4f} mm")
    for (injected, outcome), count in sorted(
        Counter(
            (row["injected"] or "good", row.get("outcome") or row["pose_source"] or row["reason"]) for row in rows
        ).items()
    ):
        print(f"  {injected:12} {outcome:12} {count:4}")


if __name__ == "__main__":
    recipe = sys.argv[2] if sys.argv[2:] else "1"
    with tempfile.TemporaryDirectory() as folder:
        print("First start, with an empty data folder")
        measure(Path(folder), 5, recipe)
        print("Second start")
        measure(Path(folder), int(sys.argv[1]) if sys.argv[1:] else 300, recipe)

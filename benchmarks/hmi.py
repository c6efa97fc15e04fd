"""How soon the HMI shows a result or a lost connection, what it costs the line, and its trends on a million records.

Run with `python -m benchmarks.hmi [screen] [load] [trends] [--cycles N]`. It needs Linux, the dev extra and
chromium. The part `picture` takes the manual's screenshot again.
"""

import argparse
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from datetime import datetime
from pathlib import Path

import numpy as np
from playwright.sync_api import sync_playwright

from benchmarks.records import fill
from benchmarks.timing import STATION
from station.control.codes import Command
from station.hmi.operator.shift import STRIP
from station.hmi.operator.trends import PERIODS, edges_us
from station.link.priority import KEEP_PRIORITY
from station.pipeline.result import Reason, Verdict
from station.plc.registers import Reg
from station.records.database import Database
from station.records.folder import DataFolder
from station.records.reader import Records
from station.records.schema import RECORDS
from station.records.times import now_us
from station.records.trends import trend
from tests.hmi import bench
from tests.hmi.relay import relay

PAUSE_S = 0.5
BROWSERS = 5
LOADS = {
    "alone": None,
    "five browsers, and a replay at the priority that the HMI gives it": ["chrt", "--idle", "0"],
    "five browsers, and a replay from the command line": [],
}
PICTURE = Path("docs/images/operator.png")
# A time is noted once the picture is decoded and the frame that holds it has been painted.
_STOPWATCH = """() => {
  window.shown = {};
  const painted = (key) => requestAnimationFrame(() => setTimeout(() => (shown[key] ??= Date.now())));
  new MutationObserver(() => {
    const serial = document.querySelector(".verdict").dataset.serial;
    document.querySelector(".still.large img")?.decode().then(() => painted(serial));
    if (document.body.dataset.lost) painted("lost");
  }).observe(document.body, { subtree: true, attributeFilter: ["data-serial", "data-lost"] });
}"""


@contextmanager
def demo(commissioned: Path, name: str) -> Iterator[tuple[bench.Running, bench.Browsers]]:
    data = shutil.copytree(commissioned, commissioned.with_name(name))
    low = not os.environ.get(KEEP_PRIORITY)
    with bench.run_demo(data, "--seed", 1, low_priority=low) as running, sync_playwright() as playwright:
        yield running, bench.Browsers(bench.launch(playwright), running)
    shutil.rmtree(data)


def run_cycles(station: bench.Running, count: int, recipe_id: int = 1) -> list[dict]:
    with station.plc() as plc:
        plc.request(Command.SELECT, recipe_id)
        for number in range(count):
            plc.request(serial=f"R{recipe_id}-{number}")
            time.sleep(PAUSE_S)
    with Records(station.data) as records:
        return [{**record.to_json(), "time_ms": record.time_us / 1e3} for record in records.page(size=count)]


def screen(commissioned: Path, cycles: int) -> None:
    """From the moment that a result's record is made, which is before the PLC can read it."""
    with demo(commissioned, "screen") as (station, browse), relay(station.url) as (url, plugged):
        page = browse()
        page.evaluate(_STOPWATCH)
        for recipe_id in (1, 2):
            began_s = sum(station.hmi.cpu_times()[:2])
            rows = run_cycles(station, max(2, cycles // 3), recipe_id)
            cpu_ms = 1e3 * (sum(station.hmi.cpu_times()[:2]) - began_s) / len(rows)
            shown = page.evaluate("shown")
            ms = [shown[row["serial"]] - row["time_ms"] for row in rows if row["serial"] in shown]
            print(
                f"  recipe {recipe_id}, result to screen: median {np.median(ms):.0f} ms, worst {max(ms):.0f} ms; "
                f"{len(ms)} of {len(rows)} shown; the HMI spent {cpu_ms:.0f} ms of CPU on each"
            )
        print(f"  the HMI holds {station.hmi.memory_info().rss / 1e6:.0f} MB")
        signal_it = station.process.send_signal
        for name, cut, mend in (
            ("cable pulled", plugged.clear, plugged.set),
            ("controller frozen", lambda: signal_it(signal.SIGSTOP), lambda: signal_it(signal.SIGCONT)),
            ("HMI killed", lambda: station.hmi.kill(), lambda: None),
        ):
            page.goto(url)
            page.wait_for_selector("body[data-ready][data-lost='']", state="attached")
            page.evaluate(_STOPWATCH)
            began_ms = 1e3 * time.time()
            cut()
            print(f"  {name}: shown after {page.wait_for_function('shown.lost').json_value() - began_ms:.0f} ms")
            mend()


@contextmanager
def replaying(data: Path, prefix: list[str]) -> Iterator[None]:
    """`station replay --records`, over and over."""
    ended = threading.Event()

    def again() -> None:
        while not ended.is_set():
            words = [*prefix, STATION, "replay", "--records", "--with-frames", "--data", data]
            with subprocess.Popen(words, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as replay:
                while replay.poll() is None and not ended.wait(0.1):
                    pass
                replay.terminate()

    (thread := threading.Thread(target=again)).start()
    try:
        yield
    finally:
        ended.set()
        thread.join()


def load(commissioned: Path, cycles: int) -> None:
    """The same parts each time. The browsers run on this machine too, at normal priority."""
    alone = {}
    for name, prefix in LOADS.items():
        with demo(commissioned, "load") as (station, browse):
            run_cycles(station, 10)
            for _ in range(0 if prefix is None else BROWSERS):
                browse()
            with nullcontext() if prefix is None else replaying(station.data, prefix):
                rows = run_cycles(station, cycles)
        print(f"  {name}")
        for key, part in (("cycle_ms", "whole cycle"), ("ms", "pipeline alone")):
            median, p99 = np.percentile([row[key] for row in rows], (50, 99))
            print(f"    {part}: median {median:.1f} ms, p99 {p99:.1f} ms ({p99 / alone.setdefault(key, p99) - 1:+.0%})")


def trends(commissioned: Path, _: int) -> None:
    fill(data := commissioned.with_name("million"), 1_000_000, now_us())
    with Database(DataFolder(data).records, RECORDS, write=True) as database:
        database.rows("UPDATE outcomes SET revision = 5 * recipe_id + revision, recipe_id = 1")  # the hardest case
    with Records(data) as records:
        for name, period in PERIODS.items():
            began_s, cpu_s = time.perf_counter(), time.process_time()
            parts = sum(step.counts["cycles"] for step in trend(records, 1, edges_us(period, datetime.now())))
            ms, cpu_ms = 1e3 * (time.perf_counter() - began_s), 1e3 * (time.process_time() - cpu_s)
            print(f"  trends over {name}: {parts:,} parts in {ms:.0f} ms ({cpu_ms:.0f} ms of CPU)")


def picture(commissioned: Path, _: int) -> None:
    """The manual's picture of the operator's screen: a failed plate, with the strip of rejects full."""
    with demo(commissioned, "picture") as (station, browse), station.plc() as plc:
        page, rejects = browse("operator"), 0
        for number in range(1, 200):
            registers = plc.request(recipe_id=2, serial=f"PL{number:06}")
            rejects += registers[Reg.VERDICT] != Verdict.PASS
            time.sleep(PAUSE_S)
            if rejects >= STRIP and registers[Reg.REASON] == Reason.DEFECT:
                break
        bench.expect(page.locator(".counts .parts .value")).to_have_text(str(number))
        page.wait_for_timeout(2000)
        page.screenshot(path=PICTURE)


def main() -> None:
    parts = {part.__name__: part for part in (screen, load, trends, picture)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["screen", "load", "trends"], help=", ".join(parts))
    parser.add_argument("--cycles", type=int, default=150)
    options = parser.parse_args()
    if unknown := set(options.parts) - set(parts):
        sys.exit(f"There is no part {min(unknown)}. They are: {', '.join(parts)}.")
    with tempfile.TemporaryDirectory() as scratch:
        commissioned = Path(scratch) / "commissioned"
        if options.parts != ["trends"]:
            bench.commission(commissioned)
        for name in options.parts:
            print(name, flush=True)
            parts[name](commissioned, options.cycles)


if __name__ == "__main__":
    main()

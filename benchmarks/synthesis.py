"""Whether synthetic images help a detector that has few real defects, and how fast patches are blended.

python -m benchmarks.synthesis DATA_DIR [--only magnetic_tile] [--sources warped gan] [--minutes 10] [--seeds 3]
python -m benchmarks.synthesis DATA_DIR --speed

DATA_DIR holds the public sets as magnetic_tile, kolektor_sdd and neu_det. Run it again, and it goes on where it was.
"""

import argparse
import subprocess
import tempfile
import time
from itertools import islice
from pathlib import Path

from benchmarks.timing import STATION

CLASSES = {"magnetic_tile": ("Blowhole", "Break", "Crack"), "kolektor_sdd": (), "neu_det": ()}
SOURCES = {
    "warped": ("patches", "--source", "warped"),
    "gan": ("patches", "--source", "gan"),
    "tc-cyclegan": ("translate", "--preset", "small"),
    "cyclegan": ("translate", "--preset", "cyclegan"),
}
TIMED_IMAGES = 200


def synthesize(*words: object) -> None:
    print("station synthesize", *words, flush=True)
    subprocess.run([STATION, "synthesize", *map(str, words)], check=True)


def compare(home: Path, options: argparse.Namespace) -> None:
    few, test, tried = home / "cut" / "few", home / "cut" / "test", []
    for source in options.sources:
        if not (made := home / source).exists():
            resume = ["--resume"] * any(home.glob(f"{source}-generators/*"))
            synthesize(*SOURCES[source], few, "--minutes", 10, "--count", 600, *resume, "--out", made)
        synthesize("quality", few, test, "--synthetic", made)
        tried += ["--synthetic", made]
    budget = ("--steps", options.steps) if options.steps else ("--minutes", options.minutes)
    rest = "--seeds", options.seeds, *["--no-plain"] * options.no_plain, "--resume"
    proof = home / f"proof-{budget[1]:g}-{budget[0][2:]}"
    synthesize("prove", few, "--test", test, *tried, *budget, *rest, "--out", proof)


def speed(few: Path) -> None:
    from models.datasets import load_dataset
    from models.synthesis.output import real_sources, write_set
    from models.synthesis.patches.maker import Maker
    from models.synthesis.patches.regions import key_regions
    from models.synthesis.patches.stock import Stock

    real = real_sources(load_dataset([few]))
    for name, refined, written in (("blended", False, False), ("and written", False, True), ("refined", True, False)):
        with tempfile.TemporaryDirectory() as folder:
            began_s, began_cpu_s = time.perf_counter(), time.process_time()
            stock = Stock(real, (), 0)
            made = islice(Maker(stock, key_regions(real, stock.labels, None), refined).images(0), TIMED_IMAGES)
            count = write_set(made, Path(folder), "patches")[""] if written else sum(1 for _ in made)
            rate, cpu_rate = count / (time.perf_counter() - began_s), count / (time.process_time() - began_cpu_s)
        print(f"  {name}: {rate:.0f} images a second, {cpu_rate:.0f} a second of processor time")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", nargs="+", choices=CLASSES, default=list(CLASSES))
    parser.add_argument("--sources", nargs="+", choices=SOURCES, default=list(SOURCES))
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--steps", type=int)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--no-plain", action="store_true")
    parser.add_argument("--speed", action="store_true")
    parser.add_argument("--work", type=Path, default=Path(tempfile.gettempdir(), "station-synthesis"))
    options = parser.parse_args()
    for name in options.only:
        home = options.work / name
        if not (home / "cut").exists():
            classes = (word for label in CLASSES[name] for word in ("--class", label))
            synthesize("cut", options.data / name, "--each", 8, "--good", 120, *classes, "--out", home / "cut")
        print(name, flush=True)
        if options.speed:
            speed(home / "cut" / "few")
        else:
            compare(home, options)


if __name__ == "__main__":
    main()

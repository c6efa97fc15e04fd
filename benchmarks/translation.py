"""TC-CycleGAN beside plain CycleGAN at equal training time, by KID and by a detector's AP on other, real parts.

Run with `python -m benchmarks.translation DATA_DIR` on an idle machine. The folder is a labelled set, or holds the
Magnetic Tile set as magnetic_tile. With the defaults it trains for 50 minutes. It runs the same commands that a user
would, and a second run with the same --work goes on where the first stopped.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Annotated, Any

import typer

PRESETS = {"TC-CycleGAN": "small", "CycleGAN": "cyclegan"}
TILE_CLASSES = ["Blowhole", "Break", "Crack"]
Row = dict[str, Any]


def station(*words: object, may_fail: bool = False) -> list[Row]:
    command = [sys.executable, "-c", "from station.cli.main import main; main()", *map(str, words), "--format", "jsonl"]
    done = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False)
    if done.returncode and not may_fail:
        sys.exit(done.returncode)
    return [json.loads(line) for line in done.stdout.splitlines()]


def precision(sets: list[Path], test: Path, model: Path, minutes: float, seed: int) -> dict[str, float]:
    if not model.exists():
        resume = ["--resume"] if Path(f"{model}.checkpoint").exists() else []
        station("train", "detector", *sets, "--minutes", minutes, "--seed", seed, "--out", model, *resume)
    rows = station("evaluate", model, test, "--split", "all")
    return {row.get("label", "mean"): row["ap50"] for row in rows if row.get("ap50") is not None}


def main(
    data: Path,
    minutes: Annotated[float, typer.Option(help="For each GAN, all classes together.")] = 10,
    detector_minutes: Annotated[float, typer.Option(help="For each detector. With 0, KID alone is measured.")] = 10,
    count: int = 600,
    seeds: Annotated[int, typer.Option(min=1, help="Detectors to train on each side.")] = 1,
    most: Annotated[int, typer.Option(help="The most crops a side for FID and KID.")] = 200,
    work: Annotated[Path | None, typer.Option(help="Keeps the sets, sheets and models.")] = None,
) -> None:
    work = work or Path(tempfile.mkdtemp(prefix="translation-"))
    data = data / "magnetic_tile" if (data / "magnetic_tile").is_dir() else data
    classes = [word for name in TILE_CLASSES if (data / f"MT_{name}").is_dir() for word in ("--class", name)]
    few, test = work / "cut" / "few", work / "cut" / "test"
    if not few.exists():
        station("synthesize", "cut", data, *classes, "--out", few.parent)
    sides = {"no synthesis": [few]}
    print(f"{'':14}{'class':16}{'made':>6}{'real':>6}{'FID':>8}{'KID':>8}{'error':>8}{'real KID':>10}{'copies':>8}")
    for name, preset in PRESETS.items():
        made = work / preset
        if not made.exists():
            options = ["--minutes", minutes, "--count", count, *["--resume"] * any(work.glob(f"{preset}-generators/*"))]
            station("synthesize", "translate", few, "--preset", preset, "--out", made, *options, may_fail=True)
        if not made.exists():
            print(f"{name:14}made no images", flush=True)
            continue
        sides[name] = [few, made]
        for row in station("synthesize", "quality", few, test, "--synthetic", made, "--most", most):
            fid, kid, error, real = (
                "-" if row[key] is None else f"{row[key]:.{0 if key == 'fid' else 3}f}"
                for key in ("fid", "kid", "kid_error", "kid_real")
            )
            counts = f"{row['made']:6}{row['held_out']:6}"
            print(
                f"{name:14}{row['label']:16}{counts}{fid:>8}{kid:>8}{error:>8}{real:>10}{row['copies']:8}", flush=True
            )
    for seed in range(seeds if detector_minutes else 0):
        for name, sets in sides.items():
            scores = precision(sets, test, work / f"{sets[-1].name}-{seed}.onnx", detector_minutes, seed)
            listed = "  ".join(f"{label} {100 * score:.1f}" for label, score in scores.items())
            print(f"AP50, seed {seed}, {name:14}{listed}", flush=True)
    print(f"The sheets and models are in {work}.")


if __name__ == "__main__":
    typer.run(main)

"""Run with `python -m benchmarks.wide`, on Linux with the dev and train extras."""

import tempfile
import traceback
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer

from benchmarks.wide import calibrating, data, locating, models, running  # noqa: F401 (they add their rows)
from benchmarks.wide.inputs import Inputs
from benchmarks.wide.rows import FEATURES, ROWS, Row, Way
from imaging.files import is_image_name
from station import Template
from station.cli.output import Column, Format, FormatOption, print_rows, tell

GROWTH = 10


def main(
    only: Annotated[
        list[str] | None, typer.Option(help='Rows with all of these words, as in "teach python". May be repeated.')
    ] = None,
    photos: Annotated[Path | None, typer.Option(help="Photographs, to serve as the part's face and the belt.")] = None,
    megapixels: Annotated[float, typer.Option(min=0.3, max=16, help="Of the usual frame.")] = 5.0,
    seed: Annotated[int, typer.Option(min=0, help="Decides the part, its place and all else.")] = 0,
    form: FormatOption = Format.TABLE,
) -> None:
    """Time every feature through each of its interfaces, at a usual size and at ten times that."""
    rows = [row for row in ROWS if not only or any(_has(row, words) for words in only)]
    pictures = sorted(filter(is_image_name, photos.rglob("*"))) if photos else []
    if not rows:
        raise typer.BadParameter(f"no row has those words. The features are: {', '.join(FEATURES)}.")
    if photos and not pictures:
        raise typer.BadParameter(f"{photos} holds no images.")
    rows.sort(key=lambda row: list(Way).index(row.way))
    Template.teach(np.eye(16, dtype=np.uint8) * 255).find(np.eye(32, dtype=np.uint8))  # compile or load the kernels
    with tempfile.TemporaryDirectory() as one, tempfile.TemporaryDirectory() as ten:
        usual = Inputs(Path(one), 1, megapixels, seed, pictures)
        figures = [
            _measure(rows, each) for each in (usual, Inputs(Path(ten), GROWTH, megapixels, seed, pictures, usual))
        ]
    table = sorted(map(_line, rows, *figures), key=lambda line: FEATURES.index(line["feature"]))
    widths = {key: max(len(line[key] or "") for line in table) for key in ("feature", "through", "job", "peer")}
    columns = [Column(key, widths[key]) if key in widths else Column(key, 7, 1) for key in table[0]]
    print_rows(table, columns, form)
    tell(f"Times are ms. At x{GROWTH}, the count that a job names grows, or else the frame, from {megapixels:g} MP.")
    if any(None in (line["usual"], line["x10"]) for line in table):
        raise typer.Exit(1)


def _has(row: Row, words: str) -> bool:
    return all(word in f"{row.feature} {row.way} {row.job}".casefold() for word in words.casefold().split())


def _measure(rows: list[Row], inputs: Inputs) -> list[tuple[float | None, float | None]]:
    figures = []
    with inputs.running:
        for row in rows:
            tell(f"x{inputs.times}: {row.feature}, {row.way}, {row.job}")
            try:
                figures.append(row.measure(inputs) if row.peer else (row.measure(inputs), None))
            except Exception:  # the other rows are still worth having
                traceback.print_exc()
                figures.append((None, None))
    return figures


def _line(row: Row, usual: tuple[float | None, ...], large: tuple[float | None, ...]) -> dict[str, Any]:
    names = {"feature": row.feature, "through": row.way.value, "job": row.job}
    ours = {"usual": usual[0], "x10": large[0], "growth": usual[0] and large[0] and large[0] / usual[0]}
    return names | ours | {"peer": row.peer, "peer_usual": usual[1], "peer_x10": large[1]}


if __name__ == "__main__":
    typer.run(main)

"""`station dataset`."""

from typing import Annotated, Literal

import typer

app = typer.Typer()

PartOption = Annotated[
    str | None,
    typer.Option(help='How to tell which images show one part: "folder", "image", or a pattern such as "*_{part}_*".'),
]
UnlabelledOption = Annotated[
    Literal["auto", "good", "skip"], typer.Option(help="Whether an image with no label file is good, or is left out.")
]

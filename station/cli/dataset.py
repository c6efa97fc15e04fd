"""`station dataset`."""

import typer

app = typer.Typer()

"""`station train classifier`."""

import typer

app = typer.Typer()

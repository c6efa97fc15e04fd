"""`station detect`."""

import typer

app = typer.Typer()

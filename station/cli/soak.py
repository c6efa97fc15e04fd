"""`station soak`."""

import typer

app = typer.Typer()

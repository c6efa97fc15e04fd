"""`station user`."""

import typer

app = typer.Typer()

"""`station optics` and `station sweep`."""

import typer

app = typer.Typer()

"""The entry point: gathers the commands, and turns a user's mistake into one message."""

import atexit
import gc
import io
import sys
from typing import Annotated

import typer

from imaging.cache import ensure_kernel_cache
from imaging.errors import StationError
from station import __version__
from station.cli import (
    calibrate,
    cell,
    dataset,
    demo,
    detect,
    devices,
    evaluate,
    imaging,
    init,
    models,
    quantize,
    recipe,
    record,
    records,
    replay,
    soak,
    synthesize,
    train,
    users,
)
from station.cli import revisions as revisions  # adds its commands to `station recipe`
from station.cli import synthesize_prove as synthesize_prove  # with `patches`, under `station synthesize`
from station.cli import synthesize_quality as synthesize_quality
from station.cli import synthesize_render as synthesize_render
from station.cli import synthesize_translate as synthesize_translate
from station.cli.output import tell

app = typer.Typer(
    help="Machine vision for an industrial inspection cell.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for commands in (
    demo,
    init,
    cell,
    soak,
    replay,
    recipe,
    records,
    record,
    calibrate,
    dataset,
    train,
    models,
    synthesize,
    detect,
    evaluate,
    quantize,
    imaging,
    devices,
    users,
):
    app.add_typer(commands.app)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"station {__version__}")
        raise typer.Exit


@app.callback()
def _before_any_command(
    version: Annotated[
        bool, typer.Option("--version", help="Show the version.", callback=_show_version, is_eager=True)
    ] = False,
) -> None:
    ensure_kernel_cache()


def main() -> None:
    atexit.register(gc.freeze)  # collecting the libraries' objects on the way out would only delay the exit
    if isinstance(sys.stdout, io.TextIOWrapper):  # a name that the console cannot show must not end a run
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app()
    except StationError as error:
        tell(str(error))
        sys.exit(1)

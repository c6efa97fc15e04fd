"""`station model` and `station fuse`."""

import time
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from imaging.errors import InputError
from station.cli.model_options import Provider, print_card, print_keys, spare
from station.cli.output import Column, Format, FormatOption, print_rows, tell

app = typer.Typer()


@app.command()
def model(
    paths: Annotated[list[Path] | None, typer.Argument(help="Model files; by default the shipped ones.")] = None,
    provider: Provider = "auto",
    form: FormatOption = Format.TABLE,
) -> None:
    """Check models as a recipe would, and show each one's card and the provider that runs it."""
    from models.finders import describe_export
    from models.runtime import SHIPPED, Model

    for path in paths or sorted(SHIPPED.glob("*.onnx")):
        if export := describe_export(path, provider):
            print_keys(export, form)
            continue
        loaded = Model.load(path, None, provider)
        print_card(loaded.card, form, model=str(path), provider=loaded.provider, sha256=loaded.sha256)


@app.command()
def fuse(
    images: Annotated[list[Path], typer.Argument(help="Two or more exposures of one scene, grey or colour.")],
    out: Annotated[Path, typer.Option(help="The fused image. It has the first image's size and frame.")],
    model: Annotated[Path | None, typer.Option(help="An ELANet file, in place of the default method.")] = None,
    provider: Provider = "auto",
    form: FormatOption = Format.TABLE,
) -> None:
    """Align exposures and fuse them into one image."""
    from imaging.files import write_image
    from models.fusion import Fuser
    from models.fusion.alignment import read_aligned

    began_s = time.perf_counter()
    if model is None and provider not in ("auto", "cpu"):
        raise InputError(f'The default method runs on the CPU, not on "{provider}". Give --model, or drop --provider.')
    fuser = Fuser.load(model, provider)
    spare(images, out)
    aligned = read_aligned(images)
    write_image(out, fuser.fuse([each.image for each in aligned]))
    rows = (
        {"source": str(path), **asdict(each.shift), "moved": each.moved}
        for path, each in zip(images, aligned, strict=True)
    )
    source = Column("source", max(len(str(path)) for path in images))
    print_rows(
        rows, [source, Column("x_px", 7, 2), Column("y_px", 7, 2), Column("angle_deg", 0, 3), Column("moved")], form
    )
    tell(f"Wrote {out} in {time.perf_counter() - began_s:.2f} s: {fuser.method} on {fuser.provider}.")

"""`station train classifier` and `station heatmap`."""

from pathlib import Path
from typing import Annotated

import typer

from imaging.errors import InputError
from station.cli.dataset import PartOption, UnlabelledOption
from station.cli.models import (
    Minutes,
    Out,
    Preset,
    Provider,
    Resume,
    Seed,
    Steps,
    Threads,
    make_plan,
    print_card,
    train,
)
from station.cli.output import Column, Format, FormatOption, print_rows, tell

app = typer.Typer()


@train.command()
def classifier(
    out: Out,
    datasets: Annotated[list[Path] | None, typer.Argument(help="Labelled folders. Or none, for renders.")] = None,
    minutes: Minutes = 5,
    steps: Steps = None,
    preset: Preset = "small",
    scale: Annotated[float | None, typer.Option(help="Resize images by this. By default it suits the defects.")] = None,
    part: PartOption = None,
    unlabelled: UnlabelledOption = "auto",
    seed: Seed = 0,
    threads: Threads = None,
    resume: Resume = False,
    form: FormatOption = Format.TABLE,
) -> None:
    """Train the patch classifier, which grades a surface as a heat map."""
    plan = make_plan(out, preset, minutes, steps, seed, threads, resume)
    from models.datasets import load_dataset
    from station.training.classifier import train_classifier

    dataset = load_dataset(datasets, seed, part=part, unlabelled=unlabelled) if datasets else None
    for note in dataset.notes if dataset else ():
        tell(note)
    print_card(train_classifier(dataset, scale, plan, tell), form, model=str(out))
    tell(f"See it at work with `station heatmap IMAGE --model {out} --out heat.png`.")


@app.command()
def heatmap(
    image: Annotated[Path, typer.Argument(help="The image to grade.")],
    out: Annotated[Path, typer.Option(help="The picture to write: the image, tinted where defects are likely.")],
    model: Annotated[Path | None, typer.Option(help="A patch classifier. By default the shipped one.")] = None,
    region: Annotated[list[str] | None, typer.Option(help="Grade only this box, x,y,width,height. Repeatable.")] = None,
    scale: Annotated[
        float | None, typer.Option(help="Resize the image by this, in place of the card's figure.")
    ] = None,
    min_score: Annotated[float | None, typer.Option(min=0.001, max=1, help="List defects from this score.")] = None,
    provider: Provider = "auto",
    form: FormatOption = Format.TABLE,
) -> None:
    """Draw the patch classifier's heat map over an image, and list its defects."""
    from imaging.files import read_image, write_image
    from imaging.geometry import Box
    from models.classifier import PatchClassifier
    from recipes.drafting import numbers

    if out.exists() and image.exists() and out.samefile(image):
        raise InputError(f"{out} is the image itself, and would be lost. Give --out another name.")
    regions = [Box(*map(round, numbers(text, "--region", "X,Y,WIDTH,HEIGHT"))) for text in region or ()]
    finder, pixels = PatchClassifier.load(model, provider, scale=scale), read_image(image, colour=True)
    heat_map = finder.heat_map(pixels, regions)
    write_image(out, heat_map.over(pixels))
    defects = heat_map.defects(min_score or finder.min_score)
    rows = ({"label": each.label, "score": round(each.score, 4), "box": list(each.box)} for each in defects)
    print_rows(rows, [Column("label", max(map(len, finder.labels))), Column("score", 5, 3), Column("box")], form)
    tell(f"Wrote {out}. Its hottest cell is {heat_map.heat.max():.3f}; the model's threshold is {finder.min_score:g}.")

"""`station synthesize quality`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from imaging.errors import InputError
from imaging.extras import require
from station.cli.dataset import Folders, PartOption, SeedOption, UnlabelledOption
from station.cli.model_options import load_samples
from station.cli.output import Column, Format, FormatOption, print_rows, tell
from station.cli.synthesize import synthesize


@synthesize.command()
def quality(
    folders: Folders,
    synthetic: Annotated[Path, typer.Option(metavar="DIR", help="The synthetic set to grade.")],
    out: Annotated[
        Path | None, typer.Option(help="The sheet of nearest neighbours. By default DIR-nearest.jpg.")
    ] = None,
    each: Annotated[bool, typer.Option("--each", help="List every image's nearest real defect instead.")] = False,
    most: Annotated[int, typer.Option(min=2, max=5000, help="The most crops a side for FID and KID.")] = 200,
    inception: Annotated[
        Path | None, typer.Option(help="Inception v3's weights as a file, in place of the download.")
    ] = None,
    part: PartOption = None,
    unlabelled: UnlabelledOption = "auto",
    seed: SeedOption = 0,
    form: FormatOption = Format.TABLE,
) -> None:
    """Measure synthetic defects against real ones: FID, KID, and each one's nearest real neighbour."""
    require("train", "Grading synthetic images", "timm", "torchmetrics")
    from imaging.files import is_image_name, write_image
    from models.datasets.load import roots_of

    roots = roots_of([*folders, synthetic])
    sheet = out or Path(f"{roots_of([synthetic])[0].resolve()}-nearest.jpg")
    if not is_image_name(sheet) or any(sheet.resolve().is_relative_to(root.resolve()) for root in roots):
        raise InputError(f"The sheet cannot be {sheet}. Give --out a .jpg or .png file outside the data sets.")
    dataset = load_samples(roots, seed, part, unlabelled)
    from models.synthesis.quality.distances import Features
    from models.synthesis.quality.grade import caveats, grade, neighbour_sheet

    grades = []
    for one in grade(dataset, None if each else Features(inception), most):
        tell(f"Graded {one.figures.label}.")
        grades.append(one)
    write_image(sheet, neighbour_sheet(grades))
    label = Column("label", max(len(one.figures.label) for one in grades))
    if each:
        rows = [
            {
                "label": pair.crop.mark.label,
                "likeness": round(pair.likeness, 4),
                "image": str(pair.crop.sample.path),
                "nearest": str(pair.nearest.sample.path),
            }
            for one in grades
            for pair in one.pairs
        ]
        print_rows(rows, [label, Column("likeness", 0, 2), Column("image"), Column("nearest")], form)
    else:
        decimals = {"made": 0, "held_out": 0, "fid": 0, "kid": 3, "kid_error": 3, "kid_real": 3}
        decimals |= {"likeness": 2, "likeness_real": 2, "copies": 0}
        columns = [label, *(Column(key, 6, places) for key, places in decimals.items())]
        print_rows((asdict(one.figures) for one in grades), columns, form)
        for caveat in (caveat for one in grades for caveat in caveats(one.figures)):
            tell(caveat)
        tell("Lower FID and KID are better. They are from crops and from timm's Inception, so match no paper's.")
    tell(f"Look at {sheet}. Only `station synthesize prove` tells whether the images help.")

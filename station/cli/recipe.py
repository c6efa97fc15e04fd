"""`station recipe`: make a recipe, try it, and try to break it."""

from pathlib import Path
from typing import Annotated

import typer

from imaging.errors import InputError, StationError
from station.cli.output import Column, Format, FormatOption, print_rows, tell

app = typer.Typer()
recipe = typer.Typer(help="Make, try and publish recipes.", no_args_is_help=True)
app.add_typer(recipe, name="recipe")

RecipeFolder = Annotated[Path, typer.Argument(metavar="RECIPE_DIR", help="The recipe's folder.")]
CalibrationOption = Annotated[
    Path | None, typer.Option(help="Needed if the recipe's tolerance, gauges or rules are in millimetres.")
]

BOX = "[NAME=]X,Y,W,H"


@recipe.command()
def new(
    folder: Annotated[Path, typer.Argument(metavar="RECIPE_DIR", help="The folder to make.")],
    image: Annotated[Path, typer.Argument(help="A picture of a good part.")],
    box: Annotated[
        list[str] | None, typer.Option(metavar=BOX, help="To locate: each level, the largest first.")
    ] = None,
    model: Annotated[Path | None, typer.Option(metavar="FILE", help="To inspect: a detector or classifier.")] = None,
    region: Annotated[list[str] | None, typer.Option(metavar=BOX, help="Inspect only here; by default all.")] = None,
    mm_per_px: Annotated[float | None, typer.Option(help="For sizes in mm with no calibration.")] = None,
    pick: Annotated[str | None, typer.Option(metavar="X,Y", help="Default: the middle of the last box.")] = None,
    number: Annotated[int, typer.Option("--id", help="The PLC's number for the recipe.")] = 1,
    name: Annotated[str | None, typer.Option(help="Default: the folder's name.")] = None,
    tolerance_px: Annotated[float | None, typer.Option(help="How well a pose must be pinned down.")] = None,
    form: FormatOption = Format.TABLE,
) -> None:
    """Make a recipe from an image, with boxes to locate by or a model to inspect with, and try it."""
    from imaging.files import read_image, replacing
    from models.runtime import read_model
    from recipes.folder import RECIPE_FILE, assemble, save_recipe
    from station.cli.recipe_drafts import MODEL_FILE, REFERENCE_FILE, draft_recipe
    from station.cli.recipe_trials import complaint, prepare, try_out
    from station.pipeline.result import Verdict

    copied = model is not None and model.resolve() != (folder / MODEL_FILE).resolve()
    for path in (folder / RECIPE_FILE, folder / REFERENCE_FILE, *[folder / MODEL_FILE] * copied):
        if path.exists():
            raise InputError(f"{path} already exists. Edit that recipe, or name another folder.")
    drafted = name or folder.resolve().name, number, box or [], pick, tolerance_px
    picture, weights = read_image(image, colour=model is not None), model and read_model(model)
    # Tried with the model where it lies, so that a mistake leaves nothing behind.
    files = assemble(
        draft_recipe(*drafted, str(model.absolute()) if model else None, region or [], mm_per_px), folder, picture
    )
    result = try_out(prepare(files, None), files, None, form)
    if copied and weights:
        with replacing(folder / MODEL_FILE) as draft:
            draft.write_bytes(weights)
    save_recipe(folder, draft_recipe(*drafted, MODEL_FILE if model else None, region or [], mm_per_px), picture)
    tell(f"Wrote {folder / RECIPE_FILE}.")
    if box and not files.recipe.gives_pose:
        tell("With no --pick, the boxes only place the regions, and a PLC gets no pose (guides_robot = false).")
    if result and result.verdict is Verdict.FAIL:
        tell(complaint(result))
    elif result and result.verdict is not Verdict.PASS:
        raise StationError(complaint(result))


@recipe.command()
def check(
    folder: RecipeFolder,
    calibration: CalibrationOption = None,
    out: Annotated[Path | None, typer.Option(metavar="IMAGE", help="Draw what it finds on the reference.")] = None,
    form: FormatOption = Format.TABLE,
) -> None:
    """Teach a recipe, show what teaching noticed, and run it on its own reference."""
    from recipes.folder import load_recipe
    from station.cli.recipe_trials import complaint, prepare, try_out

    files = load_recipe(folder)
    if (result := try_out(prepare(files, calibration), files, out, form)) and result.reason:
        raise StationError(complaint(result))


@recipe.command()
def stage(
    folder: RecipeFolder,
    images: Annotated[list[Path], typer.Argument(metavar="IMAGE_OR_DIR...", help="Parts, each with its views.")],
    view: Annotated[str, typer.Option(help="The view that the turned ones follow.")] = "main",
    form: FormatOption = Format.TABLE,
) -> None:
    """Learn where the stage turns in the image, and write it into the recipe. Turned views then need no locating."""
    from recipes.editing import set_keys
    from recipes.folder import RECIPE_FILE, load_recipe
    from station.pipeline.files import find_parts
    from station.pipeline.stage_centre import learn_stage_centre

    files = load_recipe(folder)
    (x, y), clockwise, worst_px = learn_stage_centre(files, view, find_parts(images))
    set_keys(files.folder, {("views", view, "stage_centre"): [x, y], ("views", view, "stage_clockwise"): clockwise})
    columns = Column("x_px", 8, 2), Column("y_px", 8, 2), Column("clockwise"), Column("worst_px", 0, 2)
    print_rows([{"x_px": x, "y_px": y, "clockwise": clockwise, "worst_px": worst_px}], columns, form)
    tell(f"Wrote {files.folder / RECIPE_FILE}.")


@recipe.command()
def stress(
    folder: RecipeFolder,
    trials: Annotated[int, typer.Option(min=1, max=1000, help="For each kind of damage and level.")] = 8,
    brackets: Annotated[bool, typer.Option(help="Also offer the recipe's other exposures.")] = True,
    seed: Annotated[int, typer.Option(min=0, help="Decides the damage of every trial.")] = 0,
    calibration: CalibrationOption = None,
    out: Annotated[Path, typer.Option(metavar="IMAGE", help="The picture of every level's trials.")] = Path(
        "stress.png"
    ),
    form: FormatOption = Format.TABLE,
) -> None:
    """Spoil the reference with bad light, blur and missing features. Exits 1 on a wrong pose or a wrong pass."""
    from recipes.folder import load_recipe
    from station.cli.recipe_trials import prepare, stress_levels, stress_views

    files = load_recipe(folder)
    job = prepare(files, calibration)
    if job.levels:
        stress_levels(job, files, trials, brackets, seed, out, form)
    if job.inspector:
        stress_views(job, files, trials, seed, form)

"""What `station recipe new`, `check` and `stress` run and print."""

from dataclasses import replace
from pathlib import Path

from calibration import Calibration
from imaging.clock import Deadline
from imaging.errors import StationError
from imaging.files import write_image
from recipes.folder import RecipeFiles
from recipes.schema import MAIN_VIEW
from station.cli.output import Column, Format, print_rows, tell
from station.pipeline.cycle import run_cycle
from station.pipeline.frames import Shot
from station.pipeline.job import Job
from station.pipeline.overlay import draw_views
from station.pipeline.references import ReferenceFrames
from station.pipeline.result import Result
from station.pipeline.shapes import defect_text

_LEVEL_COLUMNS = (
    Column("level", 12),
    Column("pyramid", 12),
    Column("angle_step_deg", 0, 1),
    Column("score", 5, 3),
    Column("runner_up", 0, 3),
    Column("ms", 5, 1),
)
_VIEW_COLUMNS = (
    Column("view", 12),
    Column("placing", 8),
    *(Column(key, 0, 2) for key in ("brightness", "clipped", "blur_px")),
    Column("ms", 5, 1),
    Column("problem"),
)
_GAUGE_COLUMNS = (
    Column("gauge", 12),
    Column("kind", 10),
    *(Column(key, 10, 3) for key in ("value", "min", "max")),
    Column("unit"),
    Column("passed"),
)


def prepare(files: RecipeFiles, calibration: Path | None) -> Job:
    return Job.prepare(files, Calibration.load(calibration) if calibration else None)


def try_out(job: Job, files: RecipeFiles, picture: Path | None, form: Format) -> Result | None:
    """Run a recipe on its own references, and print each level, view and gauge. None if it has no reference."""
    for model in job.inspector.models if job.inspector else ():
        tell(
            f"{model.name.capitalize()} finds {', '.join(model.finder.labels)}, from a score of {model.threshold:.2f}."
        )
    if job.providers:
        tell("Loaded: " + ", ".join(f"{kind} on {provider}" for kind, provider in job.providers.items()) + ".")
    if MAIN_VIEW not in files.references:
        tell("The recipe loads. It has no reference to be tried on: use `station replay` with a few images.")
        return None
    frames = ReferenceFrames(files)
    result = run_cycle(replace(job, guide=None), frames, Deadline.never())
    _print_levels(job, result, form)
    views = ({"view": view.name, "placing": job.recipe.placing(view.name)} for view in result.views)
    print_rows(
        ({**row, **view} for row, view in zip(views, result.to_json()["views"], strict=True)), _VIEW_COLUMNS, form
    )
    print_rows(({"gauge": gauge.name, **vars(gauge)} for gauge in result.gauges), _GAUGE_COLUMNS, form)
    for defect in result.defects:
        tell(f'Found in view "{defect.view}": {defect_text(vars(defect))}.')
    if picture:
        shots = map(Shot, job.recipe.view_names)
        write_image(picture, draw_views(job, {shot: frames.take(shot, Deadline.never()) for shot in shots}, result))
    if result.uncertainty:
        tell(f"The reference is found in {result.ms:.1f} ms, to ±{result.uncertainty.px:.2f} px at the pick point.")
    return result


def complaint(result: Result) -> str:
    problem = "pass" if result.views else "find the part in"
    return f"The recipe does not {problem} its own reference. {result.message}"


def _print_levels(job: Job, result: Result, form: Format) -> None:
    tried = {level.name: level for level in result.levels}
    rows = [
        {
            "level": level.name,
            "pyramid": list(level.template.report.pyramid),
            "angle_step_deg": level.template.report.angle_step_deg,
            **{key: getattr(tried.get(level.name), key, None) for key in ("found", "score", "runner_up", "ms")},
            "warnings": level.warnings,
        }
        for level in job.levels
    ]
    print_rows(rows, _LEVEL_COLUMNS, form)
    for level in job.levels:
        for warning in level.warnings:
            tell(f'Level "{level.name}": {warning}')


def stress_levels(
    job: Job, files: RecipeFiles, trials: int, brackets: bool, seed: int, out: Path, form: Format
) -> None:
    from station.stress.sheet import draw_sheet
    from station.stress.trials import Outcome, run_trials, tally

    series = []
    for one in run_trials(job, files.reference, trials, brackets, seed):
        tell(f"{one.level}: {one.damage}")
        series.append(one)
    counts = (Column(outcome, 0, 0) for outcome in Outcome)
    print_rows(map(tally, series), (Column("level", 12), Column("damage", 14), *counts, Column("worst_px", 0, 2)), form)
    write_image(out, draw_sheet(series))
    tell(f"Wrote {out}.")
    if wrong := sum(trial.outcome is Outcome.WRONG for one in series for trial in one.trials):
        raise StationError(f"{wrong} poses were wrong. Give the last level more edges, or narrow its search.")


def stress_views(job: Job, files: RecipeFiles, trials: int, seed: int, form: Format) -> None:
    from station.stress.inspection import VERDICTS, run_spoilers

    if MAIN_VIEW not in files.references:
        raise files.fault("reference", "the stress test spoils a picture of a good part. Name one.")
    rows = list(run_spoilers(job, files, trials, seed))
    counts = (Column(key, 0, 0) for key in (*VERDICTS, "wrong"))
    print_rows(rows, (Column("view", 12), Column("damage", 10), *counts, Column("reasons")), form)
    if wrong := sum(row["wrong"] for row in rows):
        raise StationError(f"{wrong} unusable images passed. Tighten the `quality` of those views.")

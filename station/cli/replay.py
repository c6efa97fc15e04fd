"""`station replay`: the production pipeline on image files, stored cycles or evidence bundles."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from imaging.errors import InputError
from station.cli.output import Column, Format, FormatOption, print_rows, tell
from station.cli.record_options import DATA, DataOption, filtered, with_progress
from station.link.priority import yield_to_the_line

if TYPE_CHECKING:
    from station.pipeline.workers import Workers
    from station.records.query import Filter
    from station.records.replay import Trial

app = typer.Typer()

Row = dict[str, Any]
EXIT_CHANGED, EXIT_NOT_JUDGED = 3, 4
RESULT_COLUMNS = (
    Column("verdict", 11),
    Column("pose_source", 9),
    Column("x_px", 8, 2),
    Column("y_px", 8, 2),
    Column("angle_deg", 8, 3),
    Column("score", 5, 3),
    Column("ms", 6, 1),
)
ROBOT_COLUMNS = (Column("x_mm", 9, 3), Column("y_mm", 9, 3), Column("rz_deg", 8, 3))
INSPECTION_COLUMNS = (
    Column("verdict", 11),
    Column("reason", 17),
    Column("defect_count", decimals=0),
    Column("ms", 6, 1),
)
CHANGE_COLUMNS = (
    Column("record", decimals=0),
    Column("serial", 12),
    Column("change", 14),
    Column("was", 21),
    Column("now", 21),
    Column("moved_px", decimals=3),
    Column("was_score", decimals=3),
    Column("score", decimals=3),
    Column("note"),
)

WorkersOption = Annotated[int | None, typer.Option(min=1, max=61, help="Local cores to use; by default all.")]
SchedulerOption = Annotated[str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask scheduler's workers.")]
WithinOption = Annotated[float, typer.Option(min=0, help="A pose that moves no further counts as unchanged.")]
CheckOption = Annotated[bool, typer.Option("--check", help="Exit 3 if a cycle changed, or 4 if one was not judged.")]


@app.command()
@filtered
def replay(
    only: "Filter",
    paths: Annotated[
        list[Path] | None,
        typer.Argument(metavar="[RECIPE_DIR IMAGE_OR_DIR... | BUNDLE.zip...]", help="What to run, unless --records."),
    ] = None,
    records: Annotated[bool, typer.Option("--records", help="Run the stored cycles in --data.")] = False,
    data: DataOption = DATA,
    recipe: Annotated[Path | None, typer.Option(metavar="DIR", help="In place of the stored cycles' own.")] = None,
    calibration: Annotated[Path | None, typer.Option(help="Give robot coordinates and mm by this.")] = None,
    provider: Annotated[str | None, typer.Option(help="Run models on cpu, cuda or tensorrt.")] = None,
    overlay: Annotated[Path | None, typer.Option(metavar="DIR", help="Draw what was found into this folder.")] = None,
    within_px: WithinOption = 0.01,
    check: CheckOption = False,
    workers: WorkersOption = None,
    scheduler: SchedulerOption = None,
    form: FormatOption = Format.TABLE,
) -> None:
    """Run a recipe on image files, or run stored cycles again."""
    from station.pipeline.workers import Workers
    from station.records.query import EVERYTHING

    def shared(path: Path | None) -> Path | None:
        return path.absolute() if path and scheduler else path  # a cluster's workers start elsewhere

    paths, team = paths or [], Workers(workers, scheduler)
    bundles = bool(paths) and all(path.suffix.lower() == ".zip" for path in paths)
    if provider not in (None, "auto", "cpu", "cuda", "tensorrt"):
        raise InputError(f"There is no provider {provider!r}. Give cpu, cuda or tensorrt.")
    if not records and (only != EVERYTHING or data != DATA):
        raise InputError("--data and the filters choose among stored cycles. Add --records.")
    if records and paths:
        raise InputError("--records takes no files. To try another recipe on the stored cycles, give --recipe DIR.")
    if records:
        replay_stored(data, only, build_trial(recipe, calibration, provider, within_px, overlay), team, check, form)
    elif bundles:
        _replay_bundles(paths, build_trial(recipe, calibration, provider, within_px, overlay), check, form)
    elif len(paths) < 2 or recipe or check:
        raise InputError("Give a recipe's folder and then images. --recipe and --check go with --records or bundles.")
    else:
        folder, *images = (path.absolute() if scheduler else path for path in paths)
        _replay_images(folder, images, shared(calibration), provider, shared(overlay), team, form)


def _replay_images(
    folder: Path,
    images: list[Path],
    calibration: Path | None,
    provider: str | None,
    overlay: Path | None,
    workers: "Workers",
    form: Format,
) -> None:
    from recipes.folder import read_recipe
    from station.pipeline.files import find_parts
    from station.pipeline.replay import JobSource, replay_files

    recipe, parts = read_recipe(folder), find_parts(images)
    verdicts: Counter[str] = Counter()

    def rows() -> Iterator[Row]:
        results = replay_files(JobSource(folder, calibration, provider), parts, overlay, workers)
        for part, result in with_progress(results, len(parts)):
            verdicts[result.verdict.word] += 1
            yield {"source": str(part.source), **result.to_json()}

    source = Column("source", max(len(str(part.source)) for part in parts))
    columns = INSPECTION_COLUMNS if recipe.inspect else RESULT_COLUMNS
    why = (Column("message"),) if recipe.inspect else (Column("reason", 12), Column("message"))
    robot = ROBOT_COLUMNS if calibration and recipe.gives_pose else ()
    print_rows(rows(), (source, *columns, *robot, *why), form)
    tell(_counted(verdicts))


def build_trial(
    recipe: Path | None, calibration: Path | None, provider: str | None, within_px: float, overlay: Path | None
) -> "Trial":
    from calibration import Calibration
    from recipes.folder import load_recipe
    from station.pipeline.replay import JobSource
    from station.records.replay import Trial

    source = JobSource(load_recipe(recipe).folder.absolute()) if recipe else None
    other = Calibration.load(calibration).to_json() if calibration else None
    return Trial(source, other, provider, within_px, overlay and overlay.absolute())


def replay_stored(data: Path, only: "Filter", trial: "Trial", workers: "Workers", check: bool, form: Format) -> None:
    from recipes.folder import RECIPE_FILE
    from recipes.schema import Recipe
    from station.records.reader import Records
    from station.records.replay import StoredCycle, replay_records

    yield_to_the_line()
    if trial.recipe and only.recipe_id is None:
        only = replace(only, recipe_id=Recipe.load(trial.recipe.folder / RECIPE_FILE).id)
    with Records(data.absolute()) as records:
        if not (total := records.count(only)):
            tell(f"No stored cycle{f' of recipe {only.recipe_id}' if only.recipe_id else ''} matches.")
            raise typer.Exit(EXIT_NOT_JUDGED if check else 0)
        cycles = (StoredCycle.in_folder(record, records.folder) for record in records.each(only))
        _report(with_progress(replay_records(cycles, total, trial, workers), total), trial, check, form)


def _replay_bundles(paths: list[Path], trial: "Trial", check: bool, form: Format) -> None:
    from station.records.bundle import opened_bundle
    from station.records.replay import replay_records

    def rows() -> Iterator[Row]:
        for path in paths:
            with opened_bundle(path) as cycle:
                yield from ({**row, "source": str(path)} for row in replay_records([cycle], 1, trial))

    _report(with_progress(rows(), len(paths)), trial, check, form, every_row=True)


def _report(rows: Iterable[Row], trial: "Trial", check: bool, form: Format, every_row: bool = False) -> None:
    """With something else on trial, the gravest changes come first, and a table leaves out what has not changed."""
    from station.records.compare import Change, gravest_first

    changes: Counter[str] = Counter()
    doubts: Counter[str] = Counter()
    comparing = bool(trial.recipe or trial.calibration)

    def shown() -> Iterator[Row]:
        for row in rows:
            changes["unchanged" if row["changed"] is False else row["change"]] += 1
            if row["changed"] is None:
                doubts[row["note"] if row["note"] in doubts or len(doubts) < 10 else "Other causes."] += 1
            if form is Format.JSONL:
                yield row
            elif row["changed"] or every_row or (row["changed"] is False and not comparing):
                yield {**row, "was": _outcome(row, "was_"), "now": _outcome(row, "")}

    print_rows(gravest_first(shown()) if comparing else shown(), CHANGE_COLUMNS, form)
    tell(f"Of {changes.total()}: {_counted(changes)}.")
    for note, count in doubts.most_common():
        tell(f"  {count} not judged. {note}")
    if check and set(changes) != {"unchanged"}:
        raise typer.Exit(EXIT_CHANGED if set(changes) - {"unchanged", Change.NOT_JUDGED} else EXIT_NOT_JUDGED)


def _outcome(row: Row, prefix: str) -> str:
    return " ".join(filter(None, (row[prefix + key] for key in ("verdict", "reason", "pose_source"))))


def _counted(counts: Counter[str]) -> str:
    return ", ".join(f"{count} {word.replace('_', ' ')}" for word, count in counts.most_common())

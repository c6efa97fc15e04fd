"""`station recipe draft`, `compare`, `publish`, `rollback`, `history`, `export` and `import`."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from imaging.errors import InputError
from station.cli.output import Column, Format, FormatOption, print_rows, tell
from station.cli.recipe import recipe
from station.cli.record_options import DATA, DataOption, NoteOption, filtered, user
from station.cli.replay import CheckOption, SchedulerOption, WithinOption, WorkersOption, build_trial, replay_stored

if TYPE_CHECKING:
    from recipes.snapshot import Snapshot
    from station.records.query import Filter
    from station.records.revisions import Revision, Revisions

REVISION_COLUMNS = (
    Column("recipe_id", decimals=0),
    Column("revision", decimals=0),
    Column("published"),
    Column("name", 12),
    Column("time", 29),
    Column("who", 10),
    Column("note"),
)
IdArgument = Annotated[int, typer.Argument(metavar="ID", min=1, max=65535, help="The recipe's id.")]
DraftArgument = Annotated[Path, typer.Argument(metavar="DIR", help="The draft: a recipe's folder.")]
RevisionOption = Annotated[int | None, typer.Option(min=1, max=65535, help="By default, the published one.")]


@recipe.command()
def draft(
    recipe_id: IdArgument,
    out: Annotated[Path, typer.Option(metavar="DIR", help="A new folder.")],
    revision: RevisionOption = None,
    data: DataOption = DATA,
) -> None:
    """Copy a revision into a folder, to edit it."""
    with _revisions(data) as revisions:
        chosen = revisions.get(recipe_id, revision)
        revisions.snapshot(chosen).write(out)
    tell(f"{out} is a draft of {chosen}. Edit it, then use `station recipe compare` and `station recipe publish`.")


@recipe.command()
@filtered
def compare(
    only: "Filter",
    folder: DraftArgument,
    data: DataOption = DATA,
    within_px: WithinOption = 0.01,
    check: CheckOption = False,
    workers: WorkersOption = None,
    scheduler: SchedulerOption = None,
    form: FormatOption = Format.TABLE,
) -> None:
    """Show how a draft differs from the published revision, and what it does to the stored cycles."""
    from station.pipeline.workers import Workers
    from station.records.revisions import freeze

    snapshot = freeze(folder)
    with _revisions(data) as revisions:
        _tell_differences(revisions, revisions.get(only.recipe_id or snapshot.recipe.id), snapshot)
    replay_stored(
        data, only, build_trial(folder, None, None, within_px, None), Workers(workers, scheduler), check, form
    )


@recipe.command()
def publish(
    folder: DraftArgument,
    data: DataOption = DATA,
    note: NoteOption = "",
    calibration: Annotated[Path | None, typer.Option(help="Check it with this, not the station's last.")] = None,
    form: FormatOption = Format.TABLE,
) -> None:
    """Make a draft the next revision. A running station takes it up between two cycles."""
    from station.pipeline.replay import JobSource
    from station.records.reader import Records
    from station.records.revisions import freeze

    snapshot = freeze(folder)
    with _revisions(data) as revisions, Records(data) as records:
        before, digest = revisions.published().get(snapshot.recipe.id), snapshot.digest()
        JobSource(folder, calibration or records.last_calibration(), in_pixels=True).job()
        stored = revisions.store(freeze(folder), digest)
        revision = revisions.publish(stored, user(), note, based_on=before.number if before else 0)
        if before:
            _tell_differences(revisions, before, snapshot)
        print_rows([_row(revision, True)], REVISION_COLUMNS, form)


@recipe.command()
def rollback(
    recipe_id: IdArgument,
    to: Annotated[int | None, typer.Option(min=1, help="By default, the one that the published one replaced.")] = None,
    data: DataOption = DATA,
    note: NoteOption = "",
    form: FormatOption = Format.TABLE,
) -> None:
    """Publish an earlier revision again."""
    with _revisions(data) as revisions:
        print_rows([_row(revisions.roll_back(recipe_id, user(), to, note), True)], REVISION_COLUMNS, form)


@recipe.command()
def history(
    recipe_id: Annotated[int | None, typer.Argument(metavar="[ID]", min=1, max=65535, help="By default, all.")] = None,
    data: DataOption = DATA,
    form: FormatOption = Format.TABLE,
) -> None:
    """List the revisions of one recipe, or of all."""
    with _revisions(data) as revisions:
        published = {recipe_id: revisions.get(recipe_id)} if recipe_id else revisions.published()
        rows = (_row(revision, revision in published.values()) for revision in revisions.history(recipe_id))
        print_rows(rows, REVISION_COLUMNS, form)


@recipe.command("export")
def export_recipe(
    which: Annotated[Path, typer.Argument(metavar="DIR_OR_ID", help="A recipe's folder, or a published recipe's id.")],
    out: Annotated[Path, typer.Option(metavar="FILE.zip", help="The file to write.")],
    revision: RevisionOption = None,
    data: DataOption = DATA,
) -> None:
    """Pack a recipe, with its images and models, into one file."""
    from station.records.revisions import freeze

    if str(which).isdecimal() and (revision or not which.exists()):
        with _revisions(data) as revisions:
            snapshot = revisions.snapshot(revisions.get(int(str(which)), revision))
    elif revision:
        raise InputError("--revision goes with a recipe's id. A folder holds only one.")
    else:
        snapshot = freeze(which)
    snapshot.export(out)
    tell(f'Recipe {snapshot.recipe.id} ("{snapshot.recipe.name}") is in {out}, with {", ".join(snapshot.files)}.')


@recipe.command("import")
def import_archive(
    file: Annotated[Path, typer.Argument(help="What `station recipe export` wrote.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="A new folder.")],
) -> None:
    """Unpack an exported recipe as a draft."""
    from recipes.snapshot import import_recipe

    imported = import_recipe(file, out)
    tell(f'Recipe {imported.id} ("{imported.name}") is in {out}. `station recipe publish` puts it on the line.')


@contextmanager
def _revisions(data: Path) -> Iterator["Revisions"]:
    from station.records.changes import Changes
    from station.records.folder import DataFolder
    from station.records.revisions import Revisions

    folder = DataFolder(data)
    if not folder.changes.exists():  # or a mistyped --data would publish to no station
        raise InputError(f"No station has run on {data}. Give its data folder with --data, or start it once.")
    with Changes(folder) as changes:
        yield Revisions(changes)


def _tell_differences(revisions: "Revisions", revision: "Revision", snapshot: "Snapshot") -> None:
    differences = list(revisions.snapshot(revision).differences(snapshot))
    tell(f"The draft {'differs from' if differences else 'has the same settings and files as'} {revision}.")
    for key, old, new in differences:
        tell(f"  {key}: {'not set' if old is None else old} -> {'not set' if new is None else new}")


def _row(revision: "Revision", published: bool) -> dict[str, object]:
    from station.records.times import to_text

    row = asdict(revision)
    return {"revision": row.pop("number"), "published": published, "time": to_text(row.pop("time_us")), **row}

"""What the commands on records share: where they are, which are meant, and showing progress."""

import functools
import getpass
import inspect
import time
from collections.abc import Callable, Iterable, Iterator
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

import typer

from station.cli.output import tell

if TYPE_CHECKING:
    from station.records.query import Filter

T = TypeVar("T")
DATA = Path("station-data")
MAX_ID = 2**63 - 1
PROGRESS_S = 2.0

DataOption = Annotated[Path, typer.Option(metavar="DIR", help="The station's data folder.")]
NoteOption = Annotated[str, typer.Option(help="Why, for the audit trail.")]
SinceOption = Annotated[str | None, typer.Option(metavar="TIME", help="2027-01-31, 2027-01-31T14:30, 8h or 7d.")]
UntilOption = Annotated[str | None, typer.Option(metavar="TIME", help="Before this time; a date includes its day.")]


class VerdictWord(StrEnum):
    PASS = "pass"
    FAIL = "fail"
    NOT_LOCATED = "not_located"
    ERROR = "error"


def build_filter(
    since: SinceOption = None,
    until: UntilOption = None,
    serial: Annotated[str | None, typer.Option(help="Only the part with exactly this serial.")] = None,
    recipe_id: Annotated[int | None, typer.Option(min=1, max=65535, help="Only cycles of this recipe.")] = None,
    revision: Annotated[int | None, typer.Option(min=1, max=65535, help="Only cycles of this revision.")] = None,
    verdict: Annotated[list[VerdictWord] | None, typer.Option(case_sensitive=False, help="May be repeated.")] = None,
    reason: Annotated[str | None, typer.Option(help="Only this reason, such as absent.")] = None,
    pose_source: Annotated[str | None, typer.Option(help="Only poses from this source, such as robust.")] = None,
    record: Annotated[list[int] | None, typer.Option(min=1, max=MAX_ID, help="Only these record numbers.")] = None,
    pinned: Annotated[bool, typer.Option("--pinned", help="Only pinned records.")] = False,
    with_frames: Annotated[bool, typer.Option("--with-frames", help="Only those whose frames are kept.")] = False,
) -> "Filter":
    from station.records.query import Filter
    from station.records.times import parse_time

    return Filter(
        None if since is None else parse_time(since),
        None if until is None else parse_time(until, end=True),
        serial,
        recipe_id,
        revision,
        tuple(word.value for word in verdict or ()),
        reason and reason.lower(),
        pose_source and pose_source.lower(),
        pinned,
        with_frames,
        tuple(record or ()),
    )


def filtered(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the options of `build_filter`. Its first parameter receives the filter."""
    options = inspect.signature(build_filter).parameters
    _, *own = inspect.signature(command).parameters.values()

    @functools.wraps(command)
    def run(**given: Any) -> None:
        command(build_filter(**{name: given.pop(name) for name in options}), **given)

    parameters = [*own, *options.values()]
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run


def user() -> str:
    try:
        name = getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        return "command line"
    return "user station" if name == "station" else name  # the audit trail's "station" is the program


def with_progress(items: Iterable[T], total: int) -> Iterator[T]:
    began_s = shown_s = time.monotonic()
    for done, item in enumerate(items, 1):
        yield item
        now_s = time.monotonic()
        if done == 1:
            began_s = shown_s = now_s  # the first also waited for its recipe
        elif now_s - shown_s > PROGRESS_S and done < total:
            rate, shown_s = (done - 1) / (now_s - began_s), now_s
            tell(f"{done} of {total}, {rate:.1f} a second, about {(total - done) / rate:.0f} s left")

"""What the names of image files say: their order, and which are further exposures."""

import re
from pathlib import Path

_EXPOSURE = re.compile(r"(.*)@([+-]?\d+(?:[.,]\d+)?) ?ev", re.IGNORECASE)


def natural_key(path: Path) -> list[int | str]:
    """Sorts as a file browser does: whatever the case, and `2` before `10`."""
    return [int(run) if run.isdecimal() else run for run in re.split(r"(\d+)", path.name.casefold())]


def split_exposure(stem: str) -> tuple[str, float] | None:
    """`p7@-2ev` is `p7`, two stops darker. None for any other kind of name."""
    found = _EXPOSURE.fullmatch(stem)
    return (found[1], float(found[2].replace(",", "."))) if found else None

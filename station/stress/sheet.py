"""The stress map: every trial's picture, a row for each kind of damage, with its outcome in a word and a colour."""

from collections.abc import Sequence

import numpy as np

from imaging.pixels import Image
from station.pipeline.overlay import write_text
from station.stress.trials import THUMBNAIL_PX, WORST_FIRST, Outcome, Series

MOST_COLUMNS = 16
_COLOURS = {
    Outcome.WRONG: (60, 60, 255),
    Outcome.REFUSED: (60, 190, 255),
    Outcome.RECOVERED: (255, 200, 120),
    Outcome.FOUND: (215, 215, 215),
}
_LABEL_PX, _BAR_PX, _GAP_PX = 170, 20, 5


def draw_sheet(series: Sequence[Series]) -> Image:
    """The worst outcomes come first in a row, so that a long series loses none of them."""
    across, down = THUMBNAIL_PX + _GAP_PX, THUMBNAIL_PX + _BAR_PX + _GAP_PX
    columns = min(MOST_COLUMNS, len(series[0].trials))
    sheet = np.full((len(series) * down + _GAP_PX, _LABEL_PX + columns * across, 3), 250, np.uint8)
    for row, one in enumerate(series):
        top = row * down + _GAP_PX
        write_text(sheet, one.level, (10, top + 46), (0, 0, 0), 18)
        write_text(sheet, one.damage.replace("_", " "), (10, top + 72), (90, 90, 90), 18)
        worst_first = sorted(one.trials, key=lambda trial: WORST_FIRST.index(trial.outcome))
        for column, trial in enumerate(worst_first[:columns]):
            left, source = _LABEL_PX + column * across, trial.result.pose_source
            cell = sheet[top : top + THUMBNAIL_PX + _BAR_PX, left : left + THUMBNAIL_PX]
            cell[:THUMBNAIL_PX], cell[THUMBNAIL_PX:] = trial.thumbnail[..., None], _COLOURS[trial.outcome]
            word = source.word if source and trial.outcome is Outcome.RECOVERED else trial.outcome.value
            write_text(sheet, word, (left + 5, top + THUMBNAIL_PX + 15), (0, 0, 0), 15)
    return sheet

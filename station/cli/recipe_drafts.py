"""A first recipe from a picture and a few boxes."""

from collections.abc import Sequence
from typing import Any

from imaging.errors import InputError
from imaging.geometry import Box
from recipes.locating import FULL_CIRCLE, LATER_ANGLE_RANGE, default_margin_px
from recipes.schema import MAIN_VIEW, Recipe
from station.cli.numbers import numbers, parse_box

REFERENCE_FILE, MODEL_FILE = "reference.png", "model.onnx"


def draft_recipe(
    name: str,
    number: int,
    boxes: Sequence[str],
    pick: str | None,
    tolerance_px: float | None,
    model: str | None = None,
    regions: Sequence[str] = (),
    mm_per_px: float | None = None,
) -> Recipe:
    """Each box and region is X,Y,WIDTH,HEIGHT, after NAME= if it has one. What people tune most is written out."""
    if not (boxes or model):
        raise InputError("Give --box to locate the part, --model to inspect it, or both.")
    if (pick or tolerance_px) and not boxes:
        raise InputError("--pick and --tolerance-px are for locating. Add --box.")
    if (regions or mm_per_px is not None) and not model:
        raise InputError("--region and --mm-per-px are for inspecting. Add --model.")
    table: dict[str, Any] = {"format": 1, "id": number, "name": name, "reference": REFERENCE_FILE}
    if mm_per_px is not None:
        table["views"] = {MAIN_VIEW: {"mm_per_px": mm_per_px}}
    if boxes:
        levels = _named_boxes(boxes, "--box", "level")
        for level in levels:
            later = {"angle_range": LATER_ANGLE_RANGE, "search_margin": int(default_margin_px(Box(*level["box"])))}
            level |= ({"angle_range": FULL_CIRCLE} if level is levels[0] else later) | {"min_score": 0.7}
        table["locate"] = {
            "pick": pick and numbers(pick, "--pick", "X,Y"),
            "tolerance_px": tolerance_px,
            "levels": levels,
        }
        table["locate"] |= {"guides_robot": bool(pick)} if model else {}
    if model:
        table["inspect"] = {"models": [{"file": model}]}
        table["inspect"] |= {"regions": _named_boxes(regions, "--region", "region")} if regions else {}
    return Recipe.parse(table, "The new recipe")


def _named_boxes(texts: Sequence[str], option: str, stem: str) -> list[dict[str, Any]]:
    named = []
    for count, text in enumerate(texts, 1):
        label, _, corner_and_size = text.rpartition("=")
        named.append({"name": label.strip() or f"{stem}{count}", "box": list(parse_box(corner_and_size, option))})
    return named

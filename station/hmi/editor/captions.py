"""What the keys and parts of a recipe are called on screen."""

from recipes.snapshot import Key
from station.hmi.editor.document import Table, get
from station.hmi.words import mark, t

KEYS = {
    "id": mark("Number for the PLC"),
    "name": mark("Name"),
    "reference": mark("Reference"),
    "deadline_s": mark("Cycle deadline (s)"),
    "provider": mark("Models run on"),
    "box": mark("Box (px): x, y, width, height"),
    "angle_range": mark("Angle range (°)"),
    "scale_range": mark("Scale range"),
    "search_margin": mark("Search margin (px)"),
    "min_score": mark("Least score"),
    "min_lead": mark("Least lead over the runner-up"),
    "min_visible": mark("Least share in the frame"),
    "method": mark("Match by"),
    "mask": mark("Mask image"),
    "pick": mark("Pick point (px): x, y"),
    "tolerance_px": mark("Tolerance (px)"),
    "tolerance_mm": mark("Tolerance (mm)"),
    "tolerance_deg": mark("Tolerance (°)"),
    "symmetry": mark("Turns that look alike"),
    "guides_robot": mark("Give the robot a pose"),
    "steps": mark("Steps, in order"),
    "exposures_ev": mark("Other exposures (EV)"),
    "always_fuse": mark("Fuse in every cycle"),
    "restorer": mark("Restoration model"),
    "fusion_model": mark("Fusion model"),
    "camera": mark("Camera"),
    "exposure_us": mark("Exposure (µs)"),
    "gain_db": mark("Gain (dB)"),
    "stage_deg": mark("Stage angle (°)"),
    "bracket_ev": mark("Fuse with exposures (EV)"),
    "mm_per_px": mark("Scale (mm per px)"),
    "follows": mark("Shares the reference of"),
    "relocate": mark("Locate the part again"),
    "anchor": mark("Regions follow the level"),
    "stage_centre": mark("Stage centre (px): x, y"),
    "stage_clockwise": mark("The stage turns clockwise on screen"),
    "min_brightness": mark("Least brightness"),
    "max_clipped": mark("Most clipped share"),
    "max_blur_px": mark("Most blur (px)"),
    "file": mark("Model"),
    "shipped": mark("Shipped model"),
    "views": mark("Views"),
    "regions": mark("Regions"),
    "scale": mark("Resize frames by"),
    "tiling": mark("Tiling"),
    "tile_px": mark("Tile size (px)"),
    "overlap": mark("Tile overlap"),
    "shape": mark("Shape"),
    "polygon": mark("Polygon"),
    "angle_deg": mark("Turned by (°)"),
    "hole": mark("Hole (share of the width)"),
    "ignore": mark("Allow any number, of any size"),
    "kind": mark("Measures"),
    "view": mark("View"),
    "edge": mark("Edge"),
    "choose": mark("Which edge"),
    "min_contrast": mark("Least contrast"),
    "search_px": mark("Search either side (px)"),
    "blob": mark("Blob"),
    "threshold": mark("Threshold"),
    "unit": mark("Unit"),
    "min": mark("Lower limit"),
    "max": mark("Upper limit"),
    "label": mark("Class"),
    "region": mark("Region"),
    "min_size_mm": mark("Counts from (mm)"),
    "min_size_px": mark("Counts from (px)"),
    "max_size_mm": mark("Largest allowed (mm)"),
    "max_size_px": mark("Largest allowed (px)"),
    "max_count": mark("Most allowed"),
    "output": mark("Output"),
    "height_mm": mark("Part height (mm)"),
    "height_tolerance_mm": mark("Height tolerance (mm)"),
    "gripper_mm": mark("Gripper offset (mm): x, y"),
    "gripper_symmetry": mark("Gripper turns that grip alike"),
    "max_drift_mm": mark("Most camera drift (mm)"),
    "x_mm": mark("x range (mm)"),
    "y_mm": mark("y range (mm)"),
    "rz_deg": mark("rz range (°)"),
}
CHOICES = {
    "auto": mark("Automatic"),
    "cpu": "CPU",
    "cuda": "CUDA",
    "tensorrt": "TensorRT",
    "mm": "mm",
    "px": "px",
    "intensity": mark("Grey levels"),
    "gradient": mark("Edges"),
    "robust": mark("Robust match"),
    "restore": mark("Restoration"),
    "reexpose": mark("Other exposures"),
    "fuse": mark("Fusion"),
    "tiles": mark("In tiles"),
    "whole": mark("Whole frame"),
    "box": mark("Rectangle"),
    "ellipse": mark("Ellipse"),
    "polygon": mark("Polygon"),
    "line": mark("Straight edge"),
    "circle": mark("Circle"),
    "width": mark("Width"),
    "distance": mark("Distance"),
    "angle": mark("Angle"),
    "diameter": mark("Diameter"),
    "brightness": mark("Brightness"),
    "area": mark("Blob area"),
    "any": mark("Either way"),
    "rising": mark("Dark to bright"),
    "falling": mark("Bright to dark"),
    "strongest": mark("The strongest"),
    "first": mark("The first"),
    "last": mark("The last"),
    "dark": mark("Darker than its ground"),
    "bright": mark("Brighter than its ground"),
    "absolute": mark("The pose to move to"),
    "offset": mark("Offset from the taught pose"),
    "tool_offset": mark("Offset along the tool"),
}
_TABLES: dict[Key, str] = {
    (): mark("Number and deadline"),
    ("locate",): mark("Pick point and tolerance"),
    ("locate", "recovery"): mark("Recovery from bad light"),
    ("inspect",): mark("Inspection"),
    ("robot",): mark("Robot and gripper"),
    ("robot", "workspace"): mark("Workspace"),
    ("robot", "taught"): mark("Taught pick"),
}
_ITEMS = {
    "levels": mark("Level"),
    "ignore": mark("Mask"),
    "models": mark("Model"),
    "regions": mark("Region"),
    "gauges": mark("Gauge"),
    "rules": mark("Rule"),
    "views": mark("View"),
}


def caption(key: Key) -> str:
    if key[-2:-1] == ("lights",) and len(key) == 4:
        return t("Light {name} (0 to 1)", name=key[-1])
    if key[-1] == "ignore" and "rules" not in key:
        return t("Masks")
    return t(KEYS["box"] if key[-2:-1] == ("ignore",) else KEYS.get(str(key[-1]), str(key[-1])))


def title(table: Table, key: Key) -> str:
    """Of a part of the recipe."""
    if key in _TABLES:
        return t(_TABLES[key])
    part, kind = get(table, key), t(_ITEMS[str(key[-2])])
    if isinstance(key[-1], str):
        return key[-1]
    if not isinstance(part, dict):
        return f"{kind} {key[-1] + 1}"
    if key[-2] == "rules":
        return str(part.get("name") or f"{part.get('label', t('Any class'))} · {part.get('region', t('Anywhere'))}")
    return str(part.get("name") or part.get("shipped") or part.get("file") or f"{kind} {key[-1] + 1}")


def owner(key: Key) -> Key:
    """The part in whose form that key is."""
    inner = (key[:length] for length in range(len(key), -1, -1))
    return next(part for part in inner if part in _TABLES or _is_item(part))


def place(table: Table, key: Key) -> str:
    """A key in words, as in: Level fingers · Least score."""
    part = owner(key)
    words = [title(table, part)] if part else []
    if _is_item(part) and part[-2] != "ignore":
        words = [f"{t(_ITEMS[str(part[-2])])} {words[0]}"]
    words += [t("Second caliper")] if key[len(part) :][:1] == ("to",) else []
    return " · ".join(words if key == part else [*words, caption(key)])


def _is_item(key: Key) -> bool:
    return (len(key) == 2 and key[0] == "views") or (len(key) > 2 and isinstance(key[-1], int) and key[-2] in _ITEMS)

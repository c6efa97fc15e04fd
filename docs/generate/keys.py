"""Every key of `recipe.toml` and `station.toml`, from the classes that read them."""

import json
from collections.abc import Iterator
from typing import Any, NamedTuple

from pydantic_core import to_jsonable_python

from docs.generate.text import anchor, code_list, meaning, table
from drivers.registry import CAMERAS, LIGHTS, SIM, STAGES, Kind
from drivers.robot.profiles import RobotSettings
from imaging.settings import Settings
from recipes.gauges import Caliper, Gauge
from recipes.guidance import Guidance, Taught, Workspace
from recipes.inspection import DefectModel, Inspect, Quality, Region, Rule
from recipes.locating import Level, Locate, Recovery
from recipes.schema import Recipe, View
from station.control.calibrator import CalibratorSettings
from station.link.settings import HmiSettings, TlsSettings
from station.plc.settings import PlcSettings, RtuSettings
from station.records.settings import RecordSettings
from station.wiring import Wiring

Schema = dict[str, Any]

# Each table's heading, and the page that explains it.
RECIPE_TABLES: dict[type[Settings], tuple[str, str]] = {
    Locate: ("[locate]", "recipes.md"),
    Level: ("[[locate.levels]]", "recipes.md"),
    Recovery: ("[locate.recovery]", "recovery.md"),
    Guidance: ("[robot]", "calibration.md#the-recipes-robot-table"),
    Workspace: ("[robot.workspace]", ""),
    Taught: ("[robot.taught]", ""),
    View: ("[views.NAME]", "inspection.md#views"),
    Quality: ("[views.NAME.quality]", "inspection.md#unusable-images"),
    Inspect: ("[inspect]", "inspection.md"),
    DefectModel: ("[[inspect.models]]", "detectors.md#large-frames"),
    Region: ("[[inspect.regions]]", "inspection.md#regions"),
    Rule: ("[[inspect.rules]]", "inspection.md#rules"),
    Gauge: ("[[inspect.gauges]]", "inspection.md#gauges"),
}
WIRING_TABLES: dict[type[Settings], tuple[str, str]] = {
    PlcSettings: ("[plc]", "plc.md"),
    RtuSettings: ("[plc.rtu]", ""),
    HmiSettings: ("[hmi]", "hmi.md#from-other-computers"),
    TlsSettings: ("[hmi.tls]", ""),
    RecordSettings: ("[records]", "records.md#retention"),
    RobotSettings: ("[robot]", "robots.md#writing-to-the-robot"),
    CalibratorSettings: ("[calibrate]", "robots.md#automatic-calibration"),
}
DEVICE_TABLES = {
    "cameras": ("[cameras.NAME]", CAMERAS),
    "lights": ("[lights.NAME]", LIGHTS),
    "stage": ("[stage]", STAGES),
}
LINKS = {
    model.__name__: f"[table{{s}}]({page}#{anchor(heading)})"
    for page, tables in (("recipe.md", RECIPE_TABLES), ("wiring.md", WIRING_TABLES))
    for model, (heading, _) in tables.items()
}
LINKS[Caliper.__name__] = f"a gauge's {code_list(Caliper.model_fields)}"


class Key(NamedTuple):
    takes: str
    default: str
    meaning: str


def recipe_page() -> Iterator[str]:
    yield "# Keys of `recipe.toml`"
    yield "[Recipes](../recipes.md) and [inspection](../inspection.md) have whole examples. An unknown key is an error."
    yield _table(_keys(Recipe))
    yield from _sections(RECIPE_TABLES)


def wiring_page() -> Iterator[str]:
    yield "# Keys of `station.toml`"
    yield "[Wiring](../wiring.md) has examples. An unknown key is an error, and paths start at the file's folder."
    keys = _keys(Wiring)
    for name, (heading, _) in DEVICE_TABLES.items():
        most = Wiring.model_json_schema()["properties"][name].get("maxProperties")
        words = f"up to {most} [tables]" if most else "[table]"
        keys[name] = keys[name]._replace(takes=f"{words}(#{anchor(heading)})")
    yield _table(keys)
    for heading, kind in DEVICE_TABLES.values():
        yield f"## `{heading}`"
        yield table(("Key", "Drivers", "Takes", "Default", "Meaning"), _device_rows(kind))
    yield from _sections(WIRING_TABLES)


def _sections(tables: dict[type[Settings], tuple[str, str]]) -> Iterator[str]:
    for model, (heading, page) in tables.items():
        yield f"## `{heading}`"
        if page:
            yield f"Explained in [{page.partition('#')[0]}](../{page})."
        yield _table(_keys(model))


def _table(keys: dict[str, Key]) -> str:
    return table(("Key", "Takes", "Default", "Meaning"), ((f"`{name}`", *key) for name, key in keys.items()))


def _device_rows(kind: Kind) -> Iterator[list[str]]:
    drivers = {driver: _keys(kind.settings_class(driver)) for driver in (SIM, *kind.built_in)}
    for name in dict.fromkeys(name for keys in drivers.values() for name in keys):
        having = {driver: keys[name] for driver, keys in drivers.items() if name in keys}
        who = {len(drivers): "all", len(drivers) - 1: "real ones"}.get(len(having), code_list(having))
        takes, default, text = (_by_driver({d: key[index] for d, key in having.items()}) for index in range(3))
        yield [f"`{name}`", who, _choices(sorted(drivers)) if name == "driver" else takes, default, text]


def _by_driver(cells: dict[str, str]) -> str:
    groups = {cell: [driver for driver in cells if cells[driver] == cell] for cell in cells.values()}
    if len(groups) == 1:
        return next(iter(groups))
    return "<br>".join(f"{code_list(drivers)}: {cell}" for cell, drivers in groups.items() if cell)


def _keys(model: type[Settings]) -> dict[str, Key]:
    """Those that must be given come first."""
    schema, keys = model.model_json_schema(), {}
    for name, field in sorted(model.model_fields.items(), key=lambda item: not item[1].is_required()):
        default = "required" if field.is_required() else _default(field.get_default(call_default_factory=True))
        keys[name] = Key(_takes(schema["properties"][name], schema.get("$defs", {})), default, meaning(model, name))
    return keys


def _default(value: object) -> str:
    if value in (None, (), {}) or isinstance(value, Settings):
        return ""
    return f"`{json.dumps(to_jsonable_python(value))}`"


def _takes(schema: Schema, named: dict[str, Schema], s: str = "") -> str:
    """`s` makes it plural."""
    match schema:
        case {"$ref": str(path)}:
            name = path.rpartition("/")[2]
            return LINKS[name].format(s=s) if "properties" in named[name] else _takes(named[name], named, s)
        case {"anyOf": options} if len(options) <= 3:
            return " or ".join(_takes(option, named, s) for option in options if option.get("type") != "null")
        case {"enum": values}:
            return _choices(values)
        case {"const": value}:
            return _choices([value])
        case {"prefixItems": items}:
            kinds = {_takes(item, named, "s") for item in items}
            return f"{'lists of ' if s else ''}{len(items)} {kinds.pop() if len(kinds) == 1 else 'numbers'}"
        case {"items": item} | {"additionalProperties": dict(item)}:
            least, most = schema.get("minItems"), schema.get("maxItems", schema.get("maxProperties"))
            count = f"{least or 'up'} to {most}" if most else f"{'list' if 'items' in schema else 'table'}{s} of"
            return f"{count} {_takes(item, named, 's')}"
        case {"type": "number" | "integer" as kind}:
            words = {"minimum": "≥", "exclusiveMinimum": ">", "maximum": "≤", "exclusiveMaximum": "<"}
            limits = ", ".join(f"{word} {schema[key]:.10g}" for key, word in words.items() if key in schema)
            if "minimum" in schema and "maximum" in schema:
                limits = f"from {schema['minimum']:.10g} to {schema['maximum']:.10g}"
            return f"{kind}{s} {limits}".strip()
    return {"boolean": "`true`, `false`", "string": f"string{s}"}.get(schema.get("type", ""), f"value{s}")


def _choices(values: list[Any]) -> str:
    return code_list(map(json.dumps, values))

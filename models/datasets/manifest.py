"""What a data set says of itself beside its labels: the names of its classes, and its own splits."""

import os.path
import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from pathlib import Path, PureWindowsPath
from typing import Any

import yaml

from imaging.errors import InputError
from models.datasets.folder import MAX_SMALL_MB, Folder, naming, read_text
from models.datasets.pairing import MAX_NAME, Names
from models.datasets.sample import SPLITS, Split
from models.datasets.words import split_named, tidy

FORMAT = 1
FORMAT_KEY = "station_format"
MAX_YAML_MB, MAX_YAML_DEPTH, MAX_YAML_ALIASES = 1, 32, 16
_CLASS_LISTS = ("classes.txt", "_classes.txt", "labels.txt", "class_names.txt", "predefined_classes.txt")


def is_list(folder: Folder, file: Path) -> bool:
    """Whether a text file is about the whole set, and so is no image's labels."""
    about = file.stem.lower().startswith(("readme", "licen", "trainval")) or file.name.lower() in _CLASS_LISTS
    about = about or "ImageSets" in folder.between(file) or _listed_split(folder, file) is not None
    return about and file.stem.casefold() not in folder.stems


def class_names(folder: Folder, homes: Collection[Path]) -> dict[Path, dict[int, str]]:
    """The names for the label files of each folder, from the list that lies nearest to it."""
    if not homes:
        return {}
    lists = {}
    for file, content in _descriptions(folder).items():
        with naming(file):
            names = content["names"]
            numbered = names.items() if isinstance(names, dict) else enumerate(names)
            lists[file] = {int(index): tidy(name) for index, name in numbered}
    for file in folder.files:
        if file.name.lower() in _CLASS_LISTS or file.suffix.lower() in (".names", ".labels"):
            lists[file] = _listed_classes(file)
    by_folder = {file.parent: names for file, names in reversed(lists.items()) if names}
    deepest = max(reversed(by_folder), key=lambda place: len(place.parts), default=folder.root)

    def nearest(home: Path) -> dict[int, str]:
        return by_folder.get(next((place for place in (home, *home.parents) if place in by_folder), deepest), {})

    return {home: nearest(home) for home in homes}


def own_splits(folder: Folder, images: Sequence[Path]) -> dict[Path, Split]:
    """From data.yaml, else from lists such as val.txt, else from folders. An image in two is for training."""
    by_folder = {folders: split_named(folders) for folders in {folder.between(image) for image in images}}
    splits = {image: split for image in images if (split := by_folder[folder.between(image)])}
    lists = [(split, file) for file in folder.ending(".txt") if (split := _listed_split(folder, file))]
    described: list[tuple[Split, Path]] = []
    for file, content in _descriptions(folder).items():
        for split in SPLITS:
            entries = content.get(split) or []
            entries = [entries] if isinstance(entries, str) else entries
            if not all(isinstance(entry, str) for entry in entries):
                raise InputError(f'{file}: "{split}" must be a path, or a list of paths.')
            places = dict.fromkeys(_locate(file.parent, entry) for entry in dict.fromkeys(entries))
            described += [(split, place) for place in places if place]
    under = defaultdict(list)
    for image in images if described else ():
        for depth in range(len(folder.root.parts), len(image.parts)):
            under[image.parts[:depth]].append(image)
    names = Names(images)
    for split, place in sorted(described or lists, key=lambda pair: -SPLITS.index(pair[0])):
        if place.is_dir():
            splits |= dict.fromkeys(under[place.parts], split)
        else:
            listed = names.find(read_text(place).splitlines(), place.parent, split)
            splits |= {image: split for image in listed if image}
    return splits


def _listed_classes(file: Path) -> dict[int, str]:
    """A name a line, each perhaps after its number."""
    lines = [tidy(line) for line in read_text(file, MAX_SMALL_MB).splitlines()]
    lines = [line for line in lines if line and not line.startswith(("#", "__ignore__"))]
    numbered = [match for line in lines if (match := re.fullmatch(r"([0-9]+)[\s:,;=]+(.+)", line))]
    if len(numbered) == len(lines) and sorted(int(match[1]) for match in numbered) == list(range(len(lines))):
        return {int(match[1]): match[2] for match in numbered}
    return dict(enumerate(lines))


def _listed_split(folder: Folder, file: Path) -> Split | None:
    """`val.txt` lists a split, unless there is an image `val.jpg`."""
    listing = re.fullmatch(r"[a-zA-Z]+(20\d\d)?", file.stem) and file.stem.casefold() not in folder.stems
    return split_named([file.stem]) if listing else None


def _locate(home: Path, entry: str) -> Path | None:
    """A path in data.yaml is often another machine's, so its longest ending that exists here is taken."""
    path = PureWindowsPath(entry[-MAX_NAME:])
    parts = [part for part in path.parts if part not in ("..", path.anchor)]
    endings = (home.joinpath(*parts[start:]) for start in range(len(parts) or 1))
    return next((ending for ending in endings if os.path.exists(ending)), None)  # noqa: PTH110 (raises for no name)


def _descriptions(folder: Folder) -> dict[Path, dict[str, Any]]:
    """Each data.yaml, whatever it is called. Values stay text, so a class may be called `no` or `007`."""
    found = {}
    for file in folder.ending(".yaml", ".yml"):
        if "names" not in (text := read_text(file)):
            continue
        try:
            content = _parse_yaml(file, text)
        except yaml.YAMLError as error:
            raise InputError(f"{file} is not valid YAML: {' '.join(str(error).split())}") from None
        if isinstance(content, dict) and isinstance(content.get("names"), list | dict):
            if content.get(FORMAT_KEY, str(FORMAT)) != str(FORMAT):
                raise InputError(f"{file} is from a newer station, by its {FORMAT_KEY}. Upgrade to read it.")
            found[file] = content
    return found


def _parse_yaml(file: Path, text: str) -> Any:
    if len(text) > MAX_YAML_MB * 2**20:
        raise InputError(f"{file} is over {MAX_YAML_MB} MB, too large for a data set's description.")
    text = "\n".join(line.rstrip() for line in text.split("\n"))  # PyYAML refuses a tab at a line's end
    depth = aliases = 0  # aliases of aliases multiply a file's content
    for event in yaml.parse(text, yaml.BaseLoader):
        depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        aliases += isinstance(event, yaml.AliasEvent)
        if depth > MAX_YAML_DEPTH or aliases > MAX_YAML_ALIASES:
            raise InputError(f"{file} is nested too deeply, or has over {MAX_YAML_ALIASES} aliases. Simplify it.")
    return yaml.load(text, yaml.BaseLoader)

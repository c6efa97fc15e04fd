"""Pascal VOC: an XML file for each image, with boxes in pixels."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from xml.etree import ElementTree

from imaging.errors import InputError
from imaging.text import read_bytes
from models.datasets.folder import MAX_SMALL_MB, Folder
from models.datasets.formats.base import NotLabelsError, Source, outlined, paired, require_size
from models.datasets.pairing import stem_of
from models.datasets.sample import Mark


class _PlainTree(ElementTree.TreeBuilder):
    def doctype(self, name: str, public: str | None, system: str | None) -> None:
        raise InputError("It has a DOCTYPE, whose entities could grow without bound. Remove that line.")


def find(folder: Folder, images: Sequence[Path]) -> dict[Path, Source]:
    pairs = paired(folder, {file: stem_of(file) for file in folder.ending(".xml")}, images)
    return {image: Source(file, partial(_read, file)) for image, file in pairs.items()}


def _read(file: Path, size: tuple[int, int]) -> list[Mark]:
    content = read_bytes(file, MAX_SMALL_MB, "one image's labels")
    try:
        root = ElementTree.fromstring(content.lstrip(), ElementTree.XMLParser(target=_PlainTree()))
    except InputError:
        raise
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        raise InputError(f"It is not XML that can be read: {error}. Its encoding should be UTF-8.") from None
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2].lower()
    if root.tag != "annotation":
        raise NotLabelsError(f"It holds <{root.tag}>, where Pascal VOC has <annotation>.")
    require_size((_number(root, "size/width", "0"), _number(root, "size/height", "0")), size)
    marks = []
    for item in root.findall("object"):
        # Corners lie between pixels, as LabelImg and the usual converters have it: the width is xmax - xmin.
        left, top, right, bottom = (_number(item, f"bndbox/{side}") for side in ("xmin", "ymin", "xmax", "ymax"))
        marks.append(outlined(item.findtext("name", ""), [(left, top), (right, bottom)]))
    return marks


def _number(parent: ElementTree.Element, path: str, default: str = "") -> float:
    try:
        return float((parent.findtext(path) or default).replace(",", "."))
    except ValueError:
        raise InputError(f"<{path}> is missing or is not a number.") from None

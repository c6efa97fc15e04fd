"""Finding the image that a label file, or a name in a list, means."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from pathlib import Path, PurePath, PureWindowsPath

from imaging.files import is_image_name
from models.datasets.folder import Folder
from models.datasets.sample import Split
from models.datasets.words import fold, is_role, split_named, telling

Folders = tuple[str, ...]
MAX_NAME = 1000  # characters; only a longer path's end is looked at

_EVER_LOOSER: tuple[Callable[[Folders], Folders], ...] = (
    lambda folders: folders,
    lambda folders: tuple(split_named([name]) or fold(name) for name in folders if not is_role(name)),
    lambda folders: tuple(fold(name) for name in telling(folders)),
    lambda folders: telling(folders)[-1:],
    lambda folders: (),
)


def stem_of(file: PurePath) -> str:
    """`a.txt` and `a.jpg.txt` both stand for `a`."""
    return Path(file.stem).stem if is_image_name(Path(file.stem)) else file.stem


def pair(folder: Folder, stems: Mapping[Path, str], images: Sequence[Path]) -> dict[Path, Path]:
    """The label file of each image that has one, given the image stem that each label file stands for."""
    left, pairs = dict(stems), dict[Path, Path]()
    for place in _EVER_LOOSER:
        if not left:
            break
        places = {folders: place(folders) for folders in {folder.between(path) for path in (*images, *left)}}
        index: dict[Folders, dict[str, list[Path]]] = defaultdict(lambda: defaultdict(list))
        for image in images:
            index[places[folder.between(image)]][fold(image.stem)].append(image)
        for file, stem in list(left.items()):
            here = places[folder.between(file)]
            found = index[here].get(fold(stem), []) if here in index else []
            if len({image.parent for image in found}) == 1:  # `a.jpg` and `a.bmp` share `a.txt`
                pairs |= {image: file for image in found if image not in pairs}
                del left[file]
            elif here and here in index:  # its image is missing; a namesake elsewhere is another picture
                del left[file]
    return pairs


class Names:
    """Finds images by the names in a table, a list or a COCO file, though those were written on another machine."""

    def __init__(self, images: Sequence[Path]) -> None:
        self._images = images

    def find(self, names: Sequence[str], beside: Path, split: Split | None = None) -> list[Path | None]:
        """For each name, the one image whose path ends most like it, unless another name fits that image better."""
        home = tuple(fold(part) for part in beside.parts)
        fits = [self._closest(PureWindowsPath(fold(name.strip()[-MAX_NAME:])), home, split) for name in names]
        best: dict[Path | None, int] = defaultdict(int)
        for image, length in fits:
            best[image] = max(best[image], length)
        return [image if length == best[image] else None for image, length in fits]

    def _closest(self, name: PurePath, home: Folders, split: Split | None) -> tuple[Path | None, int]:
        folders = name.parts[:-1]
        for start in ((*home, *folders), *(folders[at:] for at in range(len(folders) + 1))):
            for last in (name.name, stem_of(PurePath(f"{name.name}.txt"))):
                if found := self._by_ending.get((*start, last)):
                    if len(found) > 1 and split:
                        found = [image for image in found if split_named(reversed(image.parent.parts)) == split]
                    return (found[0], 2 * len(start) + (last == name.name)) if len(found) == 1 else (None, 0)
        return None, 0

    @cached_property
    def _by_ending(self) -> dict[Folders, list[Path]]:
        endings = defaultdict(list)
        for image in self._images:
            *folders, name = (fold(part) for part in image.parts)
            for start in range(len(folders) + 1):
                for last in (name, fold(image.stem)):
                    endings[*folders[start:], last].append(image)
        return endings

"""The files of a data set, and which label file belongs to which image."""

import os
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path, PureWindowsPath

import PIL.ExifTags
import PIL.Image

from imaging.errors import InputError
from imaging.files import MAX_MEGAPIXELS, is_image_name
from models.datasets.sample import Problem, Split
from models.datasets.words import is_role, shape, split_named, telling

MAX_FILES = 1_000_000
MAX_TEXT_MB = 1000
_SIDEWAYS = (5, 6, 7, 8)  # EXIF orientations that swap width and height


@dataclass
class Folder:
    root: Path
    files: list[Path]
    sizes: dict[Path, tuple[int, int]] = field(default_factory=dict)
    problems: list[Problem] = field(default_factory=list)

    @classmethod
    def scan(cls, root: Path) -> "Folder":
        if not root.is_dir():
            raise InputError(f"{root} is not a folder. Give the folder that holds the images and their labels.")
        files: list[Path] = []
        visited = set()
        for top, folders, names in os.walk(root, followlinks=True):
            here = Path(top)
            if (real := here.resolve()) in visited:
                folders.clear()
                continue
            visited.add(real)
            folders[:] = sorted(name for name in folders if not name.startswith((".", "__MACOSX")))
            files += [here / name for name in sorted(names) if not name.startswith(".")]
            if len(files) > MAX_FILES:
                raise InputError(f"{root} holds over {MAX_FILES:,} files. Give the data set's own folder.")
        return cls(root, files)

    def pictures(self) -> list[Path]:
        """Images and masks alike."""
        return [path for path in self.files if is_image_name(path)]

    def ending(self, *suffixes: str) -> list[Path]:
        return [path for path in self.files if path.suffix.lower() in suffixes]

    def between(self, path: Path) -> tuple[str, ...]:
        """The folders between the root and a file."""
        return path.parts[len(self.root.parts) : -1]

    def size(self, image: Path) -> tuple[int, int]:
        """Width and height, upright by EXIF, from the header alone."""
        if image not in self.sizes:
            try:
                with warnings.catch_warnings(action="ignore"), PIL.Image.open(image) as header:
                    # Pillow decodes a whole PNG to look for EXIF, and turns a TIFF's size by itself.
                    turn = header.getexif().get(PIL.ExifTags.Base.Orientation) if "exif" in header.info else None
                    width, height = header.size
            except (OSError, SyntaxError, ValueError, PIL.Image.DecompressionBombError):
                raise InputError("It is damaged, too large or not an image.") from None
            if width * height > MAX_MEGAPIXELS * 1e6:
                raise InputError(f"It has more than {MAX_MEGAPIXELS} megapixels.")
            self.sizes[image] = (height, width) if turn in _SIDEWAYS else (width, height)
        return self.sizes[image]

    def pair(self, stems: Mapping[Path, str], images: Iterable[Path]) -> dict[Path, Path]:
        """The label file of each image that has one, given the image stem that each label file stands for."""
        ever_looser: list[Callable[[tuple[str, ...]], object]] = [
            lambda folders: folders,
            lambda folders: tuple(split_named([name]) or name.casefold() for name in folders if not is_role(name)),
            lambda folders: tuple(name.casefold() for name in telling(folders)),
            lambda folders: telling(folders)[-1:],
            lambda folders: (),
        ]
        images, left, pairs = list(images), dict(stems), dict[Path, Path]()
        for place in ever_looser:
            if not left:
                break
            places = {folders: place(folders) for folders in {self.between(path) for path in (*images, *left)}}
            index = defaultdict(list)
            for image in images:
                index[places[self.between(image)], image.stem.casefold()].append(image)
            for file, stem in list(left.items()):
                found = index.get((places[self.between(file)], stem.casefold()), [])
                if found and len({image.parent for image in found}) == 1:  # `a.jpg` and `a.bmp` share `a.txt`
                    pairs |= {image: file for image in found if image not in pairs}
                    del left[file]
        return pairs

    @contextmanager
    def naming(self, file: Path) -> Iterator[None]:
        """Turn what a malformed file raises into an error that names it."""
        try:
            yield
        except InputError:
            raise
        except (KeyError, IndexError, TypeError, ValueError, AttributeError, RecursionError) as error:
            fault = f"{error} is missing" if isinstance(error, KeyError) else str(error)
            raise InputError(f"{file} cannot be read: {fault}.") from None


def read_text(path: Path) -> str:
    try:
        if path.stat().st_size > MAX_TEXT_MB * 2**20:
            raise InputError(f"{path} is over {MAX_TEXT_MB} MB. Divide it into several files.")
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it again with the encoding UTF-8.") from None


class Names:
    """Finds the image that a table, a list or a COCO file means, though it was written on another machine."""

    def __init__(self, images: Iterable[Path]) -> None:
        self._by_ending: dict[tuple[str, ...], list[Path]] = defaultdict(list)
        for image in images:
            *folders, name = (part.casefold() for part in image.parts)
            for start in range(len(folders) + 1):
                for last in (name, image.stem.casefold()):
                    self._by_ending[*folders[start:], last].append(image)

    def find(self, name: str, beside: Path, split: Split | None = None) -> Path | None:
        """The one image whose path ends most like the name. `beside` and `split` decide between several."""
        parts = tuple(part.casefold() for part in PureWindowsPath(name.strip()).parts)
        if exact := self._by_ending.get((*(part.casefold() for part in beside.parts), *parts)):
            return exact[0]
        for start in range(len(parts)):
            if found := self._by_ending.get(parts[start:]):
                if len(found) > 1 and split:
                    found = [image for image in found if split_named(reversed(image.parent.parts)) == split]
                # A name whose own folder says otherwise means an image that is not here.
                elsewhere = start and start == len(parts) - 1 and found and _rivals(parts[-2], found[0].parent.name)
                return found[0] if len(found) == 1 and not elsewhere else None
        return None


def _rivals(folder: str, other: str) -> bool:
    return shape(folder) == shape(other)

"""What the names of folders say: a split, a kind of file, or good parts."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

from models.datasets.sample import Split

_SPLITS: dict[str, Split] = {
    "train": "train",
    "training": "train",
    "val": "val",
    "valid": "val",
    "validation": "val",
    "test": "test",
    "testing": "test",
    "训练集": "train",
    "验证集": "val",
    "测试集": "test",
}
MASK_FOLDERS = {"mask", "masks", "gt", "groundtruth", "segmentationclass", "segmentation", "seg"}
LABEL_FOLDERS = {"label", "labels", "annotation", "annotations", "ann", "anns", "anno"}
_IMAGE_FOLDERS = {"image", "images", "img", "imgs", "jpegimages", "data", "photos", "pictures"}
_FORMAT_FOLDERS = {"voc", "yolo", "coco", "labelme", "xml", "xmls", "json", "jsons", "txt"}
_ROLES = MASK_FOLDERS | LABEL_FOLDERS | _IMAGE_FOLDERS | _FORMAT_FOLDERS
_GOOD = {"good", "ok", "free", "normal", "pass", "negative", "negatives", "background", "backgrounds"}
_GOOD |= {"良品", "合格", "合格品", "正常", "无缺陷"}
_BAD = {"bad", "ng", "nok", "fail", "defect", "defects", "defective", "anomaly", "abnormal", "positive"}
_BAD |= {"不良", "不良品", "不合格", "不合格品", "异常", "缺陷", "有缺陷"}
_NOT = {"no", "non", "not", "without"}


def tidy(label: str) -> str:
    """One spelling for what looks the same: full-width letters, accents, spaces and control characters vary."""
    return "".join(filter(str.isprintable, " ".join(unicodedata.normalize("NFKC", label).split())))


def fold(name: str) -> str:
    """For comparing the names of files, whose case Windows ignores and whose accents macOS takes apart."""
    return unicodedata.normalize("NFC", name).casefold()


def words(name: str) -> list[str]:
    return re.findall(r"[^\W\d_]+", name.casefold())


def shape(name: str) -> str:
    """Names that differ only in their numbers have one shape."""
    return re.sub(r"\d+", "0", name.casefold())


@lru_cache(4096)
def is_role(folder: str) -> bool:
    """Whether the name says only what kind of file the folder holds."""
    return re.sub(r"[\W_]", "", folder.casefold()) in _ROLES


def split_named(names: Iterable[str]) -> Split | None:
    """The split that the first of the names to tell one tells: `valid`, `train2017`, `test_images`."""
    for name in names:
        rest = [word for word in words(name) if word not in _ROLES and word not in ("set", "instances")]
        if len(rest) == 1 and rest[0] in _SPLITS:
            return _SPLITS[rest[0]]
    return None


def telling(folders: Iterable[str]) -> tuple[str, ...]:
    """The folders that may name a class or a part."""
    return tuple(folder for folder in folders if not is_role(folder) and not split_named([folder]))


def is_no_defect(label: str) -> bool:
    """A class such as `good` or `no_defect`, which some sets draw round a sound part."""
    return bool(says_good(label)) and len(set(words(label)) - _NOT) == 1


def says_good(name: str) -> bool | None:
    """True for `good`, `MT_Free` or `no_defect`, False for `NG` or `not_ok`, and None for any other name."""
    found = words(name)
    found = [word for word in found if word not in _IMAGE_FOLDERS | {"parts", "samples"}]
    last, negated = "".join(found[-1:]), bool(_NOT.intersection(found[-2:-1]))
    if last in _GOOD or last in _BAD:
        return (last in _GOOD) != negated
    return None

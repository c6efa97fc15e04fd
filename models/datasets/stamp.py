"""What a synthetic image says of itself, inside its PNG file, so that no copying or renaming parts the two."""

import json
import struct
import zlib
from dataclasses import asdict, dataclass
from functools import lru_cache
from pathlib import Path

from imaging.errors import InputError
from imaging.headers import opened

FORMAT = 1
KEY = "station.synthetic"
_HEADER_BYTES = 33  # the signature and IHDR; text that follows them is read without decoding the pixels


@dataclass(frozen=True)
class Stamp:
    origin: str
    parts: tuple[str, ...] = ()  # of the real images that it was made or learned from
    digests: tuple[str, ...] = ()  # of their files, as parts have other names under another `--part`


def write_stamp(png: Path, stamp: Stamp) -> None:
    content = png.read_bytes()
    text = f"{KEY}\0{json.dumps({'format': FORMAT, **asdict(stamp)})}".encode("ascii")
    chunk = struct.pack(">I", len(text)) + b"tEXt" + text + struct.pack(">I", zlib.crc32(b"tEXt" + text))
    png.write_bytes(content[:_HEADER_BYTES] + chunk + content[_HEADER_BYTES:])


def read_stamp(image: Path) -> Stamp | None:
    if image.suffix.lower() != ".png":
        return None
    try:
        with opened(image) as (picture, _):
            text = picture.info.get(KEY)
    except InputError:
        return None  # it is reported as damaged when its pixels are read
    try:
        return _parse(text) if text else None
    except (ValueError, LookupError, TypeError, RecursionError):
        raise InputError(f"{image} is synthetic, but from a newer station. Upgrade to read it.") from None


@lru_cache(64)  # a GAN's images share one long list
def _parse(text: str) -> Stamp:
    fields = json.loads(text)
    if fields["format"] != FORMAT:
        raise ValueError(fields["format"])
    return Stamp(str(fields["origin"]), tuple(map(str, fields["parts"])), tuple(map(str, fields["digests"])))

"""Calibration files: JSON that says what it is and in which format."""

import json
from pathlib import Path
from typing import ClassVar, Literal, Self

from imaging.errors import InputError
from imaging.files import replacing
from imaging.settings import Settings
from imaging.text import read_bytes

FORMAT = 1
MAX_FILE_MB = 8


class Stored(Settings):
    KIND: ClassVar[str]  # the `station calibrate` command that writes it

    format: Literal[1] = 1

    @classmethod
    def load(cls, path: Path) -> Self:
        return cls.from_json(read_bytes(path, MAX_FILE_MB, "a calibration"), str(path))

    @classmethod
    def from_json(cls, text: str | bytes, source: str = "The text") -> Self:
        wanted = f"Give the file that `station calibrate {cls.KIND}` writes."
        try:
            table = json.loads(text)
            kind, version = table.pop("kind"), table["format"]
        except (ValueError, TypeError, KeyError, AttributeError, RecursionError):
            raise InputError(f"{source} is damaged or is not a calibration. {wanted}") from None
        if kind != cls.KIND:
            raise InputError(f"{source} is a {kind} calibration. {wanted}")
        if isinstance(version, int) and version > FORMAT:
            raise InputError(f"{source} has format {version}, and this station reads {FORMAT}. Update the station.")
        return cls.parse(table, source)

    def to_json(self) -> str:
        """One key a line, so that a person can see what the file is tied to."""
        table = {"kind": self.KIND} | self.model_dump(mode="json")
        return "{\n" + ",\n".join(f'  "{key}": {json.dumps(value)}' for key, value in table.items()) + "\n}\n"

    def save(self, path: Path) -> None:
        with replacing(path) as draft:
            draft.write_text(self.to_json(), encoding="utf-8")

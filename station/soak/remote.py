"""The soak's end of its child process."""

import pickle
import subprocess
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

import psutil

from imaging.children import start_child
from imaging.errors import StationError
from imaging.files import replacing

EXIT_S = 30.0


class RemoteFloor:
    def __init__(self, data: Path) -> None:
        self._output = data / "output.txt"  # most of it is warnings about the faults that were meant

    def __enter__(self) -> Self:
        with replacing(self._output) as draft:
            draft.touch()
        with self._output.open("ab") as output:
            self._child = start_child("station.soak", stderr=output)
        self.process = psutil.Process(self._child.pid)
        return self

    def __exit__(self, *_: object) -> None:
        with self._child as child:
            with suppress(subprocess.TimeoutExpired):
                child.communicate(timeout=EXIT_S)
            child.kill()

    def call(self, name: str, *arguments: object) -> Any:
        """A method of its `Floor`."""
        assert self._child.stdin and self._child.stdout
        try:
            pickle.dump((name, arguments), self._child.stdin)
            self._child.stdin.flush()
            reply = pickle.load(self._child.stdout)
        except (EOFError, OSError):
            raise StationError(f"The station's process has ended. See {self._output}.") from None
        if isinstance(reply, StationError):
            raise reply
        return reply

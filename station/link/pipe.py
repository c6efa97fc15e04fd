"""A child process that runs below its parent's priority, and the messages between the two.

They talk over the child's own standard input and output. Those have no address, so no other process can join in.
"""

import os
import pickle
import struct
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import IO, Any

from imaging.children import start_child, take_pipes
from station.link.priority import yield_to_the_line

_SIZE = struct.Struct("<Q")


class Pipe:
    """Any thread may send, and one receives. Both block, and raise EOFError once the other end has gone."""

    def __init__(self, incoming: IO[bytes], outgoing: IO[bytes]) -> None:
        self._incoming, self._outgoing = incoming, outgoing
        self._sending = threading.Lock()

    def send(self, *message: object) -> None:
        arrays: list[pickle.PickleBuffer] = []  # written as they lie in memory, with the GIL released
        parts = [memoryview(pickle.dumps(message, 5, buffer_callback=arrays.append)), *(a.raw() for a in arrays)]
        try:
            with self._sending:
                self._outgoing.write(_SIZE.pack(len(parts)))
                for part in parts:
                    self._outgoing.write(_SIZE.pack(part.nbytes))
                    self._outgoing.write(part)
                self._outgoing.flush()
        except (OSError, ValueError):
            raise EOFError from None

    def receive(self) -> tuple[Any, ...]:
        pickled, *arrays = [self._read(self._size()) for _ in range(self._size())]
        return tuple(pickle.loads(pickled, buffers=arrays))

    def close(self) -> None:
        for stream in (self._outgoing, self._incoming):
            with suppress(OSError):
                stream.close()

    def _size(self) -> int:
        return int(_SIZE.unpack(self._read(_SIZE.size))[0])

    def _read(self, size: int) -> bytearray:
        data = bytearray(size)
        with suppress(OSError, ValueError):
            if self._incoming.readinto(data) == size:  # type: ignore[attr-defined]
                return data
        raise EOFError


def spawn(module: str) -> tuple[subprocess.Popen[bytes], Pipe]:
    process = start_child(module)
    assert process.stdin and process.stdout
    return process, Pipe(process.stdout, process.stdin)


def join_parent(hear: Callable[[tuple[Any, ...]], None], *, idle: bool = False) -> Pipe:
    """The child's first act. It ends when the parent does, however that ends. `idle` runs only on spare time."""
    yield_to_the_line(idle=idle)
    pipe = Pipe(*take_pipes())

    def listen() -> None:
        try:
            while True:
                hear(pipe.receive())
        except EOFError:
            os._exit(0)
        except Exception:
            sys.excepthook(*sys.exc_info())
            os._exit(1)

    threading.Thread(target=listen, name="parent", daemon=True).start()
    return pipe

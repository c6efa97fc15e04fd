"""Child processes that talk to their parent over their own standard input and output."""

import os
import subprocess
import sys
from collections.abc import Mapping
from typing import Any, BinaryIO


def start_child(
    module: str, environment: Mapping[str, str] | None = None, creationflags: int = 0, **options: Any
) -> subprocess.Popen[bytes]:
    """A fresh interpreter, not a fork: it inherits no port, lock or thread. Ctrl-C does not reach it."""
    return subprocess.Popen(
        [sys.executable, "-P", "-m", module],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env={**os.environ, "PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path)), **(environment or {})},
        process_group=0 if os.name == "posix" else None,  # in a session of its own, Linux would ignore its niceness
        creationflags=creationflags | getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        **options,
    )


def take_pipes() -> tuple[BinaryIO, BinaryIO]:
    """In the child: the streams from and to the parent, moved out of every library's reach."""
    incoming, outgoing = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # a stray print must not land among the messages
    with open(os.devnull, "rb") as nothing:  # noqa: PTH123
        os.dup2(nothing.fileno(), 0)  # on Windows, a library that loads while a thread waits on stdin can hang
    return incoming, outgoing

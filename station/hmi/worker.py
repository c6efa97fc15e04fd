"""A process for slow work, which runs only on the time that the line leaves."""

import os
import queue
import time
import traceback
from typing import Any

from station.link.pipe import Pipe, join_parent

REPORT_S = 0.1
_pipe: Pipe | None = None
_reported_s = 0.0


def report(share: float, text: str = "") -> None:
    """Say how far the work has got, from 0 to 1. Outside a worker it does nothing."""
    global _reported_s
    if _pipe and (time.monotonic() - _reported_s >= REPORT_S or share >= 1):
        _reported_s = time.monotonic()
        _pipe.send("progress", share, text)


def serve() -> None:
    global _pipe, _reported_s
    jobs: queue.SimpleQueue[tuple[Any, ...]] = queue.SimpleQueue()
    _pipe = join_parent(jobs.put, idle=True)

    from imaging.errors import StationError
    from station.hmi.words import language
    from station.link.replies import failure

    while True:
        spoken, function, arguments = jobs.get()
        language.set(spoken)
        _reported_s = 0.0
        try:
            _pipe.send("done", function(*arguments), None)
        except Exception as fault:
            if not isinstance(fault, StationError | EOFError):
                traceback.print_exc()
            _pipe.send("done", None, failure(fault))
        del function, arguments


if __name__ == "__main__":
    from station.hmi import worker  # the module that jobs import, which this copy is not

    try:
        worker.serve()
    finally:
        os._exit(1)

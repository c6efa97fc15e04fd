"""The HMI's process, as the controller starts it. It lowers its priority before it loads anything large."""

import os
import pickle
import queue
import sys
import traceback
from typing import Any

from station.link.client import LinkClient
from station.link.pipe import join_parent


def main() -> None:
    link = LinkClient()
    setup: queue.SimpleQueue[tuple[Any, ...]] = queue.SimpleQueue()
    pipe = join_parent(lambda message: setup.put(message[1:]) if message[0] == "setup" else link.hear(message))
    settings, folder, data, packed_wiring = setup.get()

    from station.hmi.opening import announce, listen

    listener, tls = listen(settings, folder, lambda: pipe.send("alive"))
    port = listener.getsockname()[1]
    pipe.send("listening", port)
    announce(settings, port, data)

    os.environ["NICEGUI_STORAGE_PATH"] = str(data / "hmi")  # nothing is kept there, but it looks
    from station.hmi.app import serve
    from station.logs import logging_to

    with logging_to(data, "hmi"):
        serve(pickle.loads(packed_wiring), link, pipe, listener, tls)


if __name__ == "__main__":
    try:
        main()
    except Exception:
        traceback.print_exc()
    finally:
        sys.stderr.flush()
        os._exit(1)  # a normal exit would wait for the threads that read and write the pipe

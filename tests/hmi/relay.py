"""A loopback relay whose cable can be pulled: nothing is closed, and nothing gets through until it is back."""

import socket
import threading
from contextlib import contextmanager, suppress
from urllib.parse import urlsplit


@contextmanager
def relay(url):
    """Yields the address to browse, and an event that is set while the cable is in."""
    plugged, ends = threading.Event(), []
    plugged.set()

    def carry(source, sink):
        with suppress(OSError):
            while (data := source.recv(2**16)) and plugged.wait():
                sink.sendall(data)
            plugged.wait()
            sink.shutdown(socket.SHUT_RDWR)

    def accept():
        with suppress(OSError):
            while True:
                ends.append(near := server.accept()[0])
                ends.append(far := socket.create_connection(("127.0.0.1", urlsplit(url).port)))
                for pair in ((near, far), (far, near)):
                    threading.Thread(target=carry, args=pair, daemon=True).start()

    with socket.create_server(("127.0.0.1", 0)) as server:
        accepting = threading.Thread(target=accept, daemon=True)
        accepting.start()
        try:
            yield f"http://127.0.0.1:{server.getsockname()[1]}", plugged
        finally:
            plugged.set()
            server.shutdown(socket.SHUT_RDWR)
            accepting.join()
            for end in ends:
                end.close()

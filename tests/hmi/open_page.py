"""A page as a browser would hold it, without the browser."""

import json
import re
import socket
from contextlib import contextmanager

from websockets.sync.client import connect


class OpenPage:
    def __init__(self, station, client, path="/"):
        html = client.get(path).text
        self.id = re.search(r"'client_id': '([\w-]+)'", html)[1]
        self._elements = json.loads(re.search(r"String\.raw`(.*?)`", html)[1])
        self._station, self._client = station, client

    @property
    def upload_url(self):
        return next(each["props"]["url"] for each in self._elements.values() if "url" in each.get("props", {}))

    def press(self, label, **more):
        number, button = next((n, e) for n, e in self._elements.items() if e.get("props", {}).get("label") == label)
        listener = button["events"][0]["listener_id"]
        return {"id": int(number), "client_id": self.id, "listener_id": listener, "args": [], **more}

    @contextmanager
    def socket(self, client=None, host=None, **options):
        """Yields a function that sends a message, and returns once the server has dealt with it."""
        query = f"client_id={self.id}&implicit_handshake=true&tab_id=t&document_id=d&EIO=4&transport=websocket"
        cookies = "; ".join(f"{name}={value}" for name, value in (client or self._client).cookies.items())
        place = self._station.url.removeprefix("http://")
        address = f"ws://{host or place}/_nicegui_ws/socket.io/?{query}"
        with (
            socket.create_connection(("127.0.0.1", int(place.split(":")[1]))) as line,
            connect(address, sock=line, additional_headers={"Cookie": cookies}, max_queue=None, **options) as link,
        ):

            def await_text(start):
                while not (text := link.recv(60)).startswith(start):
                    if text == "2":
                        link.send("3")

            def send(message, then="431"):
                link.send("421" + json.dumps(["event", message]))
                await_text(then)

            link.send("40")
            await_text("40")
            send.await_text, send.link = await_text, link
            yield send

"""How much the web interface takes, and how fast. A caller is one user, or nobody, at one address."""

from collections.abc import Hashable, Iterator
from contextlib import contextmanager

from starlette.exceptions import HTTPException
from starlette.types import Message, Receive

from imaging.clock import SYSTEM_CLOCK, Clock
from station.hmi.sessions import AccessError

MAX_CONNECTIONS = 1000
MAX_OPEN_PAGES, MAX_OWN_PAGES = 200, 100
MAX_BODY_KB = 64
MAX_MESSAGE_MB = 1
REQUESTS_PER_S, REQUEST_BURST = 200, 2000
MESSAGES_PER_S, MESSAGE_BURST = 100, 1000
MAX_UNDER_WAY = 250  # a caller's requests and sockets
MAX_CALLERS = 1000  # past which the idle ones are forgotten


class Allowance:
    """A token bucket."""

    def __init__(self, per_s: float, burst: int, clock: Clock = SYSTEM_CLOCK) -> None:
        self._per_s, self._burst, self._clock = per_s, burst, clock
        self._left, self._counted_s = float(burst), clock.now_s()

    def take(self) -> bool:
        now_s = self._clock.now_s()
        self._left, self._counted_s = min(self._burst, self._left + (now_s - self._counted_s) * self._per_s), now_s
        if self._left < 1:
            return False
        self._left -= 1
        return True


class Traffic:
    """Each caller has an allowance of its own, so that a runaway script leaves the operator's panel working."""

    def __init__(self, clock: Clock = SYSTEM_CLOCK) -> None:
        self._clock = clock
        self.allowances: dict[Hashable, Allowance] = {}
        self._under_way: dict[Hashable, int] = {}

    @contextmanager
    def turn(self, caller: Hashable) -> Iterator[None]:
        if caller not in self.allowances:
            if len(self.allowances) >= MAX_CALLERS:
                self.allowances = {busy: self.allowances[busy] for busy in self._under_way}
            self.allowances[caller] = Allowance(REQUESTS_PER_S, REQUEST_BURST, self._clock)
        if self._under_way.get(caller, 0) >= MAX_UNDER_WAY or not self.allowances[caller].take():
            limits = f"{REQUESTS_PER_S} a second, and {MAX_UNDER_WAY} at once"
            raise AccessError(f"Too many requests. The limit is {limits}.", 429, 1)
        self._under_way[caller] = self._under_way.get(caller, 0) + 1
        try:
            yield
        finally:
            if others := self._under_way.pop(caller) - 1:
                self._under_way[caller] = others


def too_large(most_bytes: int) -> str:
    return f"This request may have at most {most_bytes:,} bytes."


def capped(receive: Receive, most_bytes: int) -> Receive:
    """For a body that does not state its length."""
    left = most_bytes

    async def counted() -> Message:
        nonlocal left
        message = await receive()
        if (left := left - len(message.get("body", b""))) < 0:
            raise HTTPException(413, too_large(most_bytes))
        return message

    return counted


def paced(receive: Receive) -> Receive:
    """A websocket that sends too fast counts as closed."""
    allowance = Allowance(MESSAGES_PER_S, MESSAGE_BURST)

    async def counted() -> Message:
        message = await receive()
        return message if allowance.take() else {"type": "websocket.disconnect", "code": 1008}

    return counted

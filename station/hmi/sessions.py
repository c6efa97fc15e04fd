"""Who is signed in. Sessions live in memory, and each use checks them against the users as they are now."""

import math
import secrets
import threading
from collections.abc import Hashable
from dataclasses import dataclass

from starlette.requests import HTTPConnection

from imaging.clock import SYSTEM_CLOCK, Clock
from imaging.errors import StationError
from station.hmi.users import User, Users, fold
from station.hmi.words import t
from station.link.roles import Role

MAX_SESSIONS = 50  # of each user; the oldest goes
WINDOW_S = 300.0
MAX_FAILURES = {"name at address": 5, "address": 20, "name": 50}


class AccessError(StationError):
    def __init__(self, message: str, status: int, retry_s: int | None = None) -> None:
        super().__init__(message)
        self.status, self.retry_s = status, retry_s


@dataclass(frozen=True)
class Caller:
    """With no name, someone who has not signed in. With no role, someone who may not even look."""

    name: str | None = None
    role: Role | None = None
    session: str | None = None

    def may(self, role: Role) -> bool:
        return self.role is not None and self.role >= role

    def require(self, role: Role) -> None:
        """The one guard: pages, their events, the API and the controller's calls all come through here."""
        if self.may(role):
            return
        if self.name is None:
            raise AccessError(t("Sign in first."), 401)
        raise AccessError(t("This needs the role {role}.", role=t(role.word)), 403)


def session_cookie(connection: HTTPConnection) -> str:
    """Browsers share cookies among a host's ports, and one computer may run several stations."""
    return f"station_session_{connection.scope['server'][1]}"


def caller_of(connection: HTTPConnection) -> Caller:
    caller: Caller = connection.scope["caller"]
    return caller


@dataclass
class _Session:
    name: str
    password: str | None  # the hash, so that a new password ends the session
    active_s: float


class Sessions:
    def __init__(self, users: Users, idle_s: float, clock: Clock = SYSTEM_CLOCK) -> None:
        self._users, self._idle_s, self._clock = users, idle_s, clock
        self._sessions: dict[str, _Session] = {}
        self._failures: list[tuple[float, dict[str, Hashable]]] = []
        self._lock = threading.Lock()
        self._hashing = threading.Lock()  # each hash takes 64 MB

    def sign_in(self, name: str, password: str, address: str) -> Caller:
        """Slow, so not for the event loop."""
        attempt = self._admit(name, address)
        with self._hashing:
            user = self._users.by_password(name, password)
        if user is None:
            raise AccessError(t("The name or the password is wrong."), 401)
        with self._lock:
            self._failures = [old for old in self._failures if old[1] != attempt]
        return self.open(user)

    def open(self, user: User) -> Caller:
        with self._lock:
            own = [key for key, session in list(self._sessions.items()) if session.name == user.name]
            for key in sorted(own, key=lambda key: -self._sessions[key].active_s)[MAX_SESSIONS - 1 :]:
                del self._sessions[key]
            key = secrets.token_urlsafe(32)
            self._sessions[key] = _Session(user.name, user.password, self._clock.now_s())
        return Caller(user.name, user.role, key)

    def sign_out(self, key: str | None) -> None:
        with self._lock:
            self._sessions.pop(key or "", None)

    def find(self, key: str | None) -> Caller | None:
        if (session := self._sessions.get(key or "")) is None:
            return None
        try:
            user = self._users.find(session.name)
        except StationError:  # with the users unreadable, nobody can be vouched for
            return None
        idle = self._clock.now_s() - session.active_s > self._idle_s
        if user is None or user.password != session.password or (idle and user.role is Role.ENGINEER):
            self.sign_out(key)
            return None
        return Caller(user.name, user.role, key)

    def touch(self, key: str | None) -> None:
        """A person did something."""
        if self.find(key) and (session := self._sessions.get(key or "")):
            session.active_s = self._clock.now_s()

    def _admit(self, name: str, address: str) -> dict[str, Hashable]:
        """It counts as a failure until it succeeds, so that attempts made side by side count too."""
        attempt: dict[str, Hashable] = {
            "name at address": (fold(name), address),
            "address": address,
            "name": fold(name),
        }
        with self._lock:
            now_s = self._clock.now_s()
            self._failures = [failure for failure in self._failures if now_s - failure[0] < WINDOW_S]
            for kind, most in MAX_FAILURES.items():
                times_s = [time_s for time_s, other in self._failures if other[kind] == attempt[kind]]
                if len(times_s) >= most:
                    wait_s = math.ceil(times_s[-most] + WINDOW_S - now_s)
                    raise AccessError(t("Too many wrong passwords. Wait {seconds} s.", seconds=wait_s), 429, wait_s)
            self._failures.append((now_s, attempt))
        return attempt

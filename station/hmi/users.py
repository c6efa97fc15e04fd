"""Who may sign in: `users.json` in the data folder. It holds hashes alone, and any process may change it."""

import hashlib
import secrets
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any, Literal

import argon2
import filelock
from pydantic import BaseModel, Field, ValidationError, field_serializer, field_validator

from imaging.errors import InputError
from imaging.files import replacing
from station.hmi.words import t
from station.link.roles import Role
from station.records.changes import Changes
from station.records.folder import DataFolder

FIRST_USER = "engineer"
MAX_USERS, MAX_NAME = 1000, 64
MIN_PASSWORD, MAX_PASSWORD = 10, 256
_RESERVED = ("plc", "station")  # they stand in the audit trail
_LETTERS = "abcdefghjkmnpqrstuvwxyz23456789"  # none that looks like another
_hasher = argon2.PasswordHasher()


class User(BaseModel):
    name: str
    role: Role
    password: str | None = Field(None, repr=False)  # Argon2id
    token: str | None = Field(None, repr=False)  # SHA-256, which is enough for 256 random bits

    @property
    def has_password(self) -> bool:
        return self.password is not None

    @property
    def has_token(self) -> bool:
        return self.token is not None

    @field_validator("role", mode="before")
    @classmethod
    def _from_word(cls, role: Any) -> Any:
        return Role.__members__.get(role.upper()) if isinstance(role, str) else role

    @field_serializer("role")
    def _to_word(self, role: Role) -> str:
        return role.word


class _File(BaseModel):
    format: Literal[1]
    users: list[User]


def new_password() -> str:
    """79 bits, in groups that can be read aloud."""
    return "-".join("".join(secrets.choice(_LETTERS) for _ in range(4)) for _ in range(4))


def fold(name: str) -> str:
    """Names that differ only in case, width or outer spaces are one name."""
    return unicodedata.normalize("NFKC", name).strip().casefold()


class Users:
    def __init__(self, data: Path) -> None:
        self.path, self._folder = data / "users.json", DataFolder(data)
        self._cached: tuple[object, dict[str, User]] = None, {}

    def all(self) -> list[User]:
        return [user for _, user in sorted(self._current().items())]

    def find(self, name: str) -> User | None:
        return self._current().get(fold(name))

    def by_password(self, name: str, password: str) -> User | None:
        """It takes as long for a name that nobody has."""
        user = self.find(name)
        try:
            _hasher.verify((user and user.password) or _decoy(), _typed(password))
        except (argon2.exceptions.VerificationError, argon2.exceptions.InvalidHashError):
            return None
        return user

    def by_token(self, token: str) -> User | None:
        digest = _digest(token)
        return next((user for user in self.all() if secrets.compare_digest(user.token or "", digest)), None)

    def add_first(self) -> str | None:
        """If there is nobody yet, add an engineer and return the password, which is kept nowhere."""
        if self.all():
            return None
        self.add(FIRST_USER, Role.ENGINEER, password := new_password(), by="station")
        return password

    def add(self, name: str, role: Role, password: str | None, *, by: str) -> None:
        """With no password, the user can act only through a token."""
        name = name.strip()
        if not 0 < len(name) <= MAX_NAME or not name.isprintable() or fold(name) in _RESERVED:
            raise InputError(
                t("A name has 1 to {most} printable characters, and is not PLC or station.", most=MAX_NAME)
            )
        user = User(name=name, role=role, password=None if password is None else _hashed(password))
        with self._changing(by, "add user", name, role.word) as users:
            if fold(name) in users:
                raise InputError(t('There is already a user named "{name}".', name=name))
            if len(users) >= MAX_USERS:
                raise InputError(t("There are {most} users already. Remove some.", most=MAX_USERS))
            users[fold(name)] = user

    def set_password(self, name: str, password: str, *, by: str) -> None:
        self._update(by, "set password", name, password=_hashed(password))

    def set_role(self, name: str, role: Role, *, by: str) -> None:
        self._update(by, "set role", name, role.word, role=role)

    def new_token(self, name: str, *, by: str) -> str:
        """It replaces the user's last."""
        token = f"station_{secrets.token_urlsafe(32)}"
        self._update(by, "new token", name, token=_digest(token))
        return token

    def revoke_token(self, name: str, *, by: str) -> None:
        self._update(by, "revoke token", name, token=None)

    def remove(self, name: str, *, by: str) -> None:
        with self._changing(by, "remove user", name) as users:
            del users[_known(name, users)]

    def _update(self, by: str, action: str, name: str, note: str = "", **changes: object) -> None:
        with self._changing(by, action, name, note) as users:
            users[fold(name)] = users[_known(name, users)].model_copy(update=changes)

    @contextmanager
    def _changing(self, by: str, action: str, name: str, note: str = "") -> Iterator[dict[str, User]]:
        with Changes(self._folder) as changes, filelock.FileLock(self.path.with_suffix(".lock")):
            users = self._read()
            had_engineer = _has_engineer(users)
            yield users
            if had_engineer and not _has_engineer(users):
                raise InputError(t("That would leave no engineer. Add another first."))
            with replacing(self.path) as draft:
                draft.touch(0o600)
                draft.write_text(_File(format=1, users=list(users.values())).model_dump_json(indent=1), "utf-8")
            changes.note(by, action, f"user {name}", note)

    def _current(self) -> dict[str, User]:
        stat = self.path.stat() if self.path.exists() else None
        if (stamp := stat and (stat.st_ino, stat.st_mtime_ns, stat.st_size)) != self._cached[0]:
            self._cached = stamp, self._read()
        return self._cached[1]

    def _read(self) -> dict[str, User]:
        try:
            return {fold(user.name): user for user in _File.model_validate_json(self.path.read_bytes()).users}
        except FileNotFoundError:
            return {}
        except OSError as error:
            raise InputError(f"Cannot read {self.path}: {error.strerror}.") from None
        except ValidationError as error:
            if any(fault["loc"] == ("format",) and fault["type"] == "literal_error" for fault in error.errors()):
                raise InputError(f"{self.path} is from a newer version of station. Update this one.") from None
            raise InputError(f"{self.path} is damaged. Restore it, or delete it and add the users again.") from None


def _known(name: str, users: dict[str, User]) -> str:
    if fold(name) not in users:
        raise InputError(t('There is no user named "{name}".', name=name))
    return fold(name)


def _has_engineer(users: dict[str, User]) -> bool:
    return any(user.role is Role.ENGINEER and user.has_password for user in users.values())


def _typed(password: str) -> bytes:
    """A Chinese keyboard may give full-width letters for the same keys."""
    return unicodedata.normalize("NFKC", password).encode(errors="replace")


def _hashed(password: str) -> str:
    if not MIN_PASSWORD <= len(password) <= MAX_PASSWORD:
        raise InputError(t("A password has {least} to {most} characters.", least=MIN_PASSWORD, most=MAX_PASSWORD))
    return _hasher.hash(_typed(password))


def _digest(token: str) -> str:
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()


@cache
def _decoy() -> str:
    return _hasher.hash(secrets.token_bytes())

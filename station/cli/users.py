"""`station user`."""

import sys
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from imaging.errors import InputError
from station.cli.output import Column, Format, FormatOption, print_rows, tell
from station.cli.record_options import DATA, DataOption, user
from station.link.roles import Role

if TYPE_CHECKING:
    from station.hmi.users import Users

app = typer.Typer()
users = typer.Typer(help="Who may sign in to the web interface. Changes act at once.", no_args_is_help=True)
app.add_typer(users, name="user")


class RoleWord(StrEnum):
    VIEWER = "viewer"
    OPERATOR = "operator"
    ENGINEER = "engineer"


Name = Annotated[str, typer.Argument(help="The name that the user signs in with.")]
AskOption = Annotated[bool, typer.Option("--ask", help="Type the password, or pipe it in, instead of having one made.")]
ROLE_HELP = "A viewer looks, an operator runs the line, and an engineer changes it."
USER_COLUMNS = (Column("name", 24), Column("role", 8), Column("password"), Column("token"))


@users.command("list")
def list_users(data: DataOption = DATA, form: FormatOption = Format.TABLE) -> None:
    """Show each user's role, and whether they have a password and a token."""
    rows = (
        {"name": each.name, "role": each.role.word, "password": each.has_password, "token": each.has_token}
        for each in _open(data).all()
    )
    print_rows(rows, USER_COLUMNS, form)


@users.command()
def add(
    name: Name,
    role: Annotated[RoleWord, typer.Option(case_sensitive=False, help=ROLE_HELP)] = RoleWord.VIEWER,
    ask: AskOption = False,
    token: Annotated[bool, typer.Option("--token", help="For a program: a token, and no password.")] = False,
    data: DataOption = DATA,
) -> None:
    """Add a user, and print their password or token once."""
    if ask and token:
        raise InputError("--token makes a user with no password. Leave out --ask.")
    store = _open(data)
    password = None if token else _password(ask)
    store.add(name, Role[role.name], password, by=user())
    tell(f"Added {name} as {role}.")
    if not ask:
        _show_once(password or store.new_token(name, by=user()))


@users.command()
def reset(name: Name, ask: AskOption = False, data: DataOption = DATA) -> None:
    """Give a user a new password, which signs them out."""
    _open(data).set_password(name, password := _password(ask), by=user())
    tell(f"{name} has a new password.")
    if not ask:
        _show_once(password)


@users.command("role")
def set_role(
    name: Name, role: Annotated[RoleWord, typer.Argument(case_sensitive=False, help=ROLE_HELP)], data: DataOption = DATA
) -> None:
    """Change a user's role."""
    _open(data).set_role(name, Role[role.name], by=user())
    tell(f"{name} is now {role}.")


@users.command("token")
def make_token(
    name: Name,
    revoke: Annotated[bool, typer.Option("--revoke", help="End the token, and make no other.")] = False,
    data: DataOption = DATA,
) -> None:
    """Make a token for the JSON API, in place of the user's last. It has the user's role."""
    if revoke:
        _open(data).revoke_token(name, by=user())
        tell(f"{name} has no token now.")
    else:
        _show_once(_open(data).new_token(name, by=user()))


@users.command()
def remove(name: Name, data: DataOption = DATA) -> None:
    """Remove a user. The audit trail keeps their name."""
    _open(data).remove(name, by=user())
    tell(f"Removed {name}.")


def _open(data: Path) -> "Users":
    from station.hmi.users import Users
    from station.records.folder import DataFolder

    if not DataFolder(data).changes.is_file():
        raise InputError(f"{data} is not a station's data folder. Name it with --data, or start the station once.")
    return Users(data)


def _password(ask: bool) -> str:
    from station.hmi.users import new_password

    if not ask:
        return new_password()
    if not sys.stdin.isatty():
        return sys.stdin.readline().rstrip("\r\n")
    return str(typer.prompt("Password", hide_input=True, confirmation_prompt=True, err=True))


def _show_once(secret: str) -> None:
    tell("Note this now, as it cannot be shown again:")
    print(secret)

"""For pages that serve files of their own."""

from typing import Any

from fastapi import APIRouter, Depends, Request

from station.hmi.gate import caller_of
from station.link.roles import Role

routes = APIRouter(include_in_schema=False)


def needs(role: Role) -> Any:
    """A route's dependency, whose value is the `Caller`."""

    async def guard(request: Request) -> Any:
        caller_of(request).require(role)
        return caller_of(request)

    return Depends(guard)

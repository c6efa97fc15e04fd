"""The JSON API, for an MES."""

import asyncio
from contextlib import suppress
from importlib.metadata import version
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends, Query, Request, Response
from fastapi.responses import JSONResponse
from fastapi.security import HTTPBearer
from pydantic import AliasChoices, BaseModel, ConfigDict, Field

from station.control.codes import Command
from station.hmi.hub import hub, refused
from station.hmi.metrics import CONTENT_TYPE, exposition
from station.hmi.routes import needs
from station.hmi.sessions import Caller, caller_of
from station.hmi.signin import sign_in, sign_out
from station.hmi.users import MAX_NAME, MAX_PASSWORD
from station.link import operating
from station.link.client import Json, LinkLostError
from station.link.roles import Role
from station.records.query import Filter
from station.records.reviews import with_reviews
from station.records.times import parse_time

MAX_RESULTS = 1000
Operator = Annotated[Caller, needs(Role.OPERATOR)]
Id = Annotated[int, Field(ge=1, le=2**62)]
VerdictWord = Literal["pass", "fail", "not_located", "error"]
_REFUSALS: dict[int | str, dict[str, Any]] = {
    401: {"description": "No sign-in or token."},
    403: {"description": "The role is below operator."},
    409: {"description": "The station refused the command; `detail` says why."},
    503: {"description": "The controller does not answer."},
}

# The gate reads the token. This only names it in the schema.
api = APIRouter(dependencies=[Depends(HTTPBearer(auto_error=False, description="From `station user token`."))])


class _Body(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Credentials(_Body):
    name: str = Field(max_length=MAX_NAME, validation_alias=AliasChoices("name", "username", "user"))
    password: str = Field(max_length=MAX_PASSWORD)


class Trigger(_Body):
    serial: str = Field("", pattern=r"^[ -~]{0,32}$", description="At most 32 ASCII characters, as from a PLC.")


class Choice(_Body):
    recipe_id: int = Field(ge=1, le=65535, validation_alias=AliasChoices("recipe_id", "id"))


class Search(_Body):
    limit: int = Field(100, ge=1, le=MAX_RESULTS)
    after: int | None = Field(None, ge=0, le=2**62, description="Records after this one, oldest first.")
    before: Id | None = Field(None, description="Records before this one, newest first.")
    since: str | None = Field(None, description="A time such as 2027-01-31T14:30, or an age such as 8h.")
    until: str | None = None
    serial: str | None = None
    recipe_id: Id | None = None
    verdict: list[VerdictWord] = []
    reason: str | None = None


class Alarm(BaseModel):
    code: int
    reason: str
    message: str
    time: str


class Status(BaseModel):
    state: Literal["starting", "ready", "busy", "halted", "error"]
    recipe_id: int
    revision: int
    alarm: Alarm | None
    manual: str | None = Field(description="Who has the devices under manual control.")
    simulated: bool
    calibrated: bool
    version: str


class Outcome(BaseModel):
    """A result. Further keys are described in the manual's page on records."""

    model_config = ConfigDict(extra="allow")
    record: int | None
    request_id: int | None
    serial: str
    recipe_id: int
    revision: int
    verdict: VerdictWord | Literal["done"]
    reason: str | None
    message: str
    pose_source: str | None
    x_mm: float | None
    y_mm: float | None
    rz_deg: float | None
    score: float | None
    cycle_ms: float


@api.get("/api/status", response_model=Status, responses={503: _REFUSALS[503]})
async def status() -> Json:
    if not await hub().link.await_connected():
        raise LinkLostError
    return {**hub().link.status, "version": version("station")}


@api.get("/api/results", response_model=list[Outcome])
async def results(search: Annotated[Search, Query()]) -> Response:
    """Stored results, newest first unless `after` is given."""
    only = Filter(
        since_us=parse_time(search.since) if search.since else None,
        until_us=parse_time(search.until, end=True) if search.until else None,
        serial=search.serial,
        recipe_id=search.recipe_id,
        verdicts=tuple(search.verdict),
        reason=search.reason,
    )

    def find() -> Response:
        records = hub().records
        if search.after is not None:
            found = records.following(search.after, only, search.limit)
        else:
            found = records.page(only, search.limit, records.get(search.before) if search.before else None)
        return JSONResponse(with_reviews(records, found))

    return await asyncio.to_thread(find)


@api.get("/metrics", response_class=Response)
async def metrics(request: Request) -> Response:
    """Prometheus metrics."""
    tallies = None
    with suppress(LinkLostError):
        tallies = await hub().call(caller_of(request), operating.tallies)
    return Response(exposition(hub().link.status, tallies, hub().wiring.data_path), media_type=CONTENT_TYPE)


@api.post("/api/session", responses={401: {"description": "Wrong."}, 429: {"description": "Too many tries."}})
async def open_session(credentials: Credentials, request: Request, response: Response) -> dict[str, str]:
    """Sign in. The session is a cookie."""
    caller = await sign_in(request, response, credentials.name, credentials.password)
    return {"name": caller.name or "", "role": caller.role.word if caller.role else ""}


@api.delete("/api/session", status_code=204)
async def close_session(request: Request, response: Response) -> None:
    await sign_out(request, response)


@api.post("/api/trigger", response_model=Outcome, responses=_REFUSALS)
async def trigger(caller: Operator, part: Trigger | None = None) -> Response:
    """Run one cycle. Its result goes to neither the PLC nor the robot."""
    return await _command(caller, Command.RUN, serial=part.serial if part else "")


@api.post("/api/start", response_model=Outcome, responses=_REFUSALS)
async def start(caller: Operator) -> Response:
    return await _command(caller, Command.START)


@api.post("/api/halt", response_model=Outcome, responses=_REFUSALS)
async def halt(caller: Operator) -> Response:
    return await _command(caller, Command.HALT)


@api.post("/api/reset", response_model=Outcome, responses=_REFUSALS)
async def reset(caller: Operator) -> Response:
    return await _command(caller, Command.RESET)


@api.post("/api/recipe", response_model=Outcome, responses=_REFUSALS)
async def recipe(caller: Operator, choice: Choice) -> Response:
    return await _command(caller, Command.SELECT, choice.recipe_id)


async def _command(caller: Caller, command: Command, recipe_id: int = 0, serial: str = "") -> Response:
    hub().sessions.touch(caller.session)
    row = await hub().request(caller, command, recipe_id, serial)
    if refused(row):
        return JSONResponse({"detail": row["message"], **row}, 409)
    return JSONResponse(row)

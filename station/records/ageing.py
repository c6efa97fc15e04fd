"""Which rows are old, judged so that a clock which was set wrong makes none of them so. Choices are given as SQL."""

from station.records.database import Database
from station.records.times import DAY_US

_NEVER = 2**62


def days_back(records: Database, now_us: int, days: float) -> int:
    """The time that lies so many days of running back. A holiday, or a clock's jump ahead, passes no time."""
    edge_us, left_us = now_us, round(days * DAY_US)
    while left_us > 0:
        last_us: int | None = records.value("SELECT max(time_us) FROM cycles WHERE time_us <= ?", [edge_us])
        if last_us is None:
            return -_NEVER
        edge_us, left_us = last_us - min(left_us, DAY_US), left_us - DAY_US
    return edge_us


def older_than(database: Database, table: str, edge_us: int, now_us: int, among: str = "1") -> str:
    """A row that was made after a young one is young too, whatever the clock said then."""
    young = f"SELECT id FROM {table} WHERE {among} AND +time_us BETWEEN ? AND ? ORDER BY id LIMIT 1"
    return f"{among} AND id < {database.value(young, [edge_us, now_us]) or _NEVER} AND +time_us < {edge_us}"


def crowded(database: Database, table: str, kind: str, most: int) -> list[str]:
    """All but the newest of each kind, so that a flood of one, such as sign-ins, pushes no other out."""
    choices = []
    for (name,) in database.rows(f"SELECT {kind} FROM {table} GROUP BY 1 HAVING count(*) > ?", [most]):
        last = f"SELECT id, quote({kind}) FROM {table} WHERE {kind} = ? ORDER BY id DESC LIMIT 1 OFFSET ?"
        choices += [f"id <= {last_id} AND {kind} = {quoted}" for last_id, quoted in database.rows(last, [name, most])]
    return choices

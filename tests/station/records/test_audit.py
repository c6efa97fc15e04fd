"""Searching the audit trail."""

import pytest

from station.records.audit import Search, choices, entries
from station.records.changes import Changes
from station.records.folder import DataFolder


@pytest.fixture
def changes(tmp_path):
    with Changes(DataFolder(tmp_path)) as changes:
        with changes.transaction():
            for number in range(10):  # in pairs of one instant, and with a clock that was set back
                changes.note(
                    "安娜" if number % 2 else "ben", "pin", f"Record {number}", "5%_" * (number == 3), 9 - number // 2
                )
        yield changes


def test_pages_neither_skip_nor_repeat_while_entries_arrive(changes):
    seen = entries(changes, Search(), 3)
    while page := entries(changes, Search(), 3, seen[-1]):
        seen += page
        changes.note("ben", "halt")
    assert [int(entry.subject[-1]) for entry in seen] == [1, 0, 3, 2, 5, 4, 7, 6, 9, 8]


@pytest.mark.parametrize(
    ("only", "numbers"),
    [
        (Search(who="安娜", since_us=7, until_us=9), [3, 5]),
        (Search(text="%_"), [3]),
        (Search(text="rECORD 7", action="pin"), [7]),
        (Search(text="' OR 1 --"), []),
        (Search(action="halt"), []),
    ],
)
def test_every_part_of_a_search_must_be_met(changes, only, numbers):
    assert [int(entry.subject[-1]) for entry in entries(changes, only, 50)] == numbers
    assert choices(changes, "who") == ["ben", "安娜"]

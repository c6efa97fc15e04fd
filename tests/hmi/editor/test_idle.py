"""The editor on a station that signs an idle engineer out soon. No other test has to keep up with that."""

import re

import pytest

from tests.hmi.bench import PASSWORD, expect, ready, until
from tests.hmi.editor.hands import Hands, draft_of
from tests.hmi.tiny import run_tiny

SCORE = "locate.levels[1].min_score"
PRESENT = "window.present = setInterval(() => dispatchEvent(new Event('keydown')), 500)"


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    with run_tiny(tmp_path_factory.mktemp("idle"), hmi={"idle_minutes": 0.3}) as running:
        yield running
    assert "Traceback" not in running.log.read_text(), running.log.read_text()


def test_a_draft_outlasts_an_idle_sign_out_and_a_restart(browse, demo):
    hands = Hands(page := browse(path="/recipes?mark=1"))
    page.context.add_init_script(PRESENT)

    def sign_in(address):
        page.get_by_label("User name").fill("engineer")
        page.get_by_label("Password").fill(PASSWORD)
        hands.follow(lambda: hands.press("Sign in"), f"{re.escape(address)}$")

    sign_in("/recipes?mark=1")
    hands.open("Edit", '[data-recipe="1"]')
    address = page.url
    hands.part("locate.levels[1]")
    hands.type(SCORE, "0.85")
    until(lambda: draft_of(demo, page)["locate"]["levels"][0].get("min_score") == 0.85)
    browse.expect_outage()
    page.evaluate("clearInterval(window.present)")
    page.wait_for_url(re.compile("/sign-in"))
    ready(page)
    (old := demo.hmi).kill()
    until(lambda: demo.hmi not in (None, old) and demo.answers())
    sign_in(address)
    hands.part("locate.levels[1]")
    expect(hands.field(SCORE).locator("input")).to_have_value("0.85")
    hands.press("Undo")
    expect(hands.field(SCORE).locator("input")).to_have_value("")

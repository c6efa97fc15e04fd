"""What can be checked on every page without running anything."""

import re
import shlex
import tomllib
from itertools import pairwise
from urllib.parse import unquote, urlsplit

import pytest
from typer.core import TyperGroup
from typer.main import get_command

from docs import generate
from docs.generate.text import anchor, meaning
from station.cli.main import app
from tests.docs.pages import PAGES, README, ROOT, blocks, inline, lines_of, tokens

STATION = get_command(app)
# At the start of a command, or anywhere before a command's name, as after a path or in `docker exec`.
NAMES = "|".join(STATION.commands)
CALL = re.compile(rf'(?:(?:^|\$ |\$\(|&& )station|\bstation(?:\.exe"?)?(?= (?:{NAMES})\b)) (.*?)(?:\)|\s[|>&]|$)')
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())


def find_command(words):
    command = STATION
    while isinstance(command, TyperGroup) and words and re.fullmatch("[a-z][a-z-]*", words[0]):
        assert words[0] in command.commands, f"there is no command {words[0]}"
        command, words = command.commands[words[0]], words[1:]
    return command, words


def check_mention(text):
    """In a sentence a command may lack its arguments, or have placeholders for them."""
    command, words = find_command(text.split())
    known = {name for parameter in command.params for name in (*parameter.opts, *parameter.secondary_opts)}
    assert {*re.findall(r"(?<![\w-])--[a-z][\w-]*", " ".join(words))} <= {*known, "--help"}, text
    return command


def check_call(text):
    command = check_mention(text)
    if not re.search("--help|--version", text):  # which would print, and exit
        assert not isinstance(command, TyperGroup), text
        command.make_context("station", find_command(shlex.split(text))[1])


def anchors(page):
    headings = [text for before, text in pairwise(tokens(page)) if before.type == "heading_open"]
    found = [anchor("".join(child.content for child in heading.children)) for heading in headings]
    return {f"{name}-{n}" if (n := found[:index].count(name)) else name for index, name in enumerate(found)}


def links(page):
    for token in inline(page, "link_open", "image"):
        url = urlsplit(token.attrs.get("href") or token.attrs["src"])
        if not url.scheme:
            yield (page.parent / unquote(url.path)).resolve() if url.path else page, unquote(url.fragment)


@each_page
def test_its_commands_parse(page):
    for block in blocks(page):
        for text in (found[1] for line in lines_of(block) if (found := CALL.search(line))):
            check_call(text)
    for token in inline(page, "code_inline"):
        if token.content.startswith("station "):
            check_mention(token.content.removeprefix("station "))


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("recipe renew part", "no command renew"),
        ("replay part photos --overlays drawn", "--overlays"),
        ("recipe new part", "image"),
        ("demo --cycles many", "integer"),
    ],
)
def test_a_wrong_command_would_be_noticed(text, complaint):
    with pytest.raises(Exception, match=complaint):
        check_call(text)


@each_page
def test_its_links_lead_somewhere(page):
    broken = [
        f"{target.name}#{fragment}"
        for target, fragment in links(page)
        if not target.exists() or (fragment and fragment not in anchors(target))
    ]
    assert broken == []


@each_page
def test_its_toml_is_toml(page):
    assert all(tomllib.loads(block.content) for block in blocks(page) if block.info.startswith("toml"))


def test_the_readme_leads_to_every_page():
    assert {page for page in PAGES if ROOT / "docs" in page.parents} <= {target for target, _ in links(README)}


def test_the_reference_is_up_to_date():
    written = {path: path.read_text(encoding="utf-8") for path in generate.FOLDER.iterdir()}
    assert written == generate.pages(), "Run `make reference`."


def test_a_key_with_no_meaning_is_named():
    with pytest.raises(LookupError, match=r"Bare\.speed needs a docstring"):
        meaning(Bare, "speed")


class Bare:
    speed: float = 1.0

"""Writes docs/reference/ from the code: `python -m docs.generate`."""

from pathlib import Path

from docs.generate.commands import commands_page
from docs.generate.keys import recipe_page, wiring_page
from docs.generate.modbus import codes_page, registers_page

FOLDER = Path(__file__).parents[1] / "reference"
NOTICE = "<!-- Written by `make reference` from the code. Edit the help text or the docstring there. -->"


def pages() -> dict[Path, str]:
    blocks = {
        "commands": commands_page(),
        "recipe": recipe_page(),
        "wiring": wiring_page(),
        "registers": registers_page(),
        "codes": codes_page(),
    }
    return {FOLDER / f"{name}.md": "\n\n".join([NOTICE, *page]) + "\n" for name, page in blocks.items()}

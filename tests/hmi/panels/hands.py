"""What an engineer does on these pages. PANEL_SHOTS names a folder for screenshots."""

import os
from pathlib import Path

from tests.hmi.bench import expect, ready


def fill(page, **by_label):
    for label, value in by_label.items():
        page.get_by_label(label, exact=True).last.fill(str(value))


def sees(page, text):
    expect(page.get_by_text(text).first).to_be_visible()


def arrived(page, path):
    page.wait_for_url(f"**{path}")
    ready(page)


def command(demo, name):
    demo.api("operator").post(f"/api/{name}").raise_for_status()


def shot(page, name):
    if folder := os.environ.get("PANEL_SHOTS"):
        page.wait_for_timeout(1200)
        page.screenshot(path=Path(folder) / f"{name}.png")

"""Importing a module registers its pages."""

from pathlib import Path

from nicegui import ui

from station.hmi.panels import audit, devices, models, users
from station.hmi.panels.calibration import automatic, fiducials, lens, overview, pick, robot

__all__ = ["audit", "automatic", "devices", "fiducials", "lens", "models", "overview", "pick", "robot", "users"]

ui.add_css(Path(__file__).with_name("panels.css"), shared=True)

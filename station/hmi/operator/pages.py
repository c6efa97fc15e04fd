"""Importing these registers their pages."""

from nicegui import ui

from station.hmi.frame import page
from station.hmi.visit import Visit
from station.hmi.words import mark
from station.link.roles import Role


@page("/", mark("Line"), Role.VIEWER, icon="precision_manufacturing", order=10)
def line(visit: Visit) -> None:
    state = ui.label()
    visit.on_status(lambda status: state.set_text(str(status)))

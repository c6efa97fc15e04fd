"""Importing these registers their pages."""

from station.hmi.operator import history, line, record, trends

__all__ = ["history", "line", "record", "trends"]

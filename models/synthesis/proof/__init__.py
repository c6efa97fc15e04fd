"""Measuring whether synthetic images help a detector."""

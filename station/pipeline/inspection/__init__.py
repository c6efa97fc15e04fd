"""Inspecting a part: each view on its own, and then one verdict on them all."""

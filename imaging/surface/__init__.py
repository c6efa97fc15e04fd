"""Surfaces as height maps: their textures, their flaws with exact masks, and their look under a dome or ring light.

Heights and lengths are all in samples of the map, so a slope has no unit. x is right and y is down.
"""

"""The web interface. It runs in a process of its own, which may die without stopping the line."""

"""The station in a simulated cell: its example recipes, the line that feeds it, a PLC, and a referee."""

"""Faults on their way to another process."""

import pickle

from imaging.errors import StationError


def failure(fault: Exception) -> StationError:
    """One that the other side can unpickle, and show."""
    if not isinstance(fault, StationError):
        return StationError(f"The station failed with {fault!r}. Please report it, with the log.")
    try:
        return type(fault)(*pickle.loads(pickle.dumps(fault)).args)
    except Exception:  # its class takes other arguments than it keeps
        return StationError(str(fault))

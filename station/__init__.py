"""Machine vision for an industrial inspection cell."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from station.matching.template import Match, Template

__all__ = ["Match", "Template"]
__version__ = "0.1.0"


def __getattr__(name: str) -> object:
    # The matcher loads numba, which `station --help` should not wait for.
    if name not in __all__:
        raise AttributeError(f"module 'station' has no attribute {name!r}")
    from imaging.cache import ensure_kernel_cache

    ensure_kernel_cache()
    from station.matching import template

    return getattr(template, name)

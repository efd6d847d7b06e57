"""From a raw table to its variables, rules and equation."""

from fewfit.discovery.result import Discovery, discover

__all__ = ["Discovery", "discover"]

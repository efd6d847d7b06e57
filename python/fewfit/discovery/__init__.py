"""From a raw table to its variables, rules and equation."""

from fewfit.discovery.result import Discovery
from fewfit.discovery.workflow import discover

__all__ = ["Discovery", "discover"]

"""The registry through which a model reaches the layer above it that writes HTML and LaTeX."""

from collections.abc import Callable
from typing import Any

_loaders: list[Callable[[], Any]] = []


def register_renderer(load: Callable[[], Any]) -> None:
    """`load` gives an object with `page`, `fragment` and `latex`, when one is first needed."""
    _loaders.append(load)


def renderer() -> Any:
    return _loaders[-1]()

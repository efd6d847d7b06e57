"""Draws the pictures that a description names."""

from importlib import import_module
from typing import Any

from markupsafe import Markup

from fewfit.description import Picture, Pictures
from fewfit.plot import style

# Two fit side by side on a page, and one on a phone.
_SMALL = (4.0, 3.0)


def drawn(block: Pictures) -> list[tuple[Picture, Markup]]:
    """Each picture with its SVG."""
    pictures = block.pictures() if callable(block.pictures) else block.pictures
    all_axes = [_draw(picture) for picture in pictures]
    if block.same_scale:
        ends = [end for ax in all_axes for end in ax.get_ylim()]
        for ax in all_axes:
            ax.set_ylim(min(ends), max(ends))
    return [(p, Markup(style.to_svg(ax))) for p, ax in zip(pictures, all_axes, strict=True)]


def _draw(picture: Picture) -> Any:
    module, function = picture.plot.split(".")
    plot = getattr(import_module(f"fewfit.plot.{module}"), function)
    place = {} if picture.wide else {"ax": style.axes(None, _SMALL)}
    return plot(picture.subject, **picture.options, **place)

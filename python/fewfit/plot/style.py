"""The look that all of fewfit's plots share. It changes none of matplotlib's global settings."""

import io
import os
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fewfit.files.atomic import replacing
from fewfit.text import printable

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

# Okabe and Ito's palette, which stays distinct under colour blindness.
COLORS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#8C6D31", "#000000")
MODEL, ACCENT = COLORS[:2]
MEASURED = "#4D4D4D"
FAINT = "#BBBBBB"

_SIZE = (6.4, 4.0)
_PANEL_SIZE = (3.0, 2.4)


def color(index: int) -> str:
    return COLORS[index % len(COLORS)]


def plain(name: object, longest: int = 40) -> str:
    """A user's name or label, for any text that matplotlib draws: `$` starts no formula."""
    text = printable(str(name))
    if len(text) > longest:
        text = text[: longest - 1] + "…"
    # A legend leaves out labels that start with an underscore.
    return (" " if text.startswith("_") else "") + text.replace("$", r"\$")


def new_figure(size: tuple[float, float] = _SIZE) -> "Figure":
    """It joins pyplot only if the user has imported that, so that `plt.show()` shows it."""
    if pyplot := sys.modules.get("matplotlib.pyplot"):
        return pyplot.figure(figsize=size, layout="constrained")
    from matplotlib.figure import Figure

    return Figure(figsize=size, layout="constrained")


def axes(ax: "Axes | None" = None, size: tuple[float, float] = _SIZE) -> "Axes":
    """The caller's axes as they are, or new ones in fewfit's style."""
    return _styled(new_figure(size).add_subplot()) if ax is None else ax


def panels(
    count: int, columns: int = 3, size: tuple[float, float] = _PANEL_SIZE, **shared: Any
) -> "list[Axes]":
    """`count` axes of `size` on one new figure. `shared` takes `sharex` and `sharey`."""
    columns = min(columns, count)
    rows = -(-count // columns)
    figure = new_figure((size[0] * columns, size[1] * rows))
    grid = list(figure.subplots(rows, columns, squeeze=False, **shared).flat)
    for spare in grid[count:]:
        spare.remove()
    return [_styled(ax) for ax in grid[:count]]


def save_figure(drawn: Any, path: str | os.PathLike[str]) -> None:
    """Writes what a plot function returned, in the format that the path's ending names."""
    with replacing(path) as draft, _any_script():
        _figure_of(drawn).savefig(draft, dpi=150, format=Path(path).suffix[1:].lower() or "png")


def to_svg(drawn: Any) -> str:
    """An <svg> element for a web page, the same for the same plot."""
    import matplotlib

    text = io.StringIO()
    blank = dict.fromkeys(["Date", "Creator", "Format", "Type"])
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "fewfit"}), _any_script():
        _figure_of(drawn).savefig(text, format="svg", metadata=blank)
    return text.getvalue()[text.getvalue().index("<svg") :]


@contextmanager
def _any_script() -> Iterator[None]:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        yield


def _figure_of(drawn: Any) -> "Figure":
    return (drawn[0] if isinstance(drawn, list | tuple) else drawn).figure


def _styled(ax: "Axes") -> "Axes":
    ax.set_prop_cycle(color=COLORS)
    ax.spines[["top", "right"]].set_visible(False)
    ax.spines[["left", "bottom"]].set_color(FAINT)
    ax.tick_params(color=FAINT, labelsize=9)
    ax.grid(color="#EEEEEE", linewidth=0.8)
    ax.set_axisbelow(True)
    return ax

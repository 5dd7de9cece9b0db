"""Labels that stay legible: long names over several lines, and names beside crowded points."""

import re
from collections.abc import Iterator, Mapping
from itertools import product

import numpy as np
from matplotlib.axes import Axes
from matplotlib.text import Text
from matplotlib.transforms import Bbox

from metricdtw._types import Floats
from metricdtw.plots._style import GREY, plain

_MOST_LINES = 4
_SIDES = ((1, 0), (-1, 0), *product((0, 0.5, -0.5, 1, -1), (1, -1)))  # As (right, up).
_REACHES = (5, 10, 16, 24)  # In points.


def wrapped(name: str, width: int) -> str:
    """A method's name in short lines. It keeps its end, which is where settings differ."""
    lines = [""]
    for piece in re.findall(rf"[^:,. ]{{0,{width - 1}}}.", name, flags=re.DOTALL):
        if len(lines[-1]) + len(piece) > width:
            lines.append("")
        lines[-1] += piece
    if len(lines) > _MOST_LINES:
        lines[1:-2] = [lines[1] + "\N{HORIZONTAL ELLIPSIS}"]
    return "\n".join(plain(line.strip(), width + 1) for line in lines)


def footnote(ax: Axes, text: str) -> None:
    """Small print, size under the label of the x axis."""
    ax.annotate(
        text, (0.5, 0), (0, -7), ax.xaxis.label, "offset points", size=8, ha="center", va="top"
    )


def name_points(ax: Axes, named: Mapping[str, Floats], points: Floats) -> None:
    """Put each name near its point, clear of all `points` and of text; or leave it out.

    Call this last, since it measures the finished layout.
    """
    figure = ax.figure.figure
    figure.draw_without_rendering()
    pixels = figure.dpi / 72  # In a point.
    centres = ax.transData.transform(points)
    taken = [Bbox([centre, centre]).padded(3 * pixels) for centre in centres]
    taken += [text.get_window_extent() for text in ax.texts]
    for name, point in named.items():
        label = ax.annotate(
            plain(name, 32),
            tuple(point),
            (0, 0),
            textcoords="offset points",
            size=7.5,
            ha="center",
            va="center",
            in_layout=False,
            bbox={"color": "white", "alpha": 0.75, "pad": 0, "linewidth": 0},
            arrowprops={"arrowstyle": "-", "color": GREY, "linewidth": 0.5, "shrinkA": 0},
        )
        size = np.array(Text.get_window_extent(label).size)  # Without the line to its point.
        at = ax.transData.transform(point)
        for box in _places(at, size, pixels):
            if ax.bbox.count_contains(box.corners()) == 4 and not box.count_overlaps(taken):
                label.xyann = tuple(((box.p0 + box.p1) / 2 - at) / pixels)
                taken.append(box.padded(pixels))
                break
        else:
            label.remove()


def _places(point: Floats, size: Floats, pixels: float) -> Iterator[Bbox]:
    """Boxes of this size around a point, the nearest first."""
    for reach, side in product(_REACHES, np.array(_SIDES)):
        centre = point + side * (size / 2 + reach * pixels / np.hypot(*side))
        yield Bbox([centre - size / 2, centre + size / 2])

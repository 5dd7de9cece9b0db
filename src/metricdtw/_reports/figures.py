"""Figures saved for a paper, under names that are safe whatever the methods are called."""

import hashlib
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from matplotlib.axes import Axes

from metricdtw._reports.page import embedded
from metricdtw.plots._files import new_axes, save

Result = TypeVar("Result")


@dataclass(frozen=True)
class Picture:
    """A saved figure: the name of its files, and its image for a page."""

    name: str
    url: str


def save_figure(
    stem: Path, plot: Callable[[Result, Axes], Axes], result: Result, size: tuple[float, float]
) -> Picture:
    """Draw a result, and write it to `stem`.pdf and `stem`.png."""
    figure = plot(result, new_axes(size)).figure.figure
    figure.draw_without_rendering()
    figure.set_layout_engine("none")  # Every format gets the same layout, which is found once.
    for suffix in ".png", ".pdf":
        save(figure, stem.with_suffix(suffix))
    return Picture(stem.name, embedded(figure))


def slug(name: str) -> str:
    """The name in small letters, digits and hyphens; with a checksum if that changes it."""
    safe = "-".join(re.findall("[a-z0-9]+", name.lower()))[:40]
    return safe if safe == name else f"{safe}-{hashlib.sha256(name.encode()).hexdigest()[:6]}"

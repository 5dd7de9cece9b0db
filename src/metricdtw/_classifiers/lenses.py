"""The views of the multi-view classifier. Model files name them, so none may change its meaning."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from metricdtw._descriptors import HOG1D, Derivative, Descriptor, Point, Raw
from metricdtw._series import Series
from metricdtw._summaries import coarse, patterns, quantiles, slopes, softened, spectrum

# From some series and the median length of the training series.
Summary = Callable[[Series, int], Series]


@dataclass(frozen=True)
class Lens:
    """What one view aligns."""

    summary: Summary
    stiffness: float = 0.05  # The warping penalty, as a share of a typical step's cost.
    descriptor: Descriptor = Point()  # noqa: RUF009 (it is frozen)
    keeps_level: bool = False


def _derived(series: Series, order: int) -> Series:
    return _derived(slopes(series), order - 1) if order else series


def _curve(points: int, order: int = 0) -> Summary:
    """The series, or its differences of some order, shortened to at most about so many points."""

    def summary(series: Series, typical_length: int) -> Series:
        curve = _derived(coarse(series, -(-typical_length // points)), order)
        return softened(curve) if order > 1 else curve

    return summary


def _spread(order: int, n_parts: int = 1) -> Summary:
    """Which values, or differences of some order, occur in each part, in whatever order."""

    def summary(series: Series, _: int) -> Series:
        spread = quantiles(_derived(series, order), n_parts, 32 if n_parts == 1 else 4)
        return softened(spread) if order else spread

    return summary


LENSES = {
    "values": Lens(_curve(256), 0.3),
    "slopes": Lens(_curve(256, order=1), 0.1),
    "bends": Lens(_curve(256, order=2), 0.1),
    "value windows": Lens(_curve(64), 0.02, Raw(8)),
    "slope windows": Lens(_curve(128), 0.02, Derivative(8)),
    "slope histograms": Lens(_curve(256), 0.02, HOG1D()),
    "value spread": Lens(_spread(0)),
    "slope spread": Lens(_spread(1)),
    "bend spread": Lens(_spread(2)),
    "local value spread": Lens(_spread(0, n_parts=16)),
    "local slope spread": Lens(_spread(1, n_parts=16)),
    "spectrum": Lens(spectrum),
    "patterns": Lens(partial(patterns, n_parts=1, bits=6, bends=False, weighted=True)),
    "bend patterns": Lens(partial(patterns, n_parts=1, bits=6, bends=True, weighted=False)),
    "local patterns": Lens(partial(patterns, n_parts=4, bits=4, bends=True, weighted=True), 0.3),
    "level": Lens(_curve(256), keeps_level=True),
    "level spread": Lens(_spread(0), keeps_level=True),
    "local level spread": Lens(_spread(0, n_parts=16), keeps_level=True),
    "movement": Lens(_spread(1), keeps_level=True),
}

"""Pictures of datasets and results. Each function takes ``ax=None``."""

from metricdtw.plots._duels import accuracy_scatter, gain_boxes, sharpshooter
from metricdtw.plots._examples import examples
from metricdtw.plots._rankings import accuracy_against_time, critical_difference

__all__ = [
    "accuracy_against_time",
    "accuracy_scatter",
    "critical_difference",
    "examples",
    "gain_boxes",
    "sharpshooter",
]

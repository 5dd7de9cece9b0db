"""Nearest-neighbour classification of time series under a learned DTW distance."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from metricdtw._errors import InputError, MetricDTWWarning

if TYPE_CHECKING:
    from metricdtw import evaluation, plots
    from metricdtw._classifiers.dtw import DTWClassifier
    from metricdtw._classifiers.explanation import Explanation
    from metricdtw._classifiers.metric import MetricDTWClassifier
    from metricdtw._classifiers.multiview import MultiViewDTWClassifier
    from metricdtw._descriptors import HOG1D, Derivative, Raw
    from metricdtw._distances import Alignment, align, describe, dtw, pairwise
    from metricdtw._io.dataset import Dataset
    from metricdtw._io.model_file import load_model, save_model
    from metricdtw._io.reading import read_dataset

__version__ = "0.1.0"

__all__ = [
    "HOG1D",
    "Alignment",
    "DTWClassifier",
    "Dataset",
    "Derivative",
    "Explanation",
    "InputError",
    "MetricDTWClassifier",
    "MetricDTWWarning",
    "MultiViewDTWClassifier",
    "Raw",
    "align",
    "describe",
    "dtw",
    "evaluation",
    "load_model",
    "pairwise",
    "plots",
    "read_dataset",
    "save_model",
]

# Names are imported on first use, so that `metricdtw --help` need not wait for Numba.
_SUBPACKAGES = ("evaluation", "plots")
_HOMES = {
    "_classifiers.dtw": ("DTWClassifier",),
    "_classifiers.explanation": ("Explanation",),
    "_classifiers.metric": ("MetricDTWClassifier",),
    "_classifiers.multiview": ("MultiViewDTWClassifier",),
    "_descriptors": ("HOG1D", "Derivative", "Raw"),
    "_distances": ("Alignment", "align", "describe", "dtw", "pairwise"),
    "_io.dataset": ("Dataset",),
    "_io.model_file": ("load_model", "save_model"),
    "_io.reading": ("read_dataset",),
}


def __getattr__(name: str) -> Any:
    if name in _SUBPACKAGES:
        return import_module(f"{__name__}.{name}")
    for home, names in _HOMES.items():
        if name in names:
            globals()[name] = getattr(import_module(f"{__name__}.{home}"), name)
            return globals()[name]
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]

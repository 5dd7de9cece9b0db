"""Honest evaluation of classifiers. Each function returns a result that `plots` can draw."""

from metricdtw.evaluation._comparison import Duel, MethodComparison, compare
from metricdtw.evaluation._sharpshooter import Sharpshooter

__all__ = ["Duel", "MethodComparison", "Sharpshooter", "compare"]

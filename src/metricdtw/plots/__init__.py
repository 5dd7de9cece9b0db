"""Pictures of datasets and results. Each function takes ``ax=None``."""

from metricdtw.plots._examples import examples

__all__ = ["examples"]

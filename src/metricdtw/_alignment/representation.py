"""One way to look at series: how they are prepared, described and aligned."""

from dataclasses import dataclass

import numpy as np

from metricdtw._alignment.descriptors import MAX_LENGTH, Descriptor, Features, features_of
from metricdtw._alignment.settings import AlignmentOptions
from metricdtw._data.series import SeriesCollection
from metricdtw._support.checks import flag, whole_number


@dataclass(frozen=True)
class Representation:
    descriptor: Descriptor
    options: AlignmentOptions
    normalize: bool
    smoothing: int = 1
    channel_factors: tuple[float, ...] | None = None  # On the prepared values.

    def __post_init__(self) -> None:
        flag("normalize", self.normalize)
        whole_number("smoothing", self.smoothing, 1, MAX_LENGTH)
        self.options.check_descriptor(self.descriptor)

    def prepared(self, series: SeriesCollection) -> SeriesCollection:
        smooth = series.smoothed(self.smoothing)
        return smooth.normalized() if self.normalize else smooth

    def features(self, series: SeriesCollection) -> Features:
        prepared = self.prepared(series)
        if self.channel_factors is not None:
            with np.errstate(over="ignore", invalid="ignore"):  # The descriptor reports these.
                values = prepared.values * self.channel_factors
            prepared = SeriesCollection(values, prepared.lengths)
        return features_of(prepared, self.descriptor)

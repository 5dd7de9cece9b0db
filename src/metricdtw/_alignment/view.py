"""One way to look at series: how they are prepared, described and aligned."""

from dataclasses import dataclass

from metricdtw._alignment.options import Options
from metricdtw._checks import flag, whole_number
from metricdtw._descriptors import MAX_LENGTH, Descriptor, Features, features_of
from metricdtw._series import Series


@dataclass(frozen=True)
class View:
    descriptor: Descriptor
    options: Options
    normalize: bool
    smoothing: int = 1

    def __post_init__(self) -> None:
        flag("normalize", self.normalize)
        whole_number("smoothing", self.smoothing, 1, MAX_LENGTH)

    def prepared(self, series: Series) -> Series:
        smooth = series.smoothed(self.smoothing)
        return smooth.normalized() if self.normalize else smooth

    def features(self, series: Series) -> Features:
        return features_of(self.prepared(series), self.descriptor)

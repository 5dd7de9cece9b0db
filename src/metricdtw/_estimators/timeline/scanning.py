"""From samples to events, a few windows at a time."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from metricdtw._estimators.timeline.calibration import Calibration
from metricdtw._estimators.timeline.checking import checked_samples
from metricdtw._estimators.timeline.decoding import Decoder, Event, EventModel
from metricdtw._estimators.timeline.window_model import WindowModel
from metricdtw._estimators.timeline.windows import Channels, cut, step_centres
from metricdtw._support.errors import InputError
from metricdtw._support.messages import warn
from metricdtw._support.parallel import single_threaded_libraries
from metricdtw._support.types import FloatArray

# No window speaks against a class more strongly than a probability of this would.
_LEAST_PROBABILITY = 0.01
_VALUES_A_BATCH = 2**20


@dataclass(frozen=True, eq=False)
class Smoothing:
    """How much each window counts against the model of events, and each class's head start."""

    weight: float
    offsets: FloatArray

    def evidence(self, probabilities: FloatArray) -> FloatArray:
        return self.weight * (np.log(probabilities + _LEAST_PROBABILITY) + self.offsets)

    def scaled(self, factors: FloatArray) -> "Smoothing":
        """With each class's probability divided by its factor."""
        return Smoothing(self.weight, self.offsets - np.log(factors))


@dataclass(frozen=True, eq=False)
class Scanner:
    """All that scanning needs. `background` is the code of the class that makes no events."""

    windows: WindowModel
    channels: Channels
    length: int
    step: int
    calibration: Calibration
    smoothing: Smoothing
    events: EventModel
    background: int | None

    @classmethod
    def for_cut_series(cls, model: Any, channels: Channels, length: int, step: int) -> Self:
        """For a classifier that never saw a log. Its windows vote, and events last about one."""
        n_classes = len(model.classes_)
        medians, spreads = np.full(n_classes, length / step), np.full(n_classes, 0.5)
        events = EventModel(medians, spreads, np.zeros((n_classes, n_classes)))
        # At this weight, a class must win the vote for about a third of a window to be reported.
        smoothing = Smoothing(3 * min(step / length, 1), np.zeros(n_classes))
        windows, calibration = WindowModel(model, model.classes_), Calibration.voting(n_classes)
        return cls(windows, channels, length, step, calibration, smoothing, events, None)

    def table(self, events: list[Event], n_samples: int) -> pd.DataFrame:
        """The events in samples, with their labels."""
        rows = np.array(events, float).reshape(-1, 4)
        starts, stops, codes = rows[:, :3].T.astype(np.int64)
        columns = {
            "start": starts * self.step,
            "stop": np.minimum(stops * self.step, n_samples),
            "label": self.windows.classes[codes],
            "probability": rows[:, 3],
        }
        return pd.DataFrame(columns)


class Stream:
    """A recording that is scanned as it arrives, in memory that does not grow with its length.

    `TimelineClassifier.stream` makes one. The events do not depend on how the samples are divided
    among calls to `push`.
    """

    def __init__(self, scanner: Scanner) -> None:
        self._scanner = scanner
        self._decoder = Decoder(scanner.events)
        self._recent = np.empty((scanner.channels.number, 0))
        self._n_samples = self._n_steps = 0
        self._is_closed = False

    def push(self, samples: Any) -> pd.DataFrame:
        """Take the next samples.

        Parameters
        ----------
        samples : array of shape (time,) or (channels, time)
            With several channels, one sample may also be given as shape (channels,).

        Returns
        -------
        DataFrame
            The events that have become final, as from `TimelineClassifier.events`. Positions
            count from the stream's first sample.
        """
        if self._is_closed:
            raise InputError("This stream is closed. Start another with stream().")
        scanner, events = self._scanner, []
        values = checked_samples(samples, scanner.channels)
        # A batch's windows and samples are both of bounded size.
        n_windows = max(_VALUES_A_BATCH // (scanner.channels.number * max(scanner.length, 256)), 1)
        size = min(n_windows * scanner.step, _VALUES_A_BATCH)
        for start in range(0, values.shape[1], size):
            piece = values[:, start : start + size]
            self._recent = np.concatenate([self._recent, piece], axis=1)
            self._n_samples += piece.shape[1]
            # A step is ready once the whole window around its middle has come.
            needed = scanner.step // 2 + scanner.length // 2 + 1
            events += self._scan_until((self._n_samples - needed) // scanner.step + 1)
        return self._table(events)

    def close(self) -> pd.DataFrame:
        """End the recording.

        Returns
        -------
        DataFrame
            The events that `push` has not returned.
        """
        if self._is_closed:
            return self._table([])
        self._is_closed = True
        if 0 < 2 * self._n_samples < self._scanner.length:
            warn(
                f"A recording is under half as long as the window of {self._scanner.length} "
                "samples, so its label is little more than a guess."
            )
        events = self._scan_until(-(-self._n_samples // self._scanner.step))
        return self._table(events + self._decoder.close())

    def _scan_until(self, n_steps: int) -> list[Event]:
        if n_steps <= self._n_steps:
            return []
        scanner, first = self._scanner, self._n_samples - self._recent.shape[1]
        centres = step_centres(self._n_steps, n_steps, scanner.step, self._n_samples)
        with single_threaded_libraries():
            log_odds = scanner.windows.log_odds(cut(self._recent, centres, scanner.length, first))
        self._n_steps = n_steps
        self._recent = self._recent[:, -(scanner.length + scanner.step + 1) :].copy()
        probabilities = scanner.calibration.probabilities(log_odds)
        return self._decoder.push(scanner.smoothing.evidence(probabilities), probabilities)

    def _table(self, events: list[Event]) -> pd.DataFrame:
        shown = [event for event in events if event.code != self._scanner.background]
        return self._scanner.table(shown, self._n_samples)

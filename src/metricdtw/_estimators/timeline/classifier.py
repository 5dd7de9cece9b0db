"""The estimator that turns uncut recordings into timelines."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from metricdtw._estimators.base import SeriesEstimator, safe_fit
from metricdtw._estimators.explanation import Explanation
from metricdtw._estimators.multiview.classifier import MultiViewDTWClassifier
from metricdtw._estimators.protocol import can_assess, final_step, transformed
from metricdtw._estimators.state import State
from metricdtw._estimators.timeline.calibration import Calibration
from metricdtw._estimators.timeline.checking import (
    checked_labels,
    checked_recording,
    checked_recordings,
    training_logs,
)
from metricdtw._estimators.timeline.decoding import EventModel
from metricdtw._estimators.timeline.learning import HeldOutTimeline, learn
from metricdtw._estimators.timeline.scanning import Scanner, Smoothing, Stream
from metricdtw._estimators.timeline.window_model import WindowModel
from metricdtw._estimators.timeline.windows import Channels, cut
from metricdtw._support.checks import class_factors, flag, is_word, number, whole_number
from metricdtw._support.errors import InputError
from metricdtw._support.progress import stage
from metricdtw._support.public import public
from metricdtw._support.types import FloatArray, IntArray, LabelArray

MAX_LENGTH = 2**20
_LARGEST = 1e9  # Of the numbers in a model file, so that decoding cannot overflow.


@public
class TimelineClassifier(SeriesEstimator):
    """Finds what happened when, in recordings that are not cut into series.

    A classifier judges a window around every `step`-th sample. Its probabilities are then decoded
    into whole events, with the lengths and the order that events had in training.

    Parameters
    ----------
    estimator : classifier, optional
        Any with scikit-learn's interface; by default `MultiViewDTWClassifier`.
    length : int or "auto", default "auto"
        The samples in a window. "auto" chooses by cross-validation, from about the length of a
        usual event down.
    step : int or "auto", default "auto"
        The samples from one window to the next, and so the precision of an event's ends. "auto"
        gives a usual event at least 24 steps, and the window and the briefest class 4.
    background : label, optional
        The class of the time between events, which `events` leaves out.
    class_scale : dict, optional
        As {label: factor}. A class's probability is divided by its factor, so one below 1 has it
        found more readily. It may be changed after fitting.
    random_state : int, default 0
        Seeds the folds, and the default classifier.
    n_jobs : int, optional
        Threads for this package's classifiers; -1 uses every core.
    verbose : bool, default False
        Whether to show progress.

    Attributes
    ----------
    classes_ : ndarray of shape (classes,)
    estimator_ : classifier
        Fitted on windows, each labelled by its middle sample.
    length_, step_ : int
    window_positions_ : ndarray of shape (windows, 2)
        For each of those windows, the position of its recording and of its middle sample.

    Examples
    --------
    >>> labels = np.repeat(["rest", "shake"] * 4, 60)
    >>> recording = np.sin(np.arange(480)) * np.where(labels == "shake", 1, 0.01)
    >>> nearest = md.DTWClassifier(normalize=False)
    >>> model = md.TimelineClassifier(nearest, length=12, step=4, background="rest")
    >>> model.fit([recording], [labels]).events(recording[:180])[["start", "stop", "label"]]
       start  stop  label
    0     60   120  shake
    """

    classes_: LabelArray
    window_positions_: IntArray
    _scanner: Scanner
    _held_out: list[HeldOutTimeline]  # For choosing a threshold. No file keeps them.

    def __init__(
        self,
        estimator: Any = None,
        length: int | str = "auto",
        step: int | str = "auto",
        background: Any = None,
        *,
        class_scale: Mapping[Any, float] | None = None,
        random_state: Any = 0,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.estimator = estimator
        self.length = length
        self.step = step
        self.background = background
        self.class_scale = class_scale
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    @safe_fit
    def fit(self, recordings: Any, labels: Any, groups: Any = None) -> Self:
        """Learn from labelled recordings. If that fails, an earlier fit is left whole.

        Parameters
        ----------
        recordings : list of arrays of shape (time,) or (channels, time)
            Evenly sampled, all at one rate.
        labels : list of arrays of shape (time,)
            The class of each sample.
        groups : array of shape (recordings,), optional
            Recordings of one group, such as one subject's, stay on one side of every fold. By
            default each recording is a group.

        Returns
        -------
        self
        """
        length, step = _size("length", self.length, 2), _size("step", self.step, 1)
        logs, seed = training_logs(recordings, labels, groups, self.background), self._seed()
        class_factors("class_scale", self.class_scale, logs.classes.tolist())
        longest = max(len(part.codes) for part in logs.parts)
        if length and length > 2 * longest:
            raise InputError(f"length is {length:,}, far longer than any recording ({longest:,}).")
        estimator = self.estimator
        if estimator is None:
            estimator = MultiViewDTWClassifier(random_state=seed, n_jobs=self.n_jobs)
        elif not all(hasattr(estimator, method) for method in ("fit", "predict", "get_params")):
            raise InputError(f"estimator must be a classifier, not {estimator!r:.60}.")
        learned = learn(estimator, logs, length, step, seed)
        self._adopt(learned.scanner, learned.window_positions)
        self._held_out = learned.held_out
        return self

    def predict(self, recordings: Any) -> list[LabelArray]:
        """The class of every sample.

        Parameters
        ----------
        recordings : list of arrays of shape (time,) or (channels, time)

        Returns
        -------
        list of ndarray of shape (time,)
        """
        scanner = replace(self._live_scanner(), background=None)
        checked, _ = checked_recordings(recordings, scanner.channels)
        timelines = []
        with self._progress(), stage("Scanning", len(checked)) as advance:
            for values in checked:
                events = _all_events(scanner, values)
                labels = events["label"].to_numpy(self.classes_.dtype)
                timelines.append(np.repeat(labels, events["stop"] - events["start"]))
                advance(1)
        return timelines

    def events(self, recording: Any) -> pd.DataFrame:
        """The events in one recording, other than the background.

        Parameters
        ----------
        recording : array of shape (time,) or (channels, time)

        Returns
        -------
        DataFrame
            A row for each event, in order: its `start` and `stop` in samples, with `stop`
            excluded; its `label`; and the mean `probability` that its windows gave that label.
        """
        scanner = self._live_scanner()
        with self._progress():
            return _all_events(scanner, checked_recording(recording, "recording", scanner.channels))

    def stream(self) -> Stream:
        """Start to scan a recording that is still arriving, or too long to hold.

        Returns
        -------
        Stream
            Its `push(samples)` and `close()` each return the events that have become final.
            Together they are those that `events` gives for the whole recording.
        """
        return Stream(self._live_scanner())

    def explain(self, recording: Any, position: int) -> Explanation:
        """Why the window around one sample gets its class, before any smoothing.

        Parameters
        ----------
        recording : array of shape (time,) or (channels, time)
        position : int
            The sample at the window's middle.

        Returns
        -------
        Explanation
            Its training series are the windows of `window_positions_`.
        """
        scanner = self._live_scanner()
        values = checked_recording(recording, "recording", scanner.channels)
        centre = whole_number("position", position, 0, values.shape[1] - 1)
        if not can_assess(self.estimator_):
            raise InputError("Only this package's classifiers can explain a window.")
        [window] = transformed(self.estimator_, list(cut(values, np.array([centre]), self.length_)))
        return final_step(self.estimator_).explain(window)

    def score(self, recordings: Any, labels: Any) -> float:
        """The share of samples that get the right class.

        Parameters
        ----------
        recordings, labels : list of arrays
            As in `fit`.

        Returns
        -------
        float
        """
        predicted = self.predict(recordings)
        truth = checked_labels(labels, [len(timeline) for timeline in predicted])
        return float(np.mean(np.concatenate(predicted) == np.concatenate(truth)))

    def _adopt(self, scanner: Scanner, window_positions: IntArray) -> None:
        self._scanner, self.window_positions_ = scanner, window_positions
        self.estimator_, self.classes_ = scanner.windows.estimator, scanner.windows.classes
        self.length_, self.step_ = scanner.length, scanner.step
        self._n_channels, self._channel_names = scanner.channels
        self._held_out = []

    def _live_scanner(self) -> Scanner:
        """The scanner under the settings that may change after fitting."""
        check_is_fitted(self)
        if self.n_jobs is not None and can_assess(self.estimator_):
            final_step(self.estimator_).set_params(n_jobs=self.n_jobs)
        factors = class_factors("class_scale", self.class_scale, self.classes_.tolist())
        return replace(self._scanner, smoothing=self._scanner.smoothing.scaled(np.array(factors)))

    def _before_saving(self) -> None:
        super()._before_saving()
        class_factors("class_scale", self.class_scale, self.classes_.tolist())

    def _state(self) -> State:
        scanner = self._scanner
        values = {
            "length": scanner.length,
            "step": scanner.step,
            "background": scanner.background,
            "flat_windows": scanner.windows.is_flat,
            "evidence_weight": scanner.smoothing.weight,
        }
        arrays = {
            "sharpness": scanner.calibration.sharpness,
            "biases": scanner.calibration.biases,
            "evidence_offsets": scanner.smoothing.offsets,
            "event_medians": scanner.events.medians,
            "event_spreads": scanner.events.spreads,
            "successions": scanner.events.successions,
            "window_positions": self.window_positions_,
        }
        own = State(values, arrays, {"windows": self.estimator_})
        return super()._state() | State.of_labels(self.classes_) | own

    def _restore(self, state: State) -> None:
        super()._restore(state)
        values, classes, estimator = state.values, state.labels(), state.estimators["windows"]
        n_classes, background = len(classes), values["background"]
        if estimator.classes_.tolist() != classes.tolist():
            raise InputError("its classes are not those of its windows.")
        events = EventModel(
            state.array("event_medians", n_classes),
            state.array("event_spreads", n_classes),
            state.array("successions", n_classes, n_classes),
        )
        offsets = state.array("evidence_offsets", n_classes)
        sizes = np.r_[events.medians, events.spreads]
        too_small = sizes.min() < 1 / _LARGEST or events.successions.min() < 0
        if too_small or np.r_[sizes, events.successions.ravel(), abs(offsets)].max() > _LARGEST:
            raise InputError("its events have lengths, counts or offsets that cannot be.")
        if background is not None:
            background = whole_number("background", background, 0, n_classes - 1)
        positions = state.array("window_positions", None, 2, dtype=np.int64)
        if self._origin and len(self._origin.ids) != len(positions):
            raise InputError("it does not have an id for each window.")
        weight = number("evidence_weight", values["evidence_weight"], 1 / _LARGEST, _LARGEST)
        scanner = Scanner(
            WindowModel(estimator, classes, flag("flat_windows", values["flat_windows"])),
            Channels(whole_number("n_channels", values["n_channels"], 1), self._channel_names),
            whole_number("length", values["length"], 2, MAX_LENGTH),
            whole_number("step", values["step"], 1, MAX_LENGTH),
            _stored_calibration(state, n_classes),
            Smoothing(weight, offsets),
            events,
            background,
        )
        self._adopt(scanner, positions)


def _stored_calibration(state: State, n_classes: int) -> Calibration:
    if "sharpness" in state.values:  # It was fitted with one for all classes.
        common = number("sharpness", state.values["sharpness"], 1 / _LARGEST, _LARGEST)
        return Calibration(np.full(n_classes, common), np.zeros(n_classes))
    sharpness, biases = state.array("sharpness", n_classes), state.array("biases", n_classes)
    if sharpness.min() <= 0 or np.r_[sharpness, abs(biases)].max() > _LARGEST:
        raise InputError("its probabilities have a calibration that cannot be.")
    return Calibration(sharpness, biases)


def _all_events(scanner: Scanner, values: FloatArray) -> pd.DataFrame:
    stream = Stream(scanner)
    early, late = stream.push(values), stream.close()
    return pd.concat([early, late], ignore_index=True)


def _size(name: str, value: object, least: int) -> int | None:
    if is_word(value, "auto"):
        return None
    return whole_number(f'{name}, unless it is "auto",', value, least, MAX_LENGTH)

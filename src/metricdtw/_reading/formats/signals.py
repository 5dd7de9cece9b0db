"""Files that hold one recording: WAV, FLAC, EDF, WFDB and arrays, whole or in pieces."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from metricdtw._reading.formats.arrays import (
    Arrays,
    as_floats,
    checked_rate,
    find_array,
    load_arrays,
    pop_sample_rate,
    require_numbers,
    time_last,
)
from metricdtw._reading.formats.biosignals import EDF_SUFFIXES, open_edf, open_wfdb, wfdb_header
from metricdtw._reading.formats.recording import Annotation, Recording, numbered_channels
from metricdtw._reading.limits import check_cell_count, check_growth
from metricdtw._reading.options import ReadOptions
from metricdtw._reading.spelling import option
from metricdtw._reading.tables.columns import is_time, match_channels
from metricdtw._support.errors import InputError
from metricdtw._support.messages import listing, warn
from metricdtw._support.types import FloatArray

SOUND_SUFFIXES = (".wav", ".flac")
SIGNAL_SUFFIXES = (*SOUND_SUFFIXES, *EDF_SUFFIXES, ".hea", ".mat", ".npy")


@dataclass(frozen=True, eq=False)
class Signal:
    """One recording in physical units, with NaN for missing samples.

    `values` has shape (channels, time). `channels` is empty if the file names none, and
    `sample_rate`, in Hz, is None if it gives none.
    """

    values: FloatArray
    channels: tuple[str, ...] = ()
    sample_rate: float | None = None
    annotations: tuple[Annotation, ...] = ()


def is_signal(path: Path) -> bool:
    """Whether `read_signal` takes this file."""
    return path.suffix.lower() in SIGNAL_SUFFIXES or wfdb_header(path) is not None


def read_signal(path: Path, options: ReadOptions | None = None) -> Signal:
    """Return the recording in a WAV, FLAC, EDF, BDF, WFDB, .mat or .npy file.

    Of the options, `channels`, `ignore` and `like` choose and order the channels, and `time_axis`
    orients an array. The sample rate is the file's own.
    """
    with _open(path, options or ReadOptions()) as recording:
        return _whole(recording, path)


def read_signal_pieces(path: Path, options: ReadOptions, n_values: int) -> Iterator[Signal]:
    """Yield that recording in pieces of about so many values, without its annotations."""
    with _open(path, options) as recording:
        size = max(n_values // recording.width, 1)
        for start in range(0, max(recording.length, 1), size):
            values = recording.read(start, min(start + size, recording.length))
            yield Signal(values, recording.channels, recording.sample_rate)


def signal_in_arrays(arrays: Arrays, path: Path, options: ReadOptions) -> Signal:
    """Return the recording in a file's one matrix, or in vectors that are a channel each."""
    return _whole(_in_arrays(arrays, path, options), path)


def _whole(recording: Recording, path: Path) -> Signal:
    check_cell_count(path, recording.length * recording.width)
    values = recording.read(0, recording.length)
    return Signal(values, recording.channels, recording.sample_rate, recording.read_annotations())


def _open(path: Path, options: ReadOptions) -> AbstractContextManager[Recording]:
    if header := wfdb_header(path):
        return nullcontext(open_wfdb(header, options))
    if path.suffix.lower() in SOUND_SUFFIXES:
        return _open_sound(path, options)
    if path.suffix.lower() in EDF_SUFFIXES:
        return open_edf(path, options)
    return nullcontext(_in_arrays(load_arrays(path), path, options))


@contextmanager
def _open_sound(path: Path, options: ReadOptions) -> Iterator[Recording]:
    import soundfile  # It loads a shared library, which other formats should not depend on.

    try:
        with path.open("rb") as file, soundfile.SoundFile(file) as sound:
            check_growth(path, 8 * sound.frames * sound.channels)
            rate = checked_rate(sound.samplerate, path)
            rows = numbered_channels(sound.channels, path, options)

            def read(start: int, stop: int) -> FloatArray:
                return sound.read(stop - start, dtype="float64", always_2d=True).T[rows]

            yield Recording(sound.frames, sound.channels, read, sample_rate=rate)
    except soundfile.LibsndfileError as error:
        raise InputError(f"{path} cannot be read as sound: {error.error_string}") from None


def _in_arrays(arrays: Arrays, path: Path, options: ReadOptions) -> Recording:
    arrays = {name: array for name, array in arrays.items() if name not in options.ignore}
    rate = pop_sample_rate(arrays, path)
    if len(arrays) > 1:
        arrays = {
            name: array
            for name, array in arrays.items()
            if array.size > 1 and array.dtype.kind in "biuf" and not is_time(name)
        }
    names: list[str] = []
    rows: list[int] | slice = slice(None)
    if len(arrays) > 1 and all(array.ndim == 1 for array in arrays.values()):
        names = match_channels(list(arrays), str(path), options)
        if len({len(arrays[name]) for name in names}) > 1:
            raise InputError(
                f"{path}: the vectors {listing(names)} differ in length. "
                f"Name those that are channels with {option('channels')}."
            )
        matrix = np.array([arrays[name] for name in names])
    else:
        matrix = _only_matrix(arrays, path, options.time_axis)
        rows = numbered_channels(len(matrix), path, options)

    def read(start: int, stop: int) -> FloatArray:
        return as_floats(matrix[rows, start:stop], path, 2)

    return Recording(matrix.shape[1], len(matrix), read, tuple(names), rate)


def _only_matrix(arrays: Arrays, path: Path, time_axis: int | None) -> NDArray[Any]:
    """Return a view of the array that is the recording, with shape (channels, time)."""
    name = next(iter(arrays), None)
    if len(arrays) > 1:
        matrices = [name for name, array in arrays.items() if array.ndim > 1]
        name = matrices[0] if len(matrices) == 1 else find_array(arrays, "series", None, path)
    if name is None:
        raise InputError(f"{path} holds {listing(arrays) or 'no numbers'}. Call the recording X.")
    if others := [other for other in arrays if other != name]:
        warn(f"{path}: left out {listing(others)}. Give {option('ignore')} to confirm this.")
    matrix = arrays[name]
    require_numbers(matrix, path, 2)
    if time_axis is None and path.suffix.lower() == ".mat" and len(matrix) > matrix.shape[-1]:
        time_axis = 0  # MATLAB's own convention is a column for each channel.
    matrix = np.atleast_2d(time_last(matrix, time_axis, path))
    if time_axis is None and len(matrix) > matrix.shape[1]:
        raise InputError(
            f"{path} does not look like one recording with shape (channels, time). If time runs "
            f"down its rows, give {option('time_axis', 0)}; if it holds many series, give the "
            "file itself and not its folder."
        )
    return matrix

"""EDF and WFDB records, whose libraries are an extra."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from metricdtw._reading.formats.arrays import checked_rate
from metricdtw._reading.formats.recording import Annotation, Recording, named_channels
from metricdtw._reading.limits import check_cell_count, check_growth
from metricdtw._reading.options import ReadOptions
from metricdtw._reading.spelling import option
from metricdtw._support.errors import InputError
from metricdtw._support.messages import listing, warn
from metricdtw._support.types import FloatArray

EDF_SUFFIXES = (".edf", ".bdf")


@contextmanager
def open_edf(path: Path, options: ReadOptions) -> Iterator[Recording]:
    """Open an EDF or BDF file, at the rate of the fastest channel that is asked for."""
    pyedflib = _library("pyedflib", path)
    try:
        reader = pyedflib.EdfReader(str(path))
    except OSError as error:
        reason = str(error).removeprefix(f"{path}: ")
        raise InputError(f"{path} cannot be read as EDF: {reason}.") from None
    with reader:
        rows = named_channels(reader.getSignalLabels(), path, options)
        rate = checked_rate(max(map(reader.getSampleFrequency, rows.values())), path)
        lengths = reader.getNSamples().tolist()
        length = max(lengths[row] for row in rows.values())
        check_growth(path, 8 * length * len(rows))
        if slower := [name for name, row in rows.items() if lengths[row] < length]:
            warn(
                f"{path}: interpolated the slower channels {listing(slower)} to the rate of the "
                f"fastest. To leave them out, give {option('ignore')} or {option('channels')}."
            )

        def read(start: int, stop: int) -> FloatArray:
            values = np.empty((len(rows), stop - start))
            for channel, row in zip(values, rows.values(), strict=True):
                step = length / lengths[row]
                # With a sample to spare at each end, so that no piece's edge shows.
                first, end = max(int(start / step) - 1, 0), min(int(stop / step) + 2, lengths[row])
                stored = reader.readSignal(row, first, end - first)
                channel[:] = np.interp(np.arange(start, stop), np.arange(first, end) * step, stored)
            return values

        yield Recording(length, len(rows), read, tuple(rows), rate, partial(_edf_notes, reader))


def _edf_notes(reader: Any) -> tuple[Annotation, ...]:
    return tuple(
        Annotation(float(start), max(float(duration), 0.0), str(label))
        for start, duration, label in zip(*reader.readAnnotations(), strict=True)
    )


def wfdb_header(path: Path) -> Path | None:
    """Return the header of the WFDB record that `path` is the name or a file of, if any."""
    if path.suffix == ".hea":
        return path
    if path.suffix not in ("", ".dat", ".mat", ".atr") or not path.name:
        return None
    header = path.with_suffix(".hea")
    return header if header.is_file() else None


def open_wfdb(header: Path, options: ReadOptions) -> Recording:
    """Open a WFDB record. Its library keeps no file open between reads."""
    declared = _call_wfdb("rdheader", header, rd_segments=True)
    is_seekable = _is_seekable(declared)
    if not is_seekable:
        check_cell_count(header, (declared.sig_len or 0) * declared.n_sig)
    opening = _call_wfdb("rdrecord", header, sampto=1 if is_seekable else None)
    rows = named_channels(opening.sig_name or [], header, options)
    rate = checked_rate(opening.fs, header)

    def read(start: int, stop: int) -> FloatArray:
        if is_seekable:
            values = _call_wfdb("rdrecord", header, sampfrom=start, sampto=stop).p_signal
        else:
            values = opening.p_signal[start:stop]
        return values.T[list(rows.values())]

    length = declared.sig_len if is_seekable else opening.sig_len
    notes = partial(_wfdb_notes, header, rate)
    return Recording(length, opening.n_sig, read, tuple(rows), rate, notes)


def _is_seekable(declared: Any) -> bool:
    """Not without a length, nor in format 8, whose differences add up only from the beginning."""
    segments = filter(None, getattr(declared, "segments", [declared]))
    return bool(declared.sig_len) and not any("8" in (segment.fmt or ()) for segment in segments)


def _wfdb_notes(header: Path, rate: float) -> tuple[Annotation, ...]:
    if not header.with_suffix(".atr").is_file():
        return ()
    marks, annotations = _call_wfdb("rdann", header, extension="atr"), []
    for sample, symbol, note in zip(marks.sample, marks.symbol, marks.aux_note, strict=True):
        # A beat has a symbol of its own, but every change of rhythm is '+', with a note.
        label = note.strip("\0 ") if symbol == "+" and note else symbol
        annotations.append(Annotation(float(sample / (marks.fs or rate)), 0.0, str(label)))
    return tuple(annotations)


def _call_wfdb(function: str, header: Path, **arguments: Any) -> Any:
    read = getattr(_library("wfdb", header), function)
    try:
        return read(str(header.absolute().with_suffix("")), **arguments)
    except Exception as error:  # The library raises Exception itself, among many other kinds.
        raise InputError(f"{header} cannot be read as a WFDB record: {error}") from None


def _library(name: str, path: Path) -> Any:
    try:
        return import_module(name)
    except ImportError:
        raise InputError(
            f"Reading {path} needs {name}. Install it with: pip install 'metricdtw[biosignals]'"
        ) from None

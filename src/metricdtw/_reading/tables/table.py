"""Columns of cells that remember where they came from."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from metricdtw._reading.labels import composed
from metricdtw._reading.limits import check_cell_count
from metricdtw._reading.tables.numbers import (
    Locate,
    check_finite,
    is_number,
    is_word,
    parse_numbers,
)
from metricdtw._reading.tables.times import parse_times, seconds
from metricdtw._support.errors import InputError
from metricdtw._support.types import FloatArray, IntArray

_SAMPLE_SIZE = 200


@dataclass(frozen=True)
class CellTable:
    """Named columns, each of text, numbers or times.

    `rows` holds each row's number in the source, which counts in `unit`s. A table without a
    header has its columns named "1", "2" and so on. `decimal` is as for `parse_numbers`.

    The rest is what some sources know of some columns, by name. `stored` has the cells that were
    stored as numbers among text, and NaN for the others. `lists` has cells that are whole lists.
    `units` came from a row below the header, and `channels` are known to be channels.
    `empty_rows` has the numbers of the rows that were left out because each cell was empty.
    """

    columns: dict[str, pa.ChunkedArray]
    rows: IntArray
    source: str
    unit: str = "line"
    has_header: bool = True
    decimal: str | None = None
    stored: dict[str, FloatArray] = field(default_factory=dict)
    lists: dict[str, list[FloatArray]] = field(default_factory=dict)
    units: dict[str, str] = field(default_factory=dict)
    channels: tuple[str, ...] = ()
    empty_rows: IntArray = field(default_factory=lambda: np.empty(0, dtype=np.int64))

    def __len__(self) -> int:
        return len(self.rows)

    @cached_property
    def names(self) -> list[str]:
        """The columns' names, in order."""
        return list(self.columns)

    def where(self, row: int, name: str | None = None) -> str:
        """Name the place of a row or a cell, for a message."""
        column = "" if name is None else f", column {repr(name) if self.has_header else name}"
        return f"{self.source}, {self.unit} {self.rows[row]}{column}"

    def row(self, row: int) -> list[str]:
        """Return the cells of one row as text, with '' for an empty one."""
        return [self.cell(row, name) for name in self.names]

    def cell(self, row: int, name: str) -> str:
        """Return one cell as text, or '' if it is empty."""
        return (self.columns[name][row].cast(pa.string()).as_py() or "").strip()

    def select(self, rows: IntArray | Sequence[int]) -> Self:
        """Return the table with only these rows."""
        positions = np.asarray(rows, dtype=np.int64)
        columns = {name: cells.take(positions) for name, cells in self.columns.items()}
        stored = {name: numbers[positions] for name, numbers in self.stored.items()}
        lists = {name: [cells[row] for row in positions] for name, cells in self.lists.items()}
        return replace(self, columns=columns, rows=self.rows[positions], stored=stored, lists=lists)

    def with_empty_rows(self) -> Self:
        """Return the table with its empty rows back in their places."""
        if not len(self.empty_rows):
            return self
        rows = np.concatenate([self.rows, self.empty_rows])
        check_cell_count(self.source, len(rows) * len(self.columns))
        order = rows.argsort()
        positions = pa.array(order, mask=order >= len(self))
        columns = {name: cells.take(positions) for name, cells in self.columns.items()}
        blanks = np.full(len(self.empty_rows), np.nan)
        stored = {name: np.r_[numbers, blanks][order] for name, numbers in self.stored.items()}
        return replace(self, columns=columns, rows=rows[order], stored=stored, empty_rows=rows[:0])

    def text(self, name: str) -> pa.ChunkedArray:
        """Return a column as text without spaces around it, and with nulls for empty cells."""
        text = pc.utf8_trim_whitespace(self.columns[name].cast(pa.string()))
        blank = pc.equal(text, "")
        return pc.if_else(blank, None, text) if pc.any(blank).as_py() else text

    def codes(self, name: str) -> tuple[IntArray, list[str]]:
        """Return a code for each row (-1 if its cell is empty), and the text of each code."""
        encoded = self.text(name).combine_chunks().dictionary_encode()
        codes, texts = encoded.indices.fill_null(-1).to_numpy(), encoded.dictionary.to_pylist()
        if all(map(str.isascii, texts)):
            return codes, texts
        merged, distinct = pd.Index([composed(text) for text in texts]).factorize()
        return np.append(merged, -1)[codes], distinct.tolist()

    def is_numeric(self, name: str) -> bool:
        """Whether the column is meant to hold numbers, though a few cells may be bad."""
        cells = self.columns[name].drop_null()[:_SAMPLE_SIZE].cast(pa.string()).to_pylist()
        # '(1.5)', '1.5-' and '1.5;' were meant as numbers: report them, and do not leave them out.
        cells = [cell.strip().lstrip("(").rstrip(");-") for cell in cells]
        return sum(map(is_number, cells)) >= sum(map(is_word, cells))

    def is_empty(self, name: str) -> bool:
        """Whether no cell of the column is filled."""
        return self.columns[name].null_count == len(self)

    def numbers(self, names: Sequence[str]) -> FloatArray:
        """Return the named columns as shape (columns, rows), with NaN for missing values."""
        values = np.empty((len(names), len(self)))
        is_typed = np.array([_holds_numbers(self.columns[name]) for name in names], dtype=bool)
        for position in np.flatnonzero(is_typed).tolist():
            values[position] = self.columns[names[position]].to_numpy()
        # Text is parsed all at once, so that every cell has its say on the decimal mark.
        if written := [name for name, typed in zip(names, is_typed, strict=True) if not typed]:
            chunks = [chunk for name in written for chunk in self._written_cells(name).chunks]
            parsed = parse_numbers(pa.chunked_array(chunks), self._locator(written), self.decimal)
            values[~is_typed] = parsed.reshape(-1, len(self))
        for column, name in zip(values, names, strict=True):
            if name in self.stored:
                np.copyto(column, self.stored[name], where=~np.isnan(self.stored[name]))
        return check_finite(values, self._locator(names))

    def times(self, name: str, date_format: str | None) -> FloatArray:
        """Return the column as numbers that increase with time."""
        column, locate = self.columns[name], self._locator([name])
        if pa.types.is_timestamp(column.type) or pa.types.is_duration(column.type):
            times = seconds(column.to_pandas())
        elif not date_format and self.is_numeric(name):
            times = self._numeric_times(name)
        elif (text := self.text(name)).null_count:
            times = np.where(text.is_null().to_numpy(), np.nan, 0.0)
        else:
            times = parse_times(text.to_pandas(), locate, date_format)
        if np.isnan(times).any():
            raise InputError(f"{locate(int(np.isnan(times).argmax()))}: the time is missing.")
        return times

    def _numeric_times(self, name: str) -> FloatArray:
        times = self.numbers([name])[0]
        if np.abs(times).max() >= 2**53:  # Nanoseconds since 1970 have more digits than a float.
            exact = pd.to_numeric(self.text(name).to_pandas(), errors="coerce")
            return (exact - exact.min()).to_numpy(float) if exact.notna().all() else times
        return times

    def _written_cells(self, name: str) -> pa.ChunkedArray:
        """The cells that have to be parsed, and nulls for those stored as numbers."""
        cells = self.columns[name].cast(pa.string())
        return (
            pc.if_else(np.isnan(self.stored[name]), cells, None) if name in self.stored else cells
        )

    def _locator(self, names: Sequence[str]) -> Locate:
        return lambda position: self.where(position % len(self), names[position // len(self)])


def _holds_numbers(column: pa.ChunkedArray) -> bool:
    return pa.types.is_floating(column.type) or pa.types.is_integer(column.type)

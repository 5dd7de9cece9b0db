"""How much the readers take, so that a vast or hostile file is refused before memory is spent."""

import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import IO

from metricdtw._support.errors import InputError

MAX_UNPACKED_BYTES = 2**30
MAX_CELLS = 250_000_000
MAX_LINES = 50_000_000
MAX_COLUMNS = 500_000
MAX_SERIES = 2_000_000

# Measurements never shrink this much, so a file that grows more is taken only while it is small.
MAX_GROWTH = 500
HARMLESS_BYTES = 2**24

# Likewise for a table in which nearly every cell would be padding.
MAX_CELLS_A_VALUE = 100
HARMLESS_CELLS = 2_000_000


def unpacked_limit(path: Path, most: int | None = None) -> int:
    """Return how many bytes a compressed file may grow to."""
    allowed = max(HARMLESS_BYTES, MAX_GROWTH * path.stat().st_size)
    return min(allowed, most or MAX_UNPACKED_BYTES)


def check_unpacked_size(path: Path, n_bytes: int, most: int | None = None) -> None:
    """Refuse a compressed file that grows past the limit."""
    limit = unpacked_limit(path, most)
    if n_bytes > limit:
        raise InputError(
            f"{path} unpacks to more than the limit of {limit / 2**20:,.0f} MiB for a file of its "
            "size. Give the data uncompressed, as CSV or .npy."
        )


def check_growth(path: Path, n_bytes: int) -> None:
    """Likewise for a file that may be read in pieces, and so may have any size."""
    check_unpacked_size(path, n_bytes, most=n_bytes)


def check_zip_size(path: Path, file: IO[bytes]) -> None:
    """Refuse a zip archive, such as an .xlsx or .npz file, whose members grow past the limit."""
    check_unpacked_size(path, sum(member.file_size for member in zipfile.ZipFile(file).infolist()))


def check_value_count(path: Path, n_values: int) -> None:
    """Refuse a binary file whose values would take too much room as floats."""
    check_cell_count(path, n_values)
    check_growth(path, 8 * n_values)


def check_cell_count(source: object, n_cells: int) -> None:
    """Refuse a table that is past the limit."""
    check_limit(source, n_cells, MAX_CELLS, "cells")


def check_padding(source: object, n_cells: int, n_values: int) -> None:
    """Refuse to pad `n_values` out to a table of `n_cells`, if that is large and nearly empty."""
    check_cell_count(source, n_cells)
    if n_cells > max(HARMLESS_CELLS, MAX_CELLS_A_VALUE * n_values):
        raise InputError(
            f"{source} spreads {n_values:,} values over {n_cells:,} cells, and the limit is "
            f"{MAX_CELLS_A_VALUE} cells a value. Look for a stray cell or a very long row."
        )


def check_text_count(source: object, texts: Sequence[str]) -> None:
    """Refuse labels or ids that would fill the memory, as NumPy pads them all to the longest."""
    n_characters = len(texts) * max(map(len, texts), default=0)
    check_limit(source, n_characters, MAX_CELLS, "characters in its labels or ids, once padded")


def check_series_count(source: object, n_series: int) -> None:
    """Refuse more series than the limit."""
    check_limit(source, n_series, MAX_SERIES, "series")


def check_limit(source: object, number: int, limit: int, noun: str) -> None:
    """Refuse a source that has too many of something."""
    if number > limit:
        raise InputError(
            f"{source} has {number:,} {noun}, and the limit is {limit:,}. Give less data at once."
        )

"""From one file to its series, by the reader that its format needs."""

from pathlib import Path

from metricdtw._errors import InputError
from metricdtw._io.arff import parse_arff
from metricdtw._io.arrays import read_arrays
from metricdtw._io.delimited import parse_delimited
from metricdtw._io.frames import read_parquet, read_workbook
from metricdtw._io.layouts import read_table
from metricdtw._io.options import Options
from metricdtw._io.recordings import Recordings
from metricdtw._io.table import Table
from metricdtw._io.tagged import first_tag
from metricdtw._io.text import format_suffix, read_text
from metricdtw._io.ts import parse_ts

_TYPED_TABLES = {
    ".xlsx": read_workbook,
    ".xlsm": read_workbook,
    ".parquet": read_parquet,
    ".pq": read_parquet,
}
_TEXT_TABLES = ("", ".csv", ".tsv", ".txt", ".dat")
_UNREADABLE = (".xls", ".ods", ".mat", ".pkl", ".pickle", ".h5", ".hdf5", ".json", ".jsonl", ".tar")

TABLE_SUFFIXES = (*_TYPED_TABLES, *_TEXT_TABLES)


def read_file(path: Path, options: Options) -> Recordings:
    """Return the series in a file of any format."""
    suffix = format_suffix(path)
    if suffix in _UNREADABLE:
        raise InputError(f"{path}: {suffix} files cannot be read. Save the data as CSV or .xlsx.")
    if suffix in (".npy", ".npz"):
        return read_arrays(path, options)
    if suffix in _TYPED_TABLES:
        return read_table(load_table(path, options), options)
    text, source = read_text(path, options.encoding), str(path)
    tag = first_tag(text)
    if suffix == ".arff" or tag == "@relation":
        return parse_arff(text, source, options)
    if suffix == ".ts" or tag == "@problemname":
        return parse_ts(text, source, options)
    return read_table(parse_delimited(text, source, options), options)


def load_table(path: Path, options: Options) -> Table:
    """Return the table in a workbook, a Parquet file or delimited text."""
    if reader := _TYPED_TABLES.get(format_suffix(path)):
        return reader(path, options)
    return parse_delimited(read_text(path, options.encoding), str(path), options)

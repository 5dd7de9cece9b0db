"""Read a dataset."""

import re
from pathlib import Path

import numpy as np

from metricdtw._io.dataset import Dataset, Schema
from metricdtw._io.recordings import Recordings, to_dataset
from metricdtw._io.text import format_suffix, read_text


def read_dataset(source: str | Path, *, like: Schema | None = None) -> Dataset:
    """Read a labelled UCR or .ts file."""
    path = Path(source)
    lines = [line.strip() for line in read_text(path, "utf-8").split("\n") if line.strip()]
    if format_suffix(path) == ".ts":
        rows = [line.replace("?", "nan").split(":") for line in lines if line[0] not in "@#%"]
        series = [np.array([part.split(",") for part in row[:-1]], dtype=float) for row in rows]
        found = Recordings(series, Schema("ts"), [row[-1] for row in rows])
    else:
        rows = [re.split(r"[,\s]+", line) for line in lines]
        series = [np.array([row[1:]], dtype=float) for row in rows]
        found = Recordings(series, Schema("ucr", label="first"), [row[0] for row in rows])
    return to_dataset(found, str(path), like)

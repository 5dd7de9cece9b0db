"""Where the label is in a table that has a series a row, and no names to go by."""

import numpy as np

from metricdtw._errors import InputError
from metricdtw._io.dataset import Floats, Schema
from metricdtw._io.labels import match_labels, parse_labels
from metricdtw._io.numbers import is_word
from metricdtw._io.table import Table

# With fewer rows, it is no surprise if no label is repeated.
_MANY_ROWS = 10


def find_label(table: Table, names: list[str], like: Schema | None) -> str | None:
    """Return the column that holds the labels: the first, as in UCR files, if it can."""
    if len(names) < 2:
        return None
    worded = [name for name in (names[0], names[-1]) if _holds_words(table, name)]
    if len(worded) == 2 and not table.is_numeric(names[-1]):
        raise InputError(
            f"{table.source} has text in its first and last columns. Say which is the label with "
            "--label first or --label last, and which names the series with --id."
        )
    if worded and (worded[0] == names[0] or not table.is_numeric(worded[0])):
        return worded[0]
    values = table.numbers(names)
    if like and like.classes:
        return _as_in_training(table, names, values, like)
    if stands_out(values[-1], values[1:-1]):
        raise _unclear(table, "last")
    first, n_distinct = values[0], len(np.unique(values[0]))
    repeats = 2 * n_distinct <= len(first)
    if not _is_whole(first) and not (repeats and n_distinct > 1):
        return None
    if _is_whole(first) and (repeats or len(first) < _MANY_ROWS or not _is_whole(values[1:])):
        return names[0]
    raise _unclear(table, "first")


def stands_out(column: Floats, others: Floats) -> bool:
    """Whether a column holds several whole numbers, as labels do, among fractions."""
    complete = not np.isnan(column).any()
    return complete and _is_whole(column) and len(np.unique(column)) > 1 and not _is_whole(others)


def _is_whole(values: Floats) -> bool:
    return not (values != np.floor(values))[~np.isnan(values)].any()


def _holds_words(table: Table, name: str) -> bool:
    return any(map(is_word, table.codes(name)[1]))


def _as_in_training(table: Table, names: list[str], values: Floats, like: Schema) -> str | None:
    """Tell labels from values by the training file's classes and length."""
    ends = ["first", "last"]
    if like.label == "last":
        ends, names, values = ends[::-1], names[::-1], values[::-1]
    verdict = _is_label(values, like)
    if verdict is None:
        raise _unclear(table, ends[0])
    if not verdict and _share_of_classes(values[-1], like) == 1 and _is_label(values[::-1], like):
        raise _unclear(table, ends[1])
    return names[0] if verdict else None


def _is_label(values: Floats, like: Schema) -> bool | None:
    """Whether `values[0]` holds labels, or None if that is not certain."""
    column, share = values[0], _share_of_classes(values[0], like)
    if not _is_whole(column) and share <= 0.5:
        return False
    unlike_the_rest = _is_whole(column) and not _is_whole(values[1:])
    if len(values) - 1 == like.length:
        return True if share > 0 or unlike_the_rest else None
    # A column of zeros may as well be where every series starts.
    like_labels = share > 0.5 and column.any()
    if len(values) == like.length:
        return None if like_labels and unlike_the_rest else False
    if like_labels and (unlike_the_rest or _share_of_classes(values[1], like) < share):
        return True
    return None if share > 0 or unlike_the_rest else False


def _share_of_classes(column: Floats, like: Schema) -> float:
    known = parse_labels(like.classes)
    return float(np.isin(match_labels(column, known).astype(str), known.astype(str)).mean())


def _unclear(table: Table, end: str) -> InputError:
    return InputError(
        f"{table.source}: the {end} column may hold labels or values. "
        "Give --label first, --label last or --no-label."
    )

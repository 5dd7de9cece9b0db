"""Text with cells divided by commas, tabs, semicolons, bars or spaces."""

import csv
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.csv

from metricdtw._reading.formats.grid import TOP_ROWS, Row, find_start, to_columns, to_table, trimmed
from metricdtw._reading.limits import MAX_COLUMNS, check_cell_count, check_limit, check_padding
from metricdtw._reading.options import ReadOptions
from metricdtw._reading.spelling import option
from metricdtw._reading.tables.numbers import MISSING, is_number
from metricdtw._reading.tables.table import CellTable
from metricdtw._reading.tables.tidying import tidied
from metricdtw._support.errors import InputError
from metricdtw._support.types import IntArray

# The columns, and the line that each row starts on.
Cells = tuple[list[pa.ChunkedArray], IntArray]

_LINE = re.compile(r".*\n|.+")


def parse_delimited(
    text: str, source: str, options: ReadOptions, separator: str | None = None
) -> CellTable:
    """Return the table that `text` holds, whose `separator` is found if it is not given."""
    separator = separator or _find_separator(text, source, options)
    if separator != ";":
        text = _without_terminators(text)
    if separator == " ":
        text = "\n".join(" ".join(line.split()) for line in text.split("\n"))
    top = list(islice(_rows(text, separator, source, first_line=1), TOP_ROWS))
    start, has_header = find_start([row for _, row in top], source, options) if top else (0, False)
    if start + has_header >= len(top):
        raise InputError(f"{source} holds no series.")
    first_line = top[start + has_header][0]
    body = text.split("\n", first_line - 1)[-1]
    columns, lines = (
        _split_regular(body, separator, source, first_line)
        or _split_ragged(body, separator, source, first_line)
        or _split_any(body, separator, source, first_line)
    )
    # Semicolons are the sign of a locale in which 1.234 may be a thousand and more.
    decimal = options.decimal or ("?" if separator == ";" else None)
    header = top[start][1] if has_header else None
    table = to_table(columns, lines, header, source, "line", decimal)
    line_above = top[start + has_header - 1][0] if start + has_header else 0
    empty_rows = _empty_rows(text, separator, table, line_above)
    return tidied(replace(table, empty_rows=empty_rows), options)


def separator_of_words(text: str) -> str:
    """Return the separator of a table that may hold no numbers, such as one of labels."""
    top = _top_lines(text)
    lines = top[len(top) // 2 :]
    for separator in "\t;,|":
        if all(separator in line for line in lines):
            return separator
    # Spaces divide '1 walk', but not 'class 1' or 'sit down'.
    is_numbered = all(re.fullmatch(r"\S*\d\S*\s+\S+", line) for line in lines)
    return " " if is_numbered and len({line.split()[0] for line in lines}) == len(lines) else "\t"


def _empty_rows(text: str, separator: str, table: CellTable, line_above: int) -> IntArray:
    """The lines such as ',,' or '""', which have a row's cells, as a blank line does not."""
    n_lines = text.count("\n") + (not text.endswith("\n"))
    skipped = np.setdiff1d(np.arange(line_above + 1, n_lines + 1), table.rows, assume_unique=True)
    lines = text.split("\n") if len(skipped) else []

    def is_empty_row(line: str) -> bool:
        has_cells = bool(line.strip(" ")) and line.count(separator) + 1 >= len(table.names)
        return has_cells and not line.strip(f' "{separator}')

    return skipped[[is_empty_row(lines[number - 1]) for number in skipped.tolist()]]


def _without_terminators(text: str) -> str:
    """Some loggers end each row with a semicolon, which would spoil its last number."""
    top = _top_lines(text)
    n_ended = sum(bool(re.search(r"\d\s?;$", line)) for line in top)
    return re.sub(r";[ \t]*$", "", text, flags=re.MULTILINE) if 2 * n_ended >= len(top) else text


def _top_lines(text: str) -> list[str]:
    filled = (line[0][:2000].strip() for line in re.finditer(r"\S.*", text))
    return list(islice(filled, TOP_ROWS))


def _find_separator(text: str, source: str, options: ReadOptions) -> str:
    """Return the separator that sets the most numbers free."""
    top = _top_lines(text)
    lines = top[len(top) // 2 :]
    if _may_be_one_column(top) and options.decimal != ".":
        if options.decimal is None:
            example = [line for line in top if "," in line][-1]
            raise InputError(
                f"{source}: {example!r} may be one number or two. "
                f"Name the decimal mark: {option('decimal', ',')} or {option('decimal', '.')}"
            )
        return "\t"

    def merit(separator: str) -> tuple[int, bool]:
        cells = (cell.strip(' "') for line in lines for cell in line.split(separator))
        is_everywhere = separator != " " and all(separator in line for line in lines)
        return sum(map(is_number, cells)), is_everywhere

    # Beside another separator, spaces are only padding.
    has_other = all(re.search(r"[\t;|]|, ", line) for line in lines)
    return max("\t;|," if has_other else "\t;|, ", key=merit)


def _may_be_one_column(lines: list[str]) -> bool:
    lines = [line for line in lines if line.strip('"').lower() not in MISSING]
    spelled = [re.fullmatch(r"[-+]?\d+(,\d+)?([eE][-+]?\d+)?", line) for line in lines]
    headed = any("," in line for line, match in zip(lines, spelled, strict=True) if not match)
    return not headed and all(spelled[1:]) and any(match and match[1] for match in spelled)


def _rows(text: str, separator: str, source: str, first_line: int) -> Iterator[tuple[int, Row]]:
    """Yield the rows that are neither empty nor a comment, each with the line it starts on."""
    lines = _lines(text, separator, source)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    line = first_line
    try:
        for cells in reader:
            row = trimmed(cells)
            if row and not (row[0].startswith("#") and _is_comment(row, separator)):
                yield line, row
            line = first_line + reader.line_num
    except csv.Error as error:
        raise InputError(
            f"{source}, line {line} cannot be split into cells ({error}). Check its quotes."
        ) from None


def _lines(text: str, separator: str, source: str) -> Iterator[str]:
    for line in _LINE.finditer(text):
        check_limit(source, line[0].count(separator) + 1, MAX_COLUMNS, "columns")
        yield line[0]


def _is_comment(row: Row, separator: str) -> bool:
    """Spare a label such as '#' or '#1', and the header that NumPy writes after '# '."""
    if len(row) == 1:
        return row[0].upper() != "#N/A"
    has_numbers = any(map(is_number, row))
    if row[0] == "#":
        return separator == " " or (separator == "\t" and not has_numbers)
    return row[0].startswith("# ") and has_numbers


def _split_any(body: str, separator: str, source: str, first_line: int) -> Cells:
    lines, rows = zip(*_rows(body, separator, source, first_line), strict=True)
    return to_columns(rows, source), np.array(lines)


def _split_ragged(body: str, separator: str, source: str, first_line: int) -> Cells | None:
    """Pad the lines to one width, if no quotes can hide a separator."""
    if '"' in body:
        return None
    widths = [line.count(separator) for line in _lines(body, separator, source)]
    widest = max(widths)
    check_padding(source, len(widths) * (widest + 1), sum(widths) + len(widths))
    lines = zip(body.split("\n"), widths, strict=False)
    padded = "\n".join(line + separator * (widest - width) for line, width in lines)
    return _split_regular(padded, separator, source, first_line)


def _split_regular(body: str, separator: str, source: str, first_line: int) -> Cells | None:
    """Split many times faster, or return None unless each line is a row of the same width."""
    has_odd_quotes = '"' in body and (body.count('"') % 2 or f'{separator} "' in body)
    has_comments = "#" in body and "\n#" in body  # One character is much quicker to look for.
    if has_odd_quotes or has_comments:
        return None
    n_lines = body.count("\n") + (not body.endswith("\n"))
    first_row = body[: body.find("\n") + 1] or body
    width = len(next(csv.reader([first_row], delimiter=separator)))
    check_cell_count(source, n_lines * width)
    names = [str(position) for position in range(width)]
    data = body.encode()
    try:
        cells = pyarrow.csv.read_csv(
            pa.BufferReader(data),
            pyarrow.csv.ReadOptions(column_names=names, block_size=min(len(data) + 1, 2**30)),
            pyarrow.csv.ParseOptions(delimiter=separator, ignore_empty_lines=False),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()),
                null_values=[""],
                strings_can_be_null=True,
                check_utf8=False,
            ),
        )
    except pa.ArrowInvalid:
        return None
    return (cells.columns, first_line + np.arange(n_lines)) if len(cells) == n_lines else None

"""An open file of one recording, and the choice of its channels."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from metricdtw._reading.options import ReadOptions
from metricdtw._reading.tables.columns import match_channels, split_lists
from metricdtw._support.errors import InputError
from metricdtw._support.types import FloatArray


@dataclass(frozen=True)
class Annotation:
    """A note on a recording, in seconds from its beginning. An instant has no duration."""

    start: float
    duration: float
    label: str


@dataclass(frozen=True)
class Recording:
    """`read(start, stop)` gives those samples as (channels, time), and must be called in order.

    `width` counts the values that reading one time step takes, with any that are then left out.
    """

    length: int
    width: int
    read: Callable[[int, int], FloatArray]
    channels: tuple[str, ...] = ()
    sample_rate: float | None = None
    read_annotations: Callable[[], tuple[Annotation, ...]] = tuple


def named_channels(
    stored: Sequence[str | None], path: Path, options: ReadOptions
) -> dict[str, int]:
    """Return the position of each channel to read, by name. A name used again gets a number."""
    positions, uses = {}, Counter[str]()
    for position, given in enumerate(stored):
        name = given or str(position + 1)
        uses[name] += 1
        positions[name if uses[name] == 1 else f"{name} ({uses[name]})"] = position
    ignored = split_lists(options.ignore, positions)
    names = [name for name in positions if name not in ignored]
    if not names:
        raise InputError(f"{path} holds no signals.")
    return {name: positions[name] for name in match_channels(names, str(path), options)}


def numbered_channels(n_stored: int, path: Path, options: ReadOptions) -> list[int] | slice:
    """Return the positions of the channels to read, which have only their numbers from 1."""
    if not options.channels:
        return slice(None)
    numbers = [str(position + 1) for position in range(n_stored)]
    if options.like and not set(split_lists(options.channels, numbers)) & set(numbers):
        return slice(None)  # Those names were for the training file.
    asked = match_channels(numbers, str(path), ReadOptions(channels=options.channels))
    return [numbers.index(number) for number in asked]

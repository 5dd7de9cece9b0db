"""Checks on settings, made once at the door."""

import math
from collections.abc import Collection, Mapping
from numbers import Integral, Real

from metricdtw._support.errors import InputError


def whole_number(name: str, value: object, least: int, most: float = math.inf) -> int:
    if (
        isinstance(value, bool)
        or not isinstance(value, Integral)
        or not least <= int(value) <= most
    ):
        span = f"of at least {least}" if most == math.inf else f"from {least} to {most:,}"
        raise InputError(f"{name} must be a whole number {span}, not {value!r}.")
    return int(value)


def number(name: str, value: object, least: float, most: float = math.inf) -> float:
    if not _is_finite(value) or not least <= float(value) <= most:  # type: ignore[arg-type]
        span = f"of at least {least}" if most == math.inf else f"from {least} to {most}"
        raise InputError(f"{name} must be a finite number {span}, not {value!r}.")
    return float(value)  # type: ignore[arg-type]


def positive(name: str, value: object) -> float:
    if not _is_finite(value) or float(value) <= 0:  # type: ignore[arg-type]
        raise InputError(f"{name} must be a finite number above 0, not {value!r}.")
    return float(value)  # type: ignore[arg-type]


def one_of(name: str, value: object, choices: Collection[str]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"{name} must be one of {', '.join(choices)}, not {value!r}.")
    return value


def flag(name: str, value: object) -> bool:
    if value not in (True, False):
        raise InputError(f"{name} must be True or False, not {value!r}.")
    return bool(value)


def is_word(value: object, word: str) -> bool:
    """Whether a setting is this word. An array would be compared entry by entry."""
    return isinstance(value, str) and value == word


def class_factors(name: str, factors: object, labels: list[object]) -> list[float]:
    """A factor for each label, from a mapping that may leave some out."""
    if not isinstance(factors, Mapping | None):
        raise InputError(f"{name} must map labels to factors, not be {factors!r}.")
    given = factors or {}
    if unknown := [label for label in given if label not in labels]:
        raise InputError(f"{name} names {unknown[0]!r}, but the classes are {labels}.")
    return [positive(f"The factor of {label!r}", given.get(label, 1)) for label in labels]


def _is_finite(value: object) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)

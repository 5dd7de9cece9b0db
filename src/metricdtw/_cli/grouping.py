"""Options that several commands share, declared once as the fields of a dataclass."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import is_dataclass
from typing import Any


def with_option_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Replace each dataclass parameter of a command by its fields, and pass it their instance."""
    own = inspect.signature(command, eval_str=True).parameters
    groups = {
        name: inspect.signature(own[name].annotation).parameters
        for name in own
        if is_dataclass(own[name].annotation)
    }

    @functools.wraps(command)
    def run(**arguments: Any) -> None:
        for name, fields in groups.items():
            arguments[name] = own[name].annotation(**{key: arguments.pop(key) for key in fields})
        command(**arguments)

    plain = [parameter for name, parameter in own.items() if name not in groups]
    parameters = [
        parameter.replace(kind=inspect.Parameter.KEYWORD_ONLY)
        for parameter in (*plain, *(field for group in groups.values() for field in group.values()))
    ]
    # Typer learns a command's options from these two.
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run

"""What the caller has said about a file."""

from dataclasses import dataclass
from typing import Literal

from metricdtw._errors import InputError
from metricdtw._io.dataset import Schema


@dataclass(frozen=True)
class Options:
    """The keywords of `read_dataset`, which documents them."""

    layout: str | None = None
    label: str | Literal[False] | None = None
    id: tuple[str, ...] = ()
    time: str | None = None
    channels: tuple[str, ...] = ()
    group: str | None = None
    ignore: tuple[str, ...] = ()
    header: bool | None = None
    sheet: str | None = None
    encoding: str = "utf-8"
    decimal: str | None = None
    date_format: str | None = None
    like: Schema | None = None

    def __post_init__(self) -> None:
        if self.layout not in (None, "wide", "long"):
            raise InputError(f"The layout must be 'wide' or 'long', not {self.layout!r}.")
        if self.decimal not in (None, ".", ","):
            raise InputError(f"The decimal mark must be '.' or ',', not {self.decimal!r}.")

    def refuse(self, source: str, *names: str) -> None:
        """Stop if one of the named options is set, since `source` would not obey it."""
        for name in names:
            if getattr(self, name):
                flag = "--channel" if name == "channels" else f"--{name}"
                raise InputError(f"{flag} does not apply to {source}. Leave the option out.")

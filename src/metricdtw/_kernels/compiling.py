"""How kernels are compiled and cached."""

import hashlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import numba
from numba.core import event

Function = TypeVar("Function", bound=Callable[..., Any])

_SOURCES = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
_FINGERPRINT = hashlib.sha256(_SOURCES).hexdigest()[:8]

# Nothing is allocated, so reference counting (_nrt) would only slow the loops down.
_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: Function) -> Function:
    """Compile a function that Python calls: cached on disk, and releasing the GIL."""
    # Numba's cache sees edits to the function's own file only, but is keyed on its name.
    function.__qualname__ += f"_{_FINGERPRINT}"
    return numba.njit(function, cache=True, nogil=True, **_OPTIONS)


def routine(function: Function) -> Function:
    """Compile a function that only kernels call."""
    return numba.njit(function, no_cpython_wrapper=True, **_OPTIONS)


def reordered(function: Function) -> Function:
    """Compile a routine whose sums may be taken in any order, so that they vectorise."""
    flags = {"reassoc", "contract", "nnan", "nsz"}
    return numba.njit(function, no_cpython_wrapper=True, fastmath=flags, **_OPTIONS)


def inlined(function: Function) -> Function:
    """Compile a routine into its callers, so that its vectors stay in registers."""
    return numba.njit(function, no_cpython_wrapper=True, forceinline=True, **_OPTIONS)


@contextmanager
def on_first_compilation(announce: Callable[[], None]) -> Iterator[None]:
    """Call `announce` once if a kernel is missing from the cache."""

    class Announcer(event.Listener):
        announced = False

        def on_start(self, _: event.Event) -> None:
            if not self.announced:
                self.announced = True
                announce()

        def on_end(self, _: event.Event) -> None:
            pass

    with event.install_listener("numba:compile", Announcer()):
        yield

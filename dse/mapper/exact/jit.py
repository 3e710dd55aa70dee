"""How the search is compiled: the package's only contact with Numba."""

import hashlib
import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

from numba import njit
from numba.core import event

Function = TypeVar("Function", bound=Callable[..., Any])

# Compiled code allocates nothing, so it can do without reference counts, which would cost more than the arithmetic.
_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
_SOURCES = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
_DIGEST = hashlib.sha256(_SOURCES).hexdigest()[:12]
_UNCACHED: list[object] = []


def inlined(function: Function) -> Function:
    """Compile a function that only compiled code calls."""
    return cast(Function, njit(forceinline=True, no_cpython_wrapper=True, **_OPTIONS)(function))


def interpreted(function: Function) -> Function:
    """The plain Python behind an `inlined` function."""
    return cast(Function, getattr(function, "py_func", function))


def compiled(function: Function) -> Function:
    """Compile a function that Python calls, and cache it on disk where there is a place to write."""
    # Numba watches only the function's own file. It names the cache after the function, so this covers the callees.
    function.__qualname__ += f"_{_DIGEST}"
    try:
        return cast(Function, njit(cache=True, **_OPTIONS)(function))
    except RuntimeError:  # neither the package's folder nor the user's cache folder is writable
        _UNCACHED.append(function)
        return cast(Function, njit(**_OPTIONS)(function))


@cache
def _announce() -> None:
    later = "to keep it, set NUMBA_CACHE_DIR to a folder that you can write to" if _UNCACHED else "later runs reuse it"
    logging.getLogger("dse").warning("Compiling the mapping search. This takes up to half a minute; %s.", later)


class _Announcer(event.Listener):  # type: ignore[misc]
    def on_start(self, _: object) -> None:
        _announce()

    def on_end(self, _: object) -> None:
        pass


@contextmanager
def announcing_compilation() -> Iterator[None]:
    """Explain the wait, once, if anything inside has to be compiled rather than loaded."""
    with event.install_listener("numba:compile", _Announcer()):
        yield

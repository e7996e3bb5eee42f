"""Decorators that compile kernels and cache them on disk.

`kernel` can be called from Python. `inner` and `lean` can be called only from other kernels,
which spares their wrappers' compile time. `lean` may not allocate or return arrays, and in
exchange counts no references.
"""

import re
import sys
from collections.abc import Callable
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import Any, TypeVar

import numba
from numba.core import event

Function = TypeVar("Function", bound=Callable[..., Any])

# Sums may be reordered, so that they vectorise. NaN and infinity keep their meaning.
OPTIONS = {"nogil": True, "error_model": "numpy", "fastmath": {"reassoc", "contract", "nsz"}}
_UNWRAPPED = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}


@cache
def _digest(module: str) -> str:
    """Hash a kernel file together with every kernel file that it imports."""
    source = Path(__file__).with_name(f"{module}.py").read_text(encoding="utf-8")
    imported = re.findall(r"^from \.(\w+) import", source, flags=re.MULTILINE)
    return sha256((source + "".join(map(_digest, imported))).encode()).hexdigest()[:12]


def _compile(function: Function, **options: Any) -> Function:
    # numba checks only a function's own file, and would serve stale code after an edit to a
    # callee's. It names cache files after the function, so the digest goes in the name.
    function.__qualname__ += "_" + _digest(function.__module__.rpartition(".")[2])
    try:
        return numba.njit(cache=True, **OPTIONS, **options)(function)
    except RuntimeError:  # neither the package's folder nor the user's cache can be written
        return numba.njit(**OPTIONS, **options)(function)


def kernel(function: Function) -> Function:
    """Compile a function that Python calls."""
    return _compile(function, _nrt=True, no_cfunc_wrapper=True)


def inner(function: Function) -> Function:
    """Compile a function that only kernels call."""
    return _compile(function, _nrt=True, **_UNWRAPPED)


def lean(function: Function) -> Function:
    """Compile a function that only kernels call and that allocates nothing."""
    return _compile(function, _nrt=False, **_UNWRAPPED)


def inlined(function: Function) -> Function:
    """Compile a function as part of its caller.

    numba optimises a callee again for every level above it, so thin levels are worth saving.
    """
    return _compile(function, _nrt=True, inline="always", **_UNWRAPPED)


class _Notice(event.Listener):
    """Say once why a call is slow."""

    said = False

    def on_start(self, started: event.Event) -> None:
        if not self.said and started.data["dispatcher"].py_func.__module__.startswith(__package__):
            self.said = True
            print("propersem: compiling for this machine; later runs skip this.", file=sys.stderr)

    def on_end(self, ended: event.Event) -> None:
        pass


event.register("numba:compile", _Notice())

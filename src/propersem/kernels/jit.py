"""Decorators that compile kernels and cache them on disk.

`kernel` can be called from Python, and from other kernels. `inner` and `lean` can be called only
from kernels, and are optimised and cached as part of them. `lean` may not allocate or return
arrays, and in exchange counts no references.
"""

import re
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import Any, TypeVar

import numba
from numba.core import event
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.types.misc import unliteral

Function = TypeVar("Function", bound=Callable[..., Any])

# Sums may be reordered, so that they vectorise. NaN and infinity keep their meaning.
OPTIONS = {"nogil": True, "error_model": "numpy", "fastmath": {"reassoc", "contract", "nsz"}}


@cache
def _digest(module: str) -> str:
    """Hash a kernel file together with every kernel file that it imports."""
    source = Path(__file__).with_name(f"{module}.py").read_text(encoding="utf-8")
    imported = re.findall(r"^from \.(\w+) import", source, flags=re.MULTILINE)
    return sha256((source + "".join(map(_digest, imported))).encode()).hexdigest()[:12]


class _Unoptimised(JITCodeLibrary):
    """Code that waits to be linked and optimised as part of the kernel that calls it.

    numba would link and optimise a function, and make its machine code, again at every level
    above it, which triples the first compile. These hooks are not public, so pyproject.toml
    admits only versions of numba that the tests have passed on.
    """

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def finalize(self) -> None:
        self._finalized = True
        super()._get_module_for_linking()  # sets a copy aside
        for function in self.get_defined_functions():
            function.linkage = "available_externally"  # for which LLVM makes no machine code
        self._codegen._add_module(self._final_module)  # numba sets one of its globals

    def _get_module_for_linking(self) -> Any:
        whole, waiting, seen = self._shared_module.clone(), list(self._linking_libraries), set()
        while waiting:
            callee = waiting.pop()
            if callee not in seen:
                seen.add(callee)
                whole.link_in(JITCodeLibrary._get_module_for_linking(callee), preserve=True)
                waiting += callee._linking_libraries if isinstance(callee, _Unoptimised) else []
        return whole


class _Deferring(Compiler):
    """numba's usual pipeline, writing into an `_Unoptimised`."""

    def compile_extra(self, function: Any) -> Any:
        self.state.library = _Unoptimised(self.state.targetctx.codegen(), function.__qualname__)
        return super().compile_extra(function)


DEFERRED = {"no_cpython_wrapper": True, "pipeline_class": _Deferring}


def _compile(function: Function, **options: Any) -> Function:
    # numba checks only a function's own file, and would serve stale code after an edit to a
    # callee's. It names cache files after the function, so the digest goes in the name.
    function.__qualname__ += "_" + _digest(function.__module__.rpartition(".")[2])
    dispatcher = numba.njit(**OPTIONS, no_cfunc_wrapper=True, **options)(function)
    # Each literal argument, such as order=2, would otherwise compile a copy of its own.
    template = dispatcher.get_call_template
    dispatcher.get_call_template = lambda args, kws: template(tuple(map(unliteral, args)), kws)
    return dispatcher


def kernel(function: Function) -> Function:
    """Compile a function that Python calls, and keep it on disk."""
    dispatcher: Any = _compile(function, _nrt=True)
    with suppress(RuntimeError):  # neither the package's folder nor the user's cache can be written
        dispatcher.enable_caching()
    return dispatcher


def inner(function: Function) -> Function:
    """Compile a function that only kernels call."""
    return _compile(function, _nrt=True, **DEFERRED)


def lean(function: Function) -> Function:
    """Compile a function that only kernels call and that allocates nothing."""
    return _compile(function, _nrt=False, **DEFERRED)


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

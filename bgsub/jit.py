"""How kernels are compiled: one set of numba options, and a cache on disk."""

import contextlib
import gc
import logging
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core import caching, event
from numba.core.runtime import rtsys
from numba.extending import register_jitable

from bgsub import hooks

Function = TypeVar("Function", bound=Callable[..., Any])

logger = logging.getLogger("bgsub")

# Reordered sums let reductions vectorise. NaN and infinity keep their meaning.
_OPTIONS: dict[str, Any] = {
    "error_model": "numpy",
    "fastmath": {"reassoc", "contract", "nsz", "arcp"},
    "no_cfunc_wrapper": True,
}


class _Cache(caching.FunctionCache):
    """numba readies its whole compiler before it reads its cache: a third of the time to the first mask."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        rtsys.initialize(context)
        with contextlib.suppress(OSError):
            return self._load_overload(signature, context)


def kernel(function: Function) -> Function:
    """Compile on first call and cache on disk. The kernel releases the GIL."""
    compiled = numba.njit(function, nogil=True, **_OPTIONS)
    # numba raises where no folder can be written; the kernel then compiles in every process.
    with contextlib.suppress(RuntimeError):
        compiled._cache = _Cache(function)
    return cast(Function, compiled)


def inline(function: Function) -> Function:
    """Compile a small function that only kernels call, into each caller.

    It may not make or return an array, since it counts no references: that costs an atomic step a call.
    """
    return cast(Function, register_jitable(forceinline=True, _nrt=False, **_OPTIONS)(function))


class _CompileNotice(event.Listener):
    """Explains the wait, once, when one of our kernels is not in the cache, and shortens it."""

    told = False
    paused_for = None

    def on_start(self, started: event.Event) -> None:
        dispatcher = started.data["dispatcher"]
        module = str(dispatcher.py_func.__module__)
        if not module.startswith("bgsub."):
            return
        if not self.told:
            self.told = True
            logger.info("compiling for this machine; later runs start at once")
            for hook in hooks.on_first_compile:
                hook(module)
        if gc.isenabled():  # it would sweep the compiler's many objects over and over
            self.paused_for = dispatcher
            gc.disable()

    def on_end(self, ended: event.Event) -> None:
        if ended.data["dispatcher"] is self.paused_for:
            self.paused_for = None
            gc.enable()


event.register("numba:compile", _CompileNotice())

"""Python functions that C can call, and from which no exception gets lost."""

from __future__ import annotations

import ctypes
import traceback
from typing import Any, Callable, Generator

from mpi4py import MPI

_Callback = ctypes.CFUNCTYPE(None, ctypes.c_void_p)
# The library has no way to forget a callback.
_kept_alive: list[object] = []


def make_callback(work: Callable[[], None], on_exception: Callable[[BaseException], None]) -> Any:
    """Returns a `void (*)(void*)`, whose argument must be null.

    ctypes prints and drops an exception that leaves a callback. A signal that arrives while C runs is handled
    at the first instruction of Python, so its KeyboardInterrupt would come before a function's `try`. A
    generator is resumed within its `try`.
    """
    calls = _serve_calls(work, on_exception)
    next(calls)
    callback = _Callback(calls.send)
    _kept_alive.append(callback)
    return callback


def _serve_calls(
    work: Callable[[], None], on_exception: Callable[[BaseException], None]
) -> Generator[None, None, None]:
    try:
        while True:
            try:
                yield
            except GeneratorExit:
                return
            except BaseException as error:
                on_exception(error)
            try:
                work()
            except BaseException as error:
                on_exception(error)
    except BaseException:
        # A second signal, for instance. If the callback returned, the library would take its work for done.
        try:
            traceback.print_exc()
        finally:
            MPI.COMM_WORLD.Abort(1)

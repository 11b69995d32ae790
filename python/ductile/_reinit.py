"""Reinit, with a rollback that is an exception."""

from __future__ import annotations

import contextlib
import ctypes
import enum
import sys
import traceback
from typing import Any, Callable, Generic, Iterator, NamedTuple, TypeVar

from mpi4py import MPI

from ductile import _library, _propagation
from ductile._callbacks import make_callback
from ductile._library import call
from ductile._mpi4py_state import drop_duplicate_of, duplicate_keyvals, invalidate_requests

Result = TypeVar("Result")


class Rollback(BaseException):
    """What MPI calls raise in `resilient` after a failure. It is no Exception, so handlers for errors let it pass.

    Raise it yourself to declare a fault: all ranks roll back, and none is replaced.
    """


class Role(enum.Enum):
    """How a process has come into the current epoch."""

    NEW = 1
    SURVIVOR = 2
    REPLACEMENT = 3


class ReinitState(NamedTuple):
    role: Role
    # The epoch starts at 0, and rises with each rollback.
    epoch: int


def resilient(function: Callable[[MPI.Intracomm], Result]) -> Result:
    """Calls `function(MPI.COMM_WORLD)` until all ranks have come through it without a failure.

    All ranks call this, once, and must not communicate before. It returns what the last call has returned. If
    the function raises another exception than Rollback at any rank, this raises it at all ranks.
    """
    return _Region(function).run()


def test_failure() -> None:
    """Raises Rollback if a failure is known. For a rank that computes for long without calling MPI."""
    if _has_failure():
        raise Rollback


def reinit_state() -> ReinitState:
    role, epoch = ctypes.c_int(), ctypes.c_int()
    call("MPIX_Reinit_state", ctypes.byref(role), ctypes.byref(epoch))
    return ReinitState(Role(role.value), epoch.value)


def _has_failure() -> bool:
    return bool(_library.function("MPIX_Test_failure")() != MPI.SUCCESS)


@contextlib.contextmanager
def _failures_as_rollbacks() -> Iterator[None]:
    """Has every MPI.Exception turn into Rollback as it is made, once a failure is known.

    If making an exception raises another, Python propagates that one. So Rollback comes from the very call that
    has failed. An asynchronous exception would come later, and could cut a `finally` short.
    """
    exception_class: Any = MPI.Exception
    usual_init = exception_class.__init__

    def init(self: MPI.Exception, *arguments: int, **keywords: int) -> None:
        test_failure()
        usual_init(self, *arguments, **keywords)

    exception_class.__init__ = init
    try:
        yield
    finally:
        exception_class.__init__ = usual_init


class _Region(Generic[Result]):
    """One call of MPIX_Reinit_throwing.

    No rank can leave a region alone. So a rank whose function has raised an exception keeps it, and declares a
    fault. All ranks then learn of the exception at the start of their next pass, return, and raise it.
    """

    _result: Result

    def __init__(self, function: Callable[[MPI.Intracomm], Result]) -> None:
        self._function = function
        self._has_stale_requests = False
        self._own_exception: BaseException | None = None
        self._shared_exception: BaseException | None = None

    def run(self) -> Result:
        # Caches mpi4py's keyvals now: a rollback needs them, but cannot probe for them.
        duplicate_keyvals()
        # An after_cleanup callback must not be Python's: a failure leaves it by longjmp.
        call("MPIX_Reinit_add_callbacks", make_callback(self._before_cleanup, self._on_exception), None, None)
        # Nothing can be thrown through the interpreter, so the thrower is a C function that has no effect. The
        # call that has failed then returns its error.
        thrower = _library.function("getpid")
        with _failures_as_rollbacks():
            call("MPIX_Reinit_throwing", make_callback(self._run_pass, self._on_exception), None, thrower)
        if self._shared_exception is not None:
            raise self._shared_exception
        return self._result

    def _run_pass(self) -> None:
        if self._has_stale_requests:
            invalidate_requests()
            self._has_stale_requests = False
        self._shared_exception = _propagation.share(self._own_exception, MPI.COMM_WORLD)
        if self._shared_exception is None:
            self._result = self._function(MPI.COMM_WORLD)

    def _before_cleanup(self) -> None:
        self._has_stale_requests = True
        # The rollback frees mpi4py's duplicates of these two, but would leave the attributes that name them.
        drop_duplicate_of(MPI.COMM_WORLD)
        drop_duplicate_of(MPI.COMM_SELF)

    def _on_exception(self, error: BaseException) -> None:
        has_failure = _has_failure()
        # Libraries such as h5py report the failure of their own MPI calls with exceptions of their own.
        if not isinstance(error, Rollback) and not (has_failure and isinstance(error, Exception)):
            self._own_exception = error
            _print_early(error)
        if not has_failure:
            _library.function("MPIX_Reinit_fault")()


def _print_early(error: BaseException) -> None:
    """The other ranks may take long to roll back, and the job may be killed or give up before they have."""
    if isinstance(error, SystemExit) and (error.code is None or isinstance(error.code, int)):
        return
    lines = traceback.format_exception(type(error), error, error.__traceback__)
    print(
        "".join(["ductile.resilient is ending at all ranks because of this:\n", *lines]),
        end="",
        file=sys.stderr,
    )

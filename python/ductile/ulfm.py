"""User-Level Failure Mitigation, for jobs under `mpiexec --on-failure continue`.

Most builds of mpi4py lack these calls. In some, Comm.Agree and Comm.Shrink exist but are only an allreduce and a
duplication, which fail once a rank is dead. The functions here work with every build.
"""

from __future__ import annotations

import ctypes
from typing import Any, overload

from mpi4py import MPI

from ductile import _constants
from ductile._library import c_int, call, handle, pointer
from ductile._mpi4py_state import duplicate_of

# Values of MPI.Exception.Get_error_class().
ERR_PROC_FAILED = _constants.MPIX_ERR_PROC_FAILED
ERR_PROC_FAILED_PENDING = _constants.MPIX_ERR_PROC_FAILED_PENDING
ERR_REVOKED = _constants.MPIX_ERR_REVOKED


class _Request(MPI.Request):
    """A request that keeps alive what its operation writes to."""

    output: object


def is_enabled() -> bool:
    """Whether the job goes on without a rank that dies."""
    value, found = ctypes.POINTER(ctypes.c_int)(), ctypes.c_int()
    world = handle(MPI.COMM_WORLD)
    call("MPI_Comm_get_attr", world, _constants.MPIX_FT, ctypes.byref(value), ctypes.byref(found))
    return bool(found and value[0])


def revoke(comm: MPI.Comm) -> None:
    """Not collective: makes every rank's pending and later communication on `comm` fail with ERR_REVOKED."""
    call("MPIX_Comm_revoke", handle(comm))
    # Ranks in a reduction of objects wait on mpi4py's private duplicate.
    if duplicate := duplicate_of(comm):
        call("MPIX_Comm_revoke", handle(duplicate))


def is_revoked(comm: MPI.Comm) -> bool:
    """Whether this rank has heard of a revocation."""
    flag = ctypes.c_int()
    call("MPIX_Comm_is_revoked", handle(comm), ctypes.byref(flag))
    return bool(flag)


def agree(comm: MPI.Comm, flag: int) -> int:
    """Collective: the bitwise AND of the survivors' flags.

    Raises ERR_PROC_FAILED at every survivor, unless all of them have acknowledged every failure.
    """
    value = c_int(flag)
    call("MPIX_Comm_agree", handle(comm), ctypes.byref(value))
    return value.value


def iagree(comm: MPI.Comm, flag: Any) -> MPI.Request:
    """Starts `agree`. `flag` is a writable buffer of one C int, which gets the result."""
    view = memoryview(flag)
    if view.format.lstrip("@=<") != "i" or view.nbytes != view.itemsize:
        raise ValueError(
            f"flag must hold one C int, and has {view.nbytes} bytes of the format {view.format!r}"
        )
    request = _Request()
    request.output = value = ctypes.c_int.from_buffer(flag)
    call("MPIX_Comm_iagree", handle(comm), ctypes.byref(value), pointer(request))
    return request


@overload
def shrink(comm: MPI.Intracomm) -> MPI.Intracomm:
    ...


@overload
def shrink(comm: MPI.Comm) -> MPI.Comm:
    ...


def shrink(comm: MPI.Comm) -> MPI.Comm:
    """Collective: a communicator of the survivors, in their old order. It has no topology."""
    survivors = _new_like(comm)
    call("MPIX_Comm_shrink", handle(comm), pointer(survivors))
    return survivors


def ishrink(comm: MPI.Comm) -> tuple[MPI.Comm, MPI.Request]:
    """Starts `shrink`. The communicator may be used once the request is complete."""
    request = _Request()
    request.output = survivors = _new_like(comm)
    call("MPIX_Comm_ishrink", handle(comm), pointer(survivors), pointer(request))
    return survivors, request


def get_failed(comm: MPI.Comm) -> MPI.Group:
    """The members that are known to have failed, in the order in which this rank heard of them."""
    failed = MPI.Group()
    call("MPIX_Comm_get_failed", handle(comm), pointer(failed))
    return failed


def ack_failed(comm: MPI.Comm, count: int | None = None) -> int:
    """Acknowledges the first `count` members of `get_failed`, by default all. Returns how many now are."""
    acknowledged = ctypes.c_int()
    wanted = c_int(2**31 - 1 if count is None else count)
    call("MPIX_Comm_ack_failed", handle(comm), wanted, ctypes.byref(acknowledged))
    return acknowledged.value


def _new_like(comm: MPI.Comm) -> MPI.Comm:
    return MPI.Intercomm() if comm.Is_inter() else MPI.Intracomm()

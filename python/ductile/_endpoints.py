"""Several ranks of one communicator in a process."""

from __future__ import annotations

from concurrent.futures import ThreadPoolExecutor

import mpi4py
from mpi4py import MPI

from ductile import ulfm
from ductile._library import Handle, c_int, call, handle

# The library refuses a greater count, at every rank, before it writes any handle.
_MAX_ENDPOINTS = 1024


def create_endpoints(
    parent: MPI.Intracomm, count: int, info: MPI.Info = MPI.INFO_NULL
) -> list[MPI.Intracomm]:
    """Collective: makes a communicator with `count` ranks in this process, and returns a handle for each."""
    _require_no_deadlock(parent)
    handles = (Handle * _MAX_ENDPOINTS)()
    call("MPIX_Comm_create_endpoints", handle(parent), c_int(count), handle(info), handles)
    endpoints = [MPI.Intracomm() for _ in range(count)]
    for endpoint, value in zip(endpoints, handles):
        handle(endpoint).value = value
    if endpoints and MPI.Query_thread() == MPI.THREAD_MULTIPLE:
        _make_first_duplicates(endpoints)
    return endpoints


def _make_first_duplicates(endpoints: list[MPI.Intracomm]) -> None:
    """mpi4py's first reduction of objects on a communicator duplicates it, and keeps the interpreter's lock.

    If that duplication waited for the process's other endpoints, their threads could never come. Ductile waits
    only in the first duplication of a communicator, and no more in those that derive from it.
    """
    with ThreadPoolExecutor(len(endpoints)) as threads:
        for duplicate in threads.map(MPI.Comm.Dup, endpoints):
            duplicate.Free()


def _require_no_deadlock(parent: MPI.Comm) -> None:
    """Refuses the cases in which mpi4py would wait with the interpreter's lock all the same."""
    if parent.Is_inter():
        raise TypeError("parent is an intercommunicator; merge it first")
    if mpi4py.rc.fast_reduce and ulfm.is_enabled():
        raise RuntimeError(
            "under --on-failure continue, mpi4py's reductions of objects would deadlock on endpoints; "
            "set mpi4py.rc.fast_reduce = False before you import mpi4py.MPI or ductile"
        )

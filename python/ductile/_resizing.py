"""The communicators of a job that changes its size."""

from __future__ import annotations

import ctypes
from typing import Iterator

from mpi4py import MPI

from ductile._library import Handle, c_string, call, handle, pointer


def job_communicators(tag: str = "python") -> Iterator[MPI.Intracomm]:
    """Yields a communicator of the job's current processes, anew for each turn of a loop.

    All processes run the loop, with the same tag. It ends by itself only for a process that is to leave the
    job, or that has come after the others have finished. Each communicator is freed when its turn ends.
    """
    # mpi4py 3 has no sessions.
    session = Handle()
    no_info, errhandler = handle(MPI.INFO_NULL), handle(MPI.ERRORS_RETURN)
    arguments = (b"ductile://job", c_string(tag), no_info, errhandler)
    call("MPI_Session_init", no_info, errhandler, ctypes.byref(session))
    try:
        while True:
            comm = MPI.Intracomm()
            call("MPIX_Comm_create_from_pset", session, *arguments, pointer(comm))
            if not comm:
                return
            try:
                yield comm
            finally:
                if comm:
                    comm.Free()
    finally:
        call("MPI_Session_finalize", ctypes.byref(session))


def job_changed(comm: MPI.Comm) -> bool:
    """Collective: whether it is time for the next turn of the loop over `job_communicators`."""
    flag = ctypes.c_int()
    call("MPIX_Comm_pset_changed", handle(comm), ctypes.byref(flag))
    return bool(flag)

"""The state of mpi4py that would go wrong in a rollback, because the library frees objects behind its back."""

from __future__ import annotations

import ctypes
import gc

from mpi4py import MPI

from ductile._library import call, function, handle

# Ductile numbers its keyvals in these bits, from 0 up.
_SERIAL_BITS = (1 << 26) - 1
# No request has this handle. The top bit keeps the Open MPI ABI from taking it for an address.
_NO_REQUEST = 0x8000DEAD


class CachedDuplicates:
    """The private duplicates of COMM_WORLD and COMM_SELF on which mpi4py reduces Python objects.

    mpi4py keeps each in an attribute. A rollback frees the duplicate and leaves the attribute. A replacement has
    neither, so the survivors must also make theirs anew.
    """

    def __init__(self) -> None:
        # The keyval is private, so it is found by what it does to a communicator that has no other attributes.
        probe = MPI.COMM_SELF.Split()
        probe.Set_errhandler(MPI.ERRORS_RETURN)
        probe.bcast(None)
        keyvals_of_locks = _keyvals_on(probe)
        # mpi4py 3.0 lacks this function, by which pkl5 gets the duplicate even if reductions do not use it.
        getattr(MPI, "_commctx_intra", lambda comm: comm.allreduce(0))(probe)
        self._keyvals = _keyvals_on(probe) - keyvals_of_locks
        probe.Free()

    def drop(self) -> None:
        """Frees the duplicates, which must still exist."""
        for comm in (MPI.COMM_WORLD, MPI.COMM_SELF):
            for keyval in self._keyvals:
                if _has_attribute(comm, keyval):
                    call("MPI_Comm_delete_attr", handle(comm), keyval)


def invalidate_requests() -> None:
    """Makes any use of an existing Request an error, after a rollback has freed them all.

    The library soon gives a freed request's handle to a new one. Other kinds of handle are not reused.
    """
    for item in gc.get_objects():
        # isinstance would run the code of proxies.
        if issubclass(type(item), MPI.Request) and item != MPI.REQUEST_NULL:
            handle(item).value = _NO_REQUEST


def _keyvals_on(comm: MPI.Comm) -> set[int]:
    newest = MPI.Comm.Create_keyval()
    MPI.Comm.Free_keyval(newest)
    return {keyval for keyval in range(newest & ~_SERIAL_BITS, newest) if _has_attribute(comm, keyval)}


def _has_attribute(comm: MPI.Comm, keyval: int) -> bool:
    """False also if the keyval has been freed, or serves another kind of object."""
    value, found = ctypes.c_void_p(), ctypes.c_int()
    function("MPI_Comm_get_attr")(handle(comm), keyval, ctypes.byref(value), ctypes.byref(found))
    return bool(found)

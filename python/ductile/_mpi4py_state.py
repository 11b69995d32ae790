"""What mpi4py keeps behind the program's back, and a rollback or a revocation must not miss.

mpi4py reduces Python objects on a private duplicate of the communicator. It makes that at the first use, and keeps
it in an attribute.
"""

from __future__ import annotations

import ctypes
import functools
import gc

from mpi4py import MPI

from ductile._library import Handle, call, function, handle

# Ductile numbers its keyvals in these bits, from 0 up.
_SERIAL_BITS = (1 << 26) - 1
# No request has this handle. The top bit keeps the Open MPI ABI from taking it for an address.
_NO_REQUEST = 0x8000DEAD


@functools.lru_cache(maxsize=None)
def duplicate_keyvals() -> frozenset[int]:
    """The keyvals under which mpi4py keeps its duplicates, found by their effect on a fresh communicator.

    There are none if mpi4py never makes such duplicates. The first call must not come during a rollback.
    """
    probe = MPI.COMM_SELF.Split()
    probe.Set_errhandler(MPI.ERRORS_RETURN)
    probe.bcast(None)
    keyvals_of_locks = _keyvals_on(probe)
    # mpi4py 3.0 lacks this function, by which pkl5 gets the duplicate even if reductions do not use it.
    getattr(MPI, "_commctx_intra", lambda comm: comm.allreduce(0))(probe)
    keyvals = _keyvals_on(probe) - keyvals_of_locks
    probe.Free()
    return keyvals


def duplicate_of(comm: MPI.Comm) -> MPI.Comm:
    """The private duplicate, or a null communicator if there is none."""
    duplicate = MPI.Comm()
    for keyval in duplicate_keyvals():
        # The attribute points to a structure that starts with the handle.
        if address := _attribute(comm, keyval):
            handle(duplicate).value = Handle.from_address(address).value
    return duplicate


def drop_duplicate_of(comm: MPI.Comm) -> None:
    """Frees the private duplicate, if there is one, so that mpi4py makes a new one."""
    for keyval in duplicate_keyvals():
        if _attribute(comm, keyval):
            call("MPI_Comm_delete_attr", handle(comm), keyval)


def invalidate_requests() -> None:
    """Makes any use of an existing Request an error, after a rollback has freed them all.

    The library soon gives a freed request's handle to a new one. Other kinds of handle are not reused.
    """
    for item in gc.get_objects():
        # isinstance would run the code of proxies.
        if issubclass(type(item), MPI.Request) and item != MPI.REQUEST_NULL:
            handle(item).value = _NO_REQUEST


def _keyvals_on(comm: MPI.Comm) -> frozenset[int]:
    newest = MPI.Comm.Create_keyval()
    MPI.Comm.Free_keyval(newest)
    return frozenset(keyval for keyval in range(newest & ~_SERIAL_BITS, newest) if _attribute(comm, keyval))


def _attribute(comm: MPI.Comm, keyval: int) -> int | None:
    """None also if the keyval has been freed, or serves another kind of object."""
    value, found = ctypes.c_void_p(), ctypes.c_int()
    function("MPI_Comm_get_attr")(handle(comm), keyval, ctypes.byref(value), ctypes.byref(found))
    return value.value if found else None

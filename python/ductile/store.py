"""Named, job-wide arrays that survive the death of any rank.

A buffer is any object with the buffer protocol, such as a NumPy array or a slice of one, an array.array or a
bytearray. Its elements are taken in C order, whatever its layout in memory, and offsets count such elements.
"""

from __future__ import annotations

import ctypes
import operator
import re
from typing import Any

from mpi4py import MPI

from ductile import _constants
from ductile._buffers import address_of, fill
from ductile._library import c_count, c_string, call, handle

# The error class of a get whose data was lost with its hosts.
ERR_LOST = _constants.MPIX_ERR_STORE_LOST


def put(name: str, buffer: Any, offset: int = 0) -> None:
    """Copies the buffer at once, as a part of the array that the next commit makes."""
    view = _view_of(buffer)
    start = _start_of(view, offset)
    source = view if view.c_contiguous else memoryview(view.tobytes())
    call("MPIX_Store_put", c_string(name), start, address_of(source), c_count(view.nbytes))


def commit(comm: MPI.Comm) -> None:
    """Collective and atomic: each name that was put is replaced whole, and the other names stay."""
    call("MPIX_Store_commit", handle(comm))


def get(name: str, buffer: Any, offset: int = 0) -> bool:
    """Fills the buffer from the last commit. If the name was never committed, leaves it and returns False."""
    view = _view_of(buffer)
    if view.readonly:
        raise TypeError(f"cannot get '{name}' into a read-only {type(buffer).__name__}")
    if _shares_elements(buffer):
        raise TypeError(
            f"cannot get '{name}' into some fields of an array; get it into a copy, and assign that"
        )
    start = _start_of(view, offset)
    target = view if view.c_contiguous else memoryview(bytearray(view.nbytes))
    found = ctypes.c_int()
    call(
        "MPIX_Store_get", c_string(name), start, address_of(target), c_count(view.nbytes), ctypes.byref(found)
    )
    if found and target is not view:
        fill(view, target)
    return bool(found)


def nbytes(name: str) -> int | None:
    """The size of the committed array in bytes, or None if the name was never committed."""
    size = ctypes.c_int64()
    call("MPIX_Store_size", c_string(name), ctypes.byref(size))
    return size.value if size.value >= 0 else None


def _view_of(buffer: Any) -> memoryview:
    view = memoryview(buffer)
    # A format has the names of fields between colons.
    if "O" in re.sub(":[^:]*:", "", view.format):
        raise TypeError("the buffer holds Python objects, whose addresses mean nothing later; pickle them")
    return view


def _shares_elements(buffer: Any) -> bool:
    """Whether it is NumPy's view of some fields, whose gaps are the other fields."""
    names = getattr(getattr(buffer, "dtype", None), "names", None)
    owner = getattr(getattr(getattr(buffer, "base", None), "dtype", None), "names", None)
    return bool(names and owner and set(names) < set(owner))


def _start_of(view: memoryview, offset: int) -> ctypes.c_int64:
    return c_count(operator.index(offset) * view.itemsize)

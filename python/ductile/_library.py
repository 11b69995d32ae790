"""Calls the C functions of the MPI library that mpi4py has loaded, in whichever ABI that has."""

from __future__ import annotations

import ctypes
import functools
import operator
from typing import TYPE_CHECKING, Any, Union

from mpi4py import MPI

if TYPE_CHECKING:
    MpiObject = Union[MPI.Comm, MPI.Errhandler, MPI.Group, MPI.Info, MPI.Request]

_version = MPI.Get_library_version().strip("\0").partition("\n")[0]
if not _version.startswith("Ductile"):
    raise ImportError(
        f"mpi4py has loaded another MPI than Ductile: {' '.join(_version.split())}. Start the program with "
        """Ductile's mpiexec, or run eval "$(ductile env)" before you start Python."""
    )

# The dynamic loader searches in this order for mpi4py's own calls, so a preloaded tool sees ours too.
_SCOPES = (ctypes.CDLL(None), ctypes.CDLL(MPI.__file__))

Handle: Any = ctypes.c_uint if MPI._sizeof(MPI.Comm) == ctypes.sizeof(ctypes.c_uint) else ctypes.c_size_t


@functools.lru_cache(maxsize=None)
def function(name: str) -> Any:
    """The C function, which returns an int and runs without the interpreter's lock."""
    return getattr(_SCOPES[0], name, None) or getattr(_SCOPES[1], name)


def call(name: str, *arguments: object) -> None:
    """Raises an error as mpi4py does."""
    code = function(name)(*arguments)
    if code != MPI.SUCCESS:
        raise MPI.Exception(code)


def handle(owner: MpiObject) -> Any:
    """The handle within an mpi4py object, in place."""
    return Handle.from_address(MPI._addressof(owner))


def pointer(owner: MpiObject) -> ctypes.c_void_p:
    """Where a function puts the handle that it makes for `owner`."""
    return ctypes.c_void_p(MPI._addressof(owner))


def c_string(text: str) -> bytes:
    if not isinstance(text, str):
        raise TypeError(f"expected a str, and got {text!r}")
    if "\0" in text:
        raise ValueError(f"{text!r} has a null character, which MPI would take for its end")
    return text.encode()


def c_int(number: int) -> ctypes.c_int:
    converted = ctypes.c_int(operator.index(number))
    if converted.value != number:
        raise OverflowError(f"{number} does not fit a C int")
    return converted


def c_count(number: int) -> ctypes.c_int64:
    converted = ctypes.c_int64(number)
    if converted.value != number:
        raise OverflowError(f"{number} does not fit an MPI_Count")
    return converted

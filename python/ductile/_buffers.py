"""What memoryview leaves to C: a buffer's address, and writing to one that has strides."""

from __future__ import annotations

import contextlib
import ctypes
from typing import Iterator

# ctypes.pythonapi is shared with the program, which may declare other types for its functions.
_PYTHON = ctypes.PyDLL(None)
_PYBUF_FULL_RO = 0x11C


class _PyBuffer(ctypes.Structure):
    """Py_buffer, which is part of Python's stable ABI."""

    _fields_ = [
        ("buf", ctypes.c_void_p),
        ("obj", ctypes.c_void_p),
        ("len", ctypes.c_ssize_t),
        ("itemsize", ctypes.c_ssize_t),
        ("readonly", ctypes.c_int),
        ("ndim", ctypes.c_int),
        ("format", ctypes.c_void_p),
        ("shape", ctypes.c_void_p),
        ("strides", ctypes.c_void_p),
        ("suboffsets", ctypes.c_void_p),
        ("internal", ctypes.c_void_p),
    ]


@contextlib.contextmanager
def _exported(view: memoryview) -> Iterator[_PyBuffer]:
    buffer = _PyBuffer()
    _PYTHON.PyObject_GetBuffer(ctypes.py_object(view), ctypes.byref(buffer), _PYBUF_FULL_RO)
    try:
        yield buffer
    finally:
        _PYTHON.PyBuffer_Release(ctypes.byref(buffer))


def address_of(view: memoryview) -> ctypes.c_void_p:
    """The address is valid while the view lives."""
    with _exported(view) as buffer:
        return ctypes.c_void_p(buffer.buf)


def fill(view: memoryview, source: memoryview) -> None:
    """Copies contiguous bytes to the elements of a writable view, in C order."""
    size, order = ctypes.c_ssize_t(source.nbytes), ctypes.c_char(b"C")
    with _exported(view) as buffer:
        _PYTHON.PyBuffer_FromContiguous(ctypes.byref(buffer), address_of(source), size, order)

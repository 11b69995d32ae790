"""Gives the exception that one rank has raised in a Reinit region to all ranks."""

from __future__ import annotations

import array
import contextlib
import pickle
import traceback
from typing import Any

from mpi4py import MPI


class PeerError(RuntimeError):
    """Another rank has ended `resilient` with an exception."""


def share(own: BaseException | None, comm: MPI.Intracomm) -> BaseException | None:
    """Collective: what this rank is to raise, if any rank has an exception of its own."""
    first = array.array("i", [comm.size if own is None else comm.rank])
    comm.Allreduce(MPI.IN_PLACE, [first, MPI.INT], MPI.MIN)
    root = first[0]
    if root == comm.size:
        return None
    report = (_summary(own), _pickled(own)) if own is not None and comm.rank == root else None
    summary, pickled = comm.bcast(report, root)
    if own is not None:
        return own
    cause = PeerError(f"rank {root} has raised {summary}")
    try:
        copy: BaseException = pickle.loads(pickled)
    except Exception:
        return cause
    if isinstance(copy, SystemExit) and copy.code in (None, 0):
        # The job must not seem to have succeeded, for this rank's work may have been cut short.
        return PeerError(f"rank {root} has called sys.exit in the resilient function; return from it instead")
    copy.__cause__ = cause
    return copy


def _summary(error: BaseException) -> str:
    return "".join(traceback.format_exception_only(type(error), error)).strip()


def _pickled(error: BaseException) -> bytes:
    """Empty if no faithful copy can be made."""
    for form in (error, _WithoutInit(error)):
        with contextlib.suppress(Exception):
            pickled = pickle.dumps(form)
            if str(pickle.loads(pickled)) == str(error):
                return pickled
    return b""


class _WithoutInit:
    """Pickle calls an exception's class with its `args`, and many a class takes other arguments than those."""

    def __init__(self, error: BaseException) -> None:
        self._error = error

    def __reduce__(self) -> tuple[Any, ...]:
        return _new_exception, (type(self._error), self._error.args), vars(self._error)


def _new_exception(kind: type[BaseException], arguments: tuple[Any, ...]) -> BaseException:
    return kind.__new__(kind, *arguments)

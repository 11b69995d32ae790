"""Ductile's extensions to MPI, for programs that use mpi4py. Importing this imports mpi4py.MPI."""

from ductile import store, ulfm
from ductile._checkpoint import checkpoint
from ductile._dictionary import Dictionary
from ductile._endpoints import create_endpoints
from ductile._propagation import PeerError
from ductile._reinit import ReinitState, Role, Rollback, reinit_state, resilient, test_failure
from ductile._resizing import job_changed, job_communicators

__all__ = [
    "Dictionary",
    "PeerError",
    "ReinitState",
    "Role",
    "Rollback",
    "checkpoint",
    "create_endpoints",
    "job_changed",
    "job_communicators",
    "reinit_state",
    "resilient",
    "store",
    "test_failure",
    "ulfm",
]

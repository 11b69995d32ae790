"""The constants of Ductile's mpi.h that mpi4py may lack. Their values depend on the ABI."""

import ctypes

from mpi4py import MPI

from ductile._library import Handle, handle

_STANDARD_COMM_WORLD = 0x101


def _in_this_abi(*, standard: int, mpich: int, openmpi: int) -> int:
    if Handle is ctypes.c_uint:
        return mpich
    return standard if handle(MPI.COMM_WORLD).value == _STANDARD_COMM_WORLD else openmpi


MPIX_ERR_PROC_FAILED = _in_this_abi(standard=101, mpich=101, openmpi=75)
MPIX_ERR_PROC_FAILED_PENDING = _in_this_abi(standard=102, mpich=102, openmpi=76)
MPIX_ERR_REVOKED = _in_this_abi(standard=103, mpich=103, openmpi=77)
MPIX_ERR_STORE_LOST = _in_this_abi(standard=105, mpich=121, openmpi=87)
MPIX_ERR_DICT_EXISTS = _in_this_abi(standard=107, mpich=123, openmpi=89)
MPIX_ERR_TIMEOUT = _in_this_abi(standard=108, mpich=107, openmpi=90)
MPIX_FT = _in_this_abi(standard=591, mpich=0x644000F1, openmpi=12)

"""Smoothing on a ring of cells, in which every thread is an MPI rank with a piece of its own.

    mpiexec -n 2 python3 halo_endpoints.py THREADS

The answer does not depend on the number of threads or processes.
"""

import sys
from concurrent.futures import ThreadPoolExecutor

import numpy
from mpi4py import MPI

import ductile

CELLS = 6000
STEPS = 200


def solve(comm: MPI.Intracomm) -> None:
    """Ordinary mpi4py code: it does not know that its ranks are threads."""
    left, right = (comm.rank - 1) % comm.size, (comm.rank + 1) % comm.size
    weights = numpy.arange(CELLS * comm.rank // comm.size, CELLS * (comm.rank + 1) // comm.size) % 97
    cells = numpy.pad(1_000_000 * weights, 1)
    for _ in range(STEPS):
        cells[-1] = comm.sendrecv(cells[1], left, source=right)
        cells[0] = comm.sendrecv(cells[-2], right, source=left)
        cells[1:-1] = (cells[:-2] + 2 * cells[1:-1] + cells[2:]) // 4
    checksum = comm.allreduce(int(cells[1:-1] @ weights))
    if comm.rank == 0:
        print(f"checksum {checksum} on {comm.size} ranks")
    comm.Free()


endpoints = ductile.create_endpoints(MPI.COMM_WORLD, int(sys.argv[1]) if sys.argv[1:] else 2)
with ThreadPoolExecutor(len(endpoints)) as threads:
    list(threads.map(solve, endpoints))

"""Heat spreads over a square plate whose top edge is held hot. Each rank owns a band of rows.

The store holds the plate as one array, whoever wrote its parts. So any number of ranks can take it up, and the
answer does not depend on their number.
"""

from __future__ import annotations

import argparse
import math
import os
import sys
import time

import numpy
from mpi4py import MPI

import ductile

WIDTH = 256


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser()
    parser.add_argument("steps", type=int)
    parser.add_argument("brake", nargs="?", help="while this file exists the solver crawls")
    return parser.parse_args()


class Plate:
    def __init__(self, comm: MPI.Intracomm, brake: str | None) -> None:
        """Shares out the plate among the ranks of `comm`, as it was last saved, or else cold."""
        if comm.size > WIDTH:
            sys.exit(f"the plate has rows for at most {WIDTH} ranks")
        self._comm = comm
        self._brake = brake
        self._first = WIDTH * comm.rank // comm.size
        rows = WIDTH * (comm.rank + 1) // comm.size - self._first
        # The first row and the last are neighbours', or the plate's edge.
        self._cells = numpy.zeros((rows + 2, WIDTH))
        if comm.rank == 0:
            self._cells[0] = 100
        step = numpy.zeros(1, dtype=int)
        ductile.store.get("step", step)
        ductile.store.get("plate", self._cells[1:-1], offset=self._first * WIDTH)
        self.step = int(step[0])
        if comm.rank == 0:
            print(f"{comm.size} ranks start from step {self.step}", file=sys.stderr)

    def save(self) -> None:
        ductile.store.put("step", numpy.array(self.step))
        ductile.store.put("plate", self._cells[1:-1], offset=self._first * WIDTH)
        ductile.store.commit(self._comm)

    def advance(self) -> None:
        comm, cells = self._comm, self._cells
        above = comm.rank - 1 if comm.rank > 0 else MPI.PROC_NULL
        below = comm.rank + 1 if comm.rank < comm.size - 1 else MPI.PROC_NULL
        comm.Sendrecv(cells[1], above, recvbuf=cells[-1], source=below)
        comm.Sendrecv(cells[-2], below, recvbuf=cells[0], source=above)
        cells[1:-1, 1:-1] = (cells[:-2, 1:-1] + cells[2:, 1:-1] + cells[1:-1, :-2] + cells[1:-1, 2:]) / 4
        self.step += 1
        if self._brake is not None and os.path.exists(self._brake):
            time.sleep(0.05)

    def total_heat(self) -> float:
        """The rows are added one by one, so the rounding is the same on any number of ranks."""
        return math.fsum(self._comm.allreduce([math.fsum(row) for row in self._cells[1:-1]]))

"""Exceptions that end a Reinit region."""

import sys
import threading
import time

from mpi4py import MPI
from scenario import check, main

import ductile

WORLD = MPI.COMM_WORLD


class Diverged(Exception):
    def __init__(self, step, residual):
        super().__init__(f"{residual} at step {step}")
        self.step = step


def raise_at_rank_1(error):
    """Meanwhile rank 0 waits in a call, and rank 2 has returned."""

    def solve(comm):
        if comm.rank == 1:
            raise error
        if comm.rank == 0:
            comm.recv(source=1)

    ductile.resilient(solve)


def uncaught():
    try:
        raise_at_rank_1(ValueError("the mesh is torn"))
    finally:
        print("finally")


def caught():
    with check.assertRaisesRegex(Diverged, "^inf at step 7$") as outcome:
        raise_at_rank_1(Diverged(7, "inf"))
    check.assertEqual(outcome.exception.step, 7)
    if WORLD.rank != 1:
        check.assertRegex(str(outcome.exception.__cause__), "rank 1 has raised .*Diverged")
    check.assertEqual(WORLD.allreduce(1), 3)


def caught_at_all_ranks():
    def solve(comm):
        raise StopIteration(comm.allreduce(1))

    check.assertRaisesRegex(StopIteration, "3", ductile.resilient, solve)


def not_copyable():
    with check.assertRaisesRegex(KeyError if WORLD.rank == 1 else ductile.PeerError, "lock"):
        raise_at_rank_1(KeyError(threading.Lock()))


def exit_with_3():
    raise_at_rank_1(SystemExit(3))


def exit_with_0():
    raise_at_rank_1(SystemExit())


def wait_for_interrupt():
    """Rank 0 waits in a call, rank 1 in Python, and rank 2 at the region's end."""

    def solve(comm):
        rank = comm.rank
        print("waiting", file=sys.stderr)
        if rank == 0:
            comm.recv(source=1)
        while rank == 1:
            time.sleep(0.01)
            ductile.test_failure()

    try:
        ductile.resilient(solve)
    except KeyboardInterrupt:
        print("interrupted", WORLD.allreduce(1))


main(globals())

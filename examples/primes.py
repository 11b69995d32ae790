"""Counts primes, and goes on without the ranks that die.

    mpiexec -n 4 --job primes --on-failure continue python3 primes.py LIMIT [BRAKE_FILE]

Results go into a dictionary, where they outlive their ranks. After a failure the survivors make a new communicator,
and share out the tasks that still have no result.
"""

import argparse
import math
import os
import sys
import time

from mpi4py import MPI

import ductile
from ductile import ulfm

TASKS = 100

parser = argparse.ArgumentParser()
parser.add_argument("limit", type=int)
parser.add_argument("brake", nargs="?", help="while this file exists the ranks crawl")
arguments = parser.parse_args()


def count_primes(task: int) -> int:
    if arguments.brake is not None and os.path.exists(arguments.brake):
        time.sleep(0.5)
    numbers = range(max(2, arguments.limit * task // TASKS), arguments.limit * (task + 1) // TASKS)
    return sum(all(number % divisor for divisor in range(2, math.isqrt(number) + 1)) for number in numbers)


def all_have_finished(comm: MPI.Comm) -> bool:
    """Unlike a barrier, an agreement has the same outcome at all survivors."""
    try:
        return bool(ulfm.agree(comm, True))
    except MPI.Exception as error:
        if error.Get_error_class() != ulfm.ERR_PROC_FAILED:
            raise
        return False


results = ductile.Dictionary("primes")
comm = MPI.COMM_WORLD
while True:
    if comm.rank == 0:
        print(f"{comm.size} ranks share the tasks", file=sys.stderr)
    for task in range(comm.rank, TASKS, comm.size):
        if str(task) not in results:
            results[str(task)] = str(count_primes(task))
    if all_have_finished(comm):
        break
    comm = ulfm.shrink(comm)
if comm.rank == 0:
    print(f"{sum(map(int, results.values()))} primes below {arguments.limit}")

"""A rank that loads MPI late, as one with mpi4py does. Its arguments are the library and a scenario."""

import ctypes
import json
import os
import socket
import sys
import time

library, scenario = sys.argv[1:3]
with open(f"started-{os.environ.get('PMI_RANK') or os.environ['PMIX_RANK']}", "a") as starts:
    starts.write("once\n")

mpi = ctypes.CDLL(library, os.RTLD_GLOBAL)
WORLD = ctypes.c_void_p(0x101)
mpi.MPI_Init(None, None)
number = ctypes.c_int()
mpi.MPI_Comm_rank(WORLD, ctypes.byref(number))
rank = number.value
mpi.MPI_Comm_size(WORLD, ctypes.byref(number))


def wait_for_stop():
    mpi.MPI_Barrier(WORLD)
    if rank == 0:
        print("half-way")
    while not os.path.exists("stop"):
        time.sleep(0.02)
    mpi.MPI_Barrier(WORLD)


if scenario == "describe":
    facts = [rank, socket.gethostname(), sys.argv[3:], os.getcwd(), sorted(os.sched_getaffinity(0))]
    with open(f"facts-{rank}", "w") as file:
        json.dump([*facts, dict(os.environ)], file)
elif scenario == "read":
    head = os.read(0, 1 + rank)
    wait_for_stop()
    text = head + sys.stdin.buffer.read()
    print(rank, len(text), sum(map(int, text.split())))
elif scenario == "abort" and rank == 1:
    mpi.MPI_Abort(WORLD, 42)
elif scenario == "leave" and rank == 1:
    sys.exit(0)
elif scenario == "wait":
    wait_for_stop()
mpi.MPI_Barrier(WORLD)
mpi.MPI_Finalize()
if scenario == "linger":
    time.sleep(0.5 * rank)
    print(f"{rank} of {number.value}")

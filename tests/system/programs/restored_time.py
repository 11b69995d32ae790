"""Loads MPI late, as mpi4py does, and checks Python's clocks and timed waits across a restart."""

import ctypes
import os
import sys
import threading
import time

mpi = ctypes.CDLL(sys.argv[1])
mpi.MPI_Init(None, None)
while time.thread_time() < 0.1:
    pass
clocks = [time.monotonic, time.perf_counter, time.process_time, time.thread_time, lambda: os.times().user]
waiters = [
    threading.Thread(target=threading.Event().wait, args=[0.5]),
    threading.Thread(target=time.sleep, args=[0.5]),
]
for waiter in waiters:
    waiter.start()
before = [clock() for clock in clocks]
restarted = ctypes.c_int()
mpi.MPIX_Checkpoint(ctypes.byref(restarted))
if not restarted.value:
    os._exit(9)
for clock, earlier in zip(clocks, before):
    assert 0 <= clock() - earlier < 3600, clock
for waiter in waiters:
    waiter.join()
time.sleep(0.01)
print("done")
mpi.MPI_Finalize()

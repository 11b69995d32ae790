"""Opens an HDF5 file at each step, to update a field in place and add a dataset. Usage: reopen.py STEPS"""

import sys
import time

import h5py
import numpy
from mpi4py import MPI

world = MPI.COMM_WORLD
for step in range(int(sys.argv[1])):
    with h5py.File("steps.h5", "a", driver="mpio", comm=world) as file:
        if step == 0:
            file.create_dataset("field", data=numpy.ones((world.size, 20_000)), track_times=False)
            # Each rank writes all the ones, and a late one would overwrite another rank's first step.
            world.Barrier()
        row = numpy.sin(file["field"][world.rank] + world.rank + step)
        file["field"][world.rank] = row
        file.create_dataset(f"step{step}", (world.size, 8), "f8", track_times=False)[world.rank] = row[:8]
    if world.rank == 0:
        print("step", step)
    time.sleep(0.3)

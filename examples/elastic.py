"""A solver that grows and shrinks while it runs, and loses no step in doing so.

    mpiexec -n 2 --job elastic python3 elastic.py STEPS [BRAKE_FILE]
    ductile resize elastic 5

New processes run the same loop as the old ones, and find the plate in the store.
"""

from plate import Plate, parse_arguments

import ductile

arguments = parse_arguments()

for comm in ductile.job_communicators():
    plate = Plate(comm, arguments.brake)
    while plate.step < arguments.steps and not ductile.job_changed(comm):
        plate.advance()
    if plate.step == arguments.steps:
        total_heat = plate.total_heat()
        if comm.rank == 0:
            print(f"total heat after {arguments.steps} steps: {total_heat}")
        break
    plate.save()

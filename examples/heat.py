"""A solver that survives the death of any of its ranks.

    mpiexec -n 4 --job heat python3 heat.py STEPS [BRAKE_FILE]

After a failure every rank enters solve() again, the dead one as a new process, and all go on from the last commit.
It asks for its rank and size in there, so `--on-failure shrink` and `ductile resize heat N --force` work too.
"""

from mpi4py import MPI
from plate import Plate, parse_arguments

import ductile

STEPS_BETWEEN_SAVES = 10

arguments = parse_arguments()


def solve(comm: MPI.Intracomm) -> float:
    plate = Plate(comm, arguments.brake)
    while plate.step < arguments.steps:
        plate.advance()
        if plate.step % STEPS_BETWEEN_SAVES == 0:
            plate.save()
    return plate.total_heat()


total_heat = ductile.resilient(solve)
if MPI.COMM_WORLD.rank == 0:
    print(f"total heat after {arguments.steps} steps: {total_heat}")

"""Runs the tests of the Python package with conda-forge's builds of mpi4py. `make test` runs them with Debian's."""

import functools
import subprocess
import sys
from pathlib import Path

from tests.acceptance import restarts
from tools.outside import packages
from tools.outside.cache import Cache
from tools.outside.commands import Failure, started

CHECKOUT = Path(__file__).resolve().parents[2]
TIME_LIMIT = 600
# Python makes its exceptions at another moment from 3.12 on, so each MPI is tried on both sides of that.
BUILDS = {
    "mpi4py": restarts.MPI4PY,
    "mpi4py-3-mpich": ("python=3.8", "mpi4py=3.1.4", "mpich", "numpy"),
    "mpi4py-openmpi": ("python=3.14", "mpi4py=4.1.1", "openmpi=5", "numpy"),
    "mpi4py-3.0-openmpi": ("python=3.9", "mpi4py=3.0.3", "openmpi", "numpy"),
}


def check_suite(prefix: Path, python: Path) -> str:
    environment = {
        "DUCTILE_BUILD": str(prefix),
        "DUCTILE_TEST_PYTHON": str(python),
        "PYTHONPATH": str(CHECKOUT / "tests/launcher"),
    }
    command = [sys.executable, "-B", "-m", "unittest", "discover", "-s", "tests/python", "-t", "."]
    with started(command, environment, CHECKOUT) as running:
        return " ".join(running.finish(TIME_LIMIT).errors().splitlines()[-3:])


def check_refusal_of_own_mpi(prefix: Path, python: Path) -> str:
    script = "import mpi4py; mpi4py.rc.initialize = False; import ductile"
    result = subprocess.run(
        [python, "-B", "-c", script],
        env={"PYTHONPATH": str(prefix / "lib/python")},
        capture_output=True,
        text=True,
        timeout=TIME_LIMIT,
    )
    if "ImportError: mpi4py has loaded another MPI" not in result.stderr:
        raise Failure(f"the import was not refused:\n{result.stderr}")
    return result.stderr.splitlines()[-1]


def accept(prefix: Path, cache: Cache) -> bool:
    outcomes = []
    for name, specs in BUILDS.items():
        python = packages.from_conda_forge(cache, name, specs) / "bin/python"
        for check in (check_suite, check_refusal_of_own_mpi):
            title = f"the Python package with {', '.join(specs[:3])}"
            outcomes.append(restarts.report(title, functools.partial(check, prefix, python)))
    return all(outcomes)

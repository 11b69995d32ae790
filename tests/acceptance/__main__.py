"""Runs prebuilt programs, untouched, on a build of Ductile."""

import argparse
import functools
import sys
from pathlib import Path

from tests.acceptance import hdf5, late_kills, openmpi, petsc, python_package, restarts, scalapack
from tests.acceptance.jobs import RANKS, Job, check_library, passes, run_job
from tools.outside import lammps, packages
from tools.outside.cache import Cache, add_cache_option
from tools.outside.commands import Failure

LAMMPS_STEPS = 200
LAMMPS_EXPECTED = Path(__file__).with_name("lammps-lj.2-ranks.txt")

NETPIPE_OPTIONS = ("-i", "-n", "200", "-u", str(8 << 20))
# With those options NetPIPE checks one byte more than each power of two, and than each size half-way to the next.
NETPIPE_SIZES = [halves * 2**power + 1 for power in range(1, 22) for halves in (2, 3)]
NETPIPE_MODES: dict[str, list[str]] = {
    "blocking calls": [],
    "preposted receives": ["-a"],
    "synchronous sends": ["-S"],
    "unaligned buffers": ["-O", "1,3"],
}


def check_lammps_digits(job: Job) -> str:
    expected = [row.split() for row in LAMMPS_EXPECTED.read_text().splitlines()]
    lammps.loop_seconds(job.output, RANKS)  # Fails if the ranks ran as separate jobs.
    rows = lammps.thermodynamic_rows(job.output)
    if rows != expected:
        raise Failure("\n    ".join([f"these rows differ from {LAMMPS_EXPECTED}:", *map(" ".join, rows)]))
    return f"{len(rows)} rows, digit for digit"


def check_netpipe_integrity(job: Job) -> str:
    lines = job.errors.splitlines()
    passed = [int(line.split()[1]) for line in lines if line.endswith("Integrity check passed")]
    if passed != NETPIPE_SIZES or "Integrity check failed" in job.errors:
        raise Failure(f"{len(passed)} of {len(NETPIPE_SIZES)} sizes passed:\n{job.errors}")
    return f"{len(passed)} sizes, up to {passed[-1]:,} bytes"


def accept(prefix: Path, cache: Cache) -> bool:
    if not (prefix / "bin/mpiexec").exists():
        raise Failure(f"{prefix} has no bin/mpiexec; build Ductile first")
    simulation = lammps.simulation(lammps.install(cache), LAMMPS_STEPS)
    netpipe = packages.from_debian(cache, "netpipe-mpich2") / "usr/bin/NPmpich2"
    library = functools.partial(check_library, prefix)

    run = functools.partial(run_job, prefix, simulation, lammps.ENVIRONMENT)
    outcomes = [passes("LAMMPS", run, {"library": library, "result": check_lammps_digits})]
    for mode, options in NETPIPE_MODES.items():
        run = functools.partial(run_job, prefix, [netpipe, *NETPIPE_OPTIONS, *options], {})
        outcomes.append(
            passes(f"NetPIPE, {mode}", run, {"library": library, "integrity": check_netpipe_integrity})
        )
    outcomes += [
        scenario.accept(prefix, cache)
        for scenario in (scalapack, petsc, hdf5, restarts, late_kills, openmpi, python_package)
    ]
    return all(outcomes)


def main() -> int:
    parser = argparse.ArgumentParser(prog="python3 -m tests.acceptance", description=__doc__)
    parser.add_argument("--prefix", type=Path, required=True, help="a built or installed tree of Ductile")
    add_cache_option(parser)
    options = parser.parse_args()
    try:
        return 0 if accept(options.prefix.resolve(), Cache(options.cache)) else 1
    except Failure as failure:
        print(f"acceptance: {failure}", file=sys.stderr)
        return 1


if __name__ == "__main__":
    sys.exit(main())

"""Runs the tests that need RDMA, NFS or another kernel, each kind in guests of its own."""

import argparse
import os
import sys
from concurrent.futures import ThreadPoolExecutor

from tests.cluster.rig.packages import unpacked as rigs_packages
from tests.guest.machine import run_in_guest, x86_guest
from tests.guest.other_machines import travel
from tools.outside.commands import Failure

KINDS = ("test_rdma", "test_nfs", "other_machines")
SHORT = ("test_rdma.RdmaTest.test_a_job_takes", "test_nfs.NfsTest.test_a_file_that_hosts")


def main() -> int:
    parser = argparse.ArgumentParser("python3 -m tests.guest", description=__doc__)
    parser.add_argument("--prefix", default="build/release", help="a tree with the target guest_tests built")
    parser.add_argument("--short", action="store_true", help="only what CI runs")
    parser.add_argument("names", nargs="*", metavar="NAME", help="run only the tests whose names start so")
    options = parser.parse_args()
    names = options.names or (SHORT if options.short else KINDS)
    command = [sys.executable, "-B", "-m", "tests.cluster", "--folder", "tests/guest", "--jobs", "1"]

    def passes(kind: str) -> bool:
        chosen = [name for name in names if name.startswith(kind)]
        if kind == "other_machines":
            return not chosen or travel(options.prefix)
        words = [*command, "--prefix", options.prefix, *chosen]
        return not chosen or run_in_guest(guest, words, variables, 900 if options.short else 7200)

    if not all(name.startswith(KINDS) for name in names):
        parser.error(f"a name starts with {' or '.join(KINDS)}")
    guest = x86_guest()
    variables = {
        "DUCTILE_RIG_PACKAGES": str(rigs_packages()),
        "DUCTILE_RIG_TIME_LIMIT": os.environ.get("DUCTILE_RIG_TIME_LIMIT", "600"),
    }
    with ThreadPoolExecutor() as pool:
        return 0 if all(list(pool.map(passes, KINDS))) else 1


if __name__ == "__main__":
    try:
        sys.exit(main())
    except Failure as failure:
        sys.exit(str(failure))

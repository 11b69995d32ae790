"""Runs the tests across hosts. Each has a rig of its own, and several run at once, since they mostly wait."""

import argparse
import os
import signal
import sys
import time
import unittest
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.cluster.rig import packages
from tools.outside.commands import Failure

FOLDER = Path(__file__).resolve().parent


def flatten(suite: unittest.TestSuite) -> Iterator[unittest.TestCase]:
    for test in suite:
        yield from flatten(test) if isinstance(test, unittest.TestSuite) else [test]


def name_of(test: unittest.TestCase) -> str:
    return test.id().split(".", 2)[-1]


def passes(test: unittest.TestCase) -> bool:
    result = unittest.TestResult()
    start = time.monotonic()
    test.run(result)
    verdict = "ok" if result.wasSuccessful() else "FAILED"
    tracebacks = "".join(text for _, text in result.errors + result.failures)
    sys.stdout.write(f"{verdict:6} {time.monotonic() - start:5.1f} s  {name_of(test)}\n{tracebacks}")
    sys.stdout.flush()
    return result.wasSuccessful()


def main() -> int:
    parser = argparse.ArgumentParser("python3 -m tests.cluster", description=__doc__)
    parser.add_argument(
        "--prefix", default="build/release", help="a tree with the target cluster_tests built"
    )
    parser.add_argument(
        "--jobs", type=int, default=5, metavar="N", help="tests at once (default: %(default)s)"
    )
    parser.add_argument("--folder", type=Path, default=FOLDER, help="where the tests are")
    parser.add_argument("words", nargs="*", metavar="WORD", help="run only the tests whose names hold one")
    options = parser.parse_args()
    if os.geteuid() != 0:
        parser.error("it needs root, to make namespaces")
    os.environ["DUCTILE_BUILD"] = options.prefix
    # The rigs end with this process, and remove their files.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    packages.unpacked()

    found = flatten(unittest.defaultTestLoader.discover(options.folder, top_level_dir=str(FOLDER.parents[1])))
    tests = [test for test in found if any(word in name_of(test) for word in options.words or [""])]
    if not tests:
        parser.error("no test has such a name")
    # Slurm's tests wait longest, so they go first.
    tests.sort(key=lambda test: "slurm" not in test.id())
    start = time.monotonic()
    with ThreadPoolExecutor(options.jobs) as pool:
        verdicts = list(pool.map(passes, tests))
    print(f"It took {time.monotonic() - start:.0f} s.")
    print(f"{verdicts.count(True)} passed, {verdicts.count(False)} failed")
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    try:
        sys.exit(main())
    except Failure as failure:
        sys.exit(str(failure))

"""Counts the instructions that a small message costs, with callgrind, and compares them with their limits."""

import argparse
import json
import math
import os
import re
import sys
import tempfile
from pathlib import Path

from tools.outside.commands import Failure, run

# The most instructions for one message of 8 bytes, by the calls and the ABI.
LIMITS = Path(__file__).resolve().with_name("limits.json")
CALLS = ("send", "recv", "isend-waitall", "irecv-waitall")
MARGIN = 1.03
# The most for a send and its receive together. Unlike the limits, --accept does not move it.
PAIR_LIMIT = 350
# The folder of the header, and the library.
ABIS = {
    "standard": ("include", "libmpi_abi.so.1"),
    "mpich": ("include/ductile/mpich", "libmpi.so.12"),
    "openmpi": ("include/ductile/openmpi", "libmpi.so.40"),
}
SOURCE = Path(__file__).resolve().with_name("small_messages.c")
TIME_LIMIT = 120


def count(prefix: Path, abi: str, profiles: Path) -> dict[str, float]:
    """Returns the instructions per message, and leaves a profile for each kind of call."""
    include, library = ABIS[abi]
    counts = {}
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        linking = [prefix / "lib" / library, "-Xlinker", "-rpath", "-Xlinker", prefix / "lib"]
        run(["gcc", "-O2", "-I", prefix / include, SOURCE, *linking, "-o", "program"], TIME_LIMIT, cwd=folder)
        pipes = [folder / "to-0", folder / "to-1"]
        for pipe in pipes:
            os.mkfifo(pipe)
        callgrind = ["valgrind", "--quiet", "--tool=callgrind", "--collect-atstart=no", "--dump-instr=yes"]
        run([prefix / "bin/mpiexec", "-n", "2", *callgrind, "./program", *pipes], TIME_LIMIT, cwd=folder)
        for profile in folder.glob("callgrind.out.*"):
            text = profile.read_text()
            label = re.search(r"^desc: Trigger: Client Request: (\S+) (\d+)$", text, re.MULTILINE)
            total = re.search(r"^totals: ([1-9]\d*)$", text, re.MULTILINE)
            if label and total:
                counts[label[1]] = int(total[1]) / int(label[2])
                # callgrind_annotate would take a call from before the count for the caller's own work.
                (profiles / f"{label[1]}.{abi}").write_text(text.replace("\ncalls=0 ", "\ncalls=1 "))
    if missing := set(CALLS) - counts.keys():
        raise Failure(f"callgrind counted nothing for {', '.join(missing)}")
    return counts


def accept(counts: dict[str, dict[str, float]]) -> None:
    rows = {calls: {abi: math.ceil(counts[abi][calls] * MARGIN) for abi in ABIS} for calls in CALLS}
    lines = ",\n".join(f'  "{calls}": {json.dumps(row)}' for calls, row in rows.items())
    LIMITS.write_text(f"{{\n{lines}\n}}\n")


def main() -> int:
    parser = argparse.ArgumentParser(prog="python3 -m tests.instructions", description=__doc__)
    parser.add_argument("--prefix", type=Path, required=True, help="a release build of Ductile")
    parser.add_argument(
        "--profiles",
        type=Path,
        default=Path("build/instructions"),
        metavar="DIR",
        help="default: %(default)s",
    )
    parser.add_argument(
        "--accept", action="store_true", help=f"set the limits in {LIMITS.name} to 3%% above the counts"
    )
    options = parser.parse_args()
    options.profiles.mkdir(parents=True, exist_ok=True)
    try:
        counts = {abi: count(options.prefix.resolve(), abi, options.profiles) for abi in ABIS}
    except Failure as failure:
        print(failure, file=sys.stderr)
        return 1
    if options.accept:
        accept(counts)
    limits = json.loads(LIMITS.read_text())
    limits["send and recv"] = dict.fromkeys(ABIS, PAIR_LIMIT)
    for own in counts.values():
        own["send and recv"] = own["send"] + own["recv"]
    all_passed = True
    for calls in limits:
        for abi in ABIS:
            limit = limits[calls][abi]
            passed = counts[abi][calls] <= limit
            all_passed &= passed
            outcome = "passed" if passed else "FAILED"
            print(
                f"{outcome}  {calls}, {abi} ABI: {counts[abi][calls]:.2f} instructions; the limit is {limit}"
            )
    print(f"To see where they go: callgrind_annotate {options.profiles / 'send.standard'}")
    return 0 if all_passed else 1


if __name__ == "__main__":
    sys.exit(main())

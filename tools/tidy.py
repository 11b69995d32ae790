"""Runs clang-tidy once on each C++ source that git knows, or on those that are named."""

import argparse
import json
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]


def sources_in(unit: Path) -> set[Path]:
    """A folder's sources are compiled, and so checked, as one unit that includes them."""
    if unit.parent.name != "Unity":
        return {unit}
    return {Path(name).resolve() for name in re.findall(r'#include "(.*)"', unit.read_text())}


def units_for(sources: list[Path], compiled: list[Path]) -> list[Path]:
    unit_of = {source: unit for unit in reversed(compiled) for source in sources_in(unit)}
    return list(dict.fromkeys(unit_of.get(source, source) for source in sources))


def flags_by_source(build: Path) -> dict[Path, list[str]]:
    """The flags that decide what a source means. A source that is built for several ABIs gets one set."""
    flags: dict[Path, list[str]] = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        words = shlex.split(entry["command"].replace(" -isystem ", " -isystem"))
        telling = [word for word in words if word.startswith(("-D", "-I", "-isystem", "-m", "-std"))]
        flags.setdefault(Path(entry["file"]).resolve(), telling)
    return flags


def check(source: Path, flags: list[str]) -> bool:
    # Anchored, so that generated headers stay out wherever the checkout lies.
    headers = f"--header-filter=^{re.escape(str(ROOT))}/(src|tests|bench|examples)/"
    command = [
        "clang-tidy",
        "--quiet",
        f"--config-file={ROOT / '.clang-tidy'}",
        headers,
        str(source),
        "--",
        *flags,
    ]
    result = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    if result.returncode != 0:
        print(result.stdout, flush=True)
    return result.returncode == 0


def known_sources() -> list[Path]:
    names = subprocess.check_output(["git", "ls-files", "*.cpp"], cwd=ROOT, text=True)
    return [ROOT / name for name in names.splitlines()]


def main() -> int:
    parser = argparse.ArgumentParser(prog="tidy", description=__doc__)
    parser.add_argument("build", type=Path, help="a configured build tree that has its bindings")
    parser.add_argument("sources", type=Path, nargs="*")
    options = parser.parse_args()

    sources = [source.resolve() for source in options.sources] or known_sources()
    flags = flags_by_source(options.build)
    # What CMake does not build, such as a benchmark, is an ordinary MPI program.
    program_flags = ["-std=c++20", f"-isystem{options.build / 'include'}"]
    units = units_for(sources, list(flags))
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        passed = list(pool.map(lambda unit: check(unit, flags.get(unit, program_flags)), units))
    print(f"clang-tidy: {passed.count(False)} of {len(passed)} units have findings")
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())

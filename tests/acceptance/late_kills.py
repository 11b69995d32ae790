"""Kills a job that rewrites its files several steps after a checkpoint. It must end as an undisturbed one."""

import os
import re
import signal
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from tests.acceptance import hdf5
from tools.outside import packages
from tools.outside.cache import Cache
from tools.outside.commands import Command, Failure, Running, run, started

RANKS = 2
TIME_LIMIT = 600
SAVED_AFTER_STEP = 2
KILLED_AFTER_STEP = 6
HERE = Path(__file__).resolve().parent
NWCHEM_LIBRARIES = ("libscalapack-mpich2.2", "libblas3", "liblapack3", "libpython3.11")


@dataclass(frozen=True)
class Subject:
    title: str
    command: Command
    environment: dict[str, str]
    # The line that the program prints at each step.
    step: str
    # From a run's directory, and from what its last launcher has printed.
    results: Callable[[Path, str], object]


def nwchem_results(folder: Path, output: str) -> object:
    """The last step's number and energy, and the files. NWChem sums in no fixed order, so last bits vary."""
    steps = re.findall(r"^@ +(\d+) +(-[\d.]+)", output, re.MULTILINE)
    if "Optimization converged" not in output or not steps:
        raise Failure(f"the optimization has not converged:\n{output[-1000:]}")
    geometries = {file.name: file.read_text().split() for file in folder.glob("*.xyz")}
    return steps[-1], sorted(file.name for file in folder.glob("methanol*")), rounded(geometries)


def rounded(geometries: dict[str, list[str]]) -> object:
    return {
        name: [round(float(word), 5) if "." in word else word for word in words]
        for name, words in geometries.items()
    }


def subjects(cache: Cache) -> Iterator[Subject]:
    files = [
        file for name in NWCHEM_LIBRARIES for file in packages.from_debian(cache, name).rglob("lib*.so.*")
    ]
    bases = packages.from_debian(cache, "nwchem-data") / "usr/share/nwchem/libraries"
    yield Subject(
        "NWChem",
        [packages.from_debian(cache, "nwchem-mpich") / "usr/bin/nwchem.mpich", HERE / "methanol.nw"],
        {
            "LD_LIBRARY_PATH": os.pathsep.join({str(file.parent) for file in files}),
            "NWCHEM_BASIS_LIBRARY": f"{bases}/",
        },
        r"^@ +\d+ ",
        nwchem_results,
    )
    yield Subject(
        "h5py, reopening its file",
        [packages.from_conda_forge(cache, "h5py", hdf5.SPECS) / "bin/python", "-P", HERE / "reopen.py", "12"],
        {},
        r"^step ",
        lambda folder, _: (folder / "steps.h5").read_bytes(),
    )


def await_step(job: Running, subject: Subject, step: int) -> None:
    deadline = time.monotonic() + TIME_LIMIT
    while len(re.findall(subject.step, job.output(), re.MULTILINE)) < step:
        if job.has_ended() or time.monotonic() > deadline:
            raise Failure(f"it has not come to step {step}:\n{job.output()[-1000:]}{job.errors()}")
        time.sleep(0.01)


def check(prefix: Path, subject: Subject, calm: Path, disturbed: Path) -> str:
    name = f"acceptance-{os.getpid()}"
    mpiexec: Command = [prefix / "bin/mpiexec", "-n", str(RANKS), "--job", name]
    with started([*mpiexec, *subject.command], subject.environment, calm) as job:
        expected = subject.results(calm, job.finish(TIME_LIMIT).output())
    with started([*mpiexec, *subject.command], subject.environment, disturbed) as job:
        await_step(job, subject, SAVED_AFTER_STEP)
        run([prefix / "bin/ductile", "checkpoint", name], TIME_LIMIT)
        await_step(job, subject, KILLED_AFTER_STEP)
        os.kill(job.pid, signal.SIGKILL)
    with started([prefix / "bin/ductile", "restart", f"{name}.checkpoint"], {}, disturbed) as job:
        if subject.results(disturbed, job.finish(TIME_LIMIT).output()) != expected:
            raise Failure("its results differ from those of an undisturbed run")
        taken_back = re.search(r"taking back ([^;]*)", job.errors())
    if taken_back is None:
        raise Failure("the restart has found nothing to take back")
    return f"the same results, after {taken_back[0]}"


def accept(prefix: Path, cache: Cache) -> bool:
    all_passed = True
    for subject in subjects(cache):
        title = f"{subject.title}, killed some steps after a checkpoint"
        with tempfile.TemporaryDirectory() as calm, tempfile.TemporaryDirectory() as disturbed:
            try:
                print(f"passed  {title}: {check(prefix, subject, Path(calm), Path(disturbed))}", flush=True)
            except Failure as failure:
                print(f"FAILED  {title}: {failure}", flush=True)
                all_passed = False
    return all_passed

"""Kills ranks at random under --on-failure restart. The results must be those of an undisturbed run."""

import contextlib
import json
import os
import random
import signal
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from tools.outside import lammps, packages
from tools.outside.cache import Cache
from tools.outside.commands import Command, Failure, run, started

RANKS = 2
KILLS = 10
TIME_LIMIT = 600
MPI4PY = ("python=3.12", "mpi4py=4.1.2", "mpich=5.0.2", "numpy")
HERE = Path(__file__).resolve().parent


@dataclass(frozen=True)
class Subject:
    title: str
    command: Command
    environment: dict[str, str]
    # What a run has left in its directory.
    results: Callable[[Path], object]
    # The files that it needs there, by their names.
    inputs: dict[str, str] = field(default_factory=dict)

    def make_folder(self, scratch: Path) -> Path:
        folder = Path(tempfile.mkdtemp(dir=scratch))
        for name, text in self.inputs.items():
            (folder / name).write_text(text)
        return folder


def subjects(prefix: Path, cache: Cache, scratch: Path) -> Iterator[Subject]:
    script = scratch / "dumping.in"
    dump = "dump all all custom 100 dump id x y z vx vy vz\ndump_modify all format float %.17g\nrun "
    script.write_text(lammps.INPUT.read_text().replace("\nrun ", "\n" + dump))
    yield Subject(
        "LAMMPS",
        [lammps.install(cache), "-in", script, "-var", "steps", "5000", "-screen", "none", "-nocite"],
        lammps.ENVIRONMENT,
        lambda folder: (
            lammps.thermodynamic_rows((folder / "log.lammps").read_text()),
            (folder / "dump").read_bytes(),
        ),
    )
    yield Subject(
        "Python with mpi4py",
        [packages.from_conda_forge(cache, "mpi4py", MPI4PY) / "bin/python", HERE / "relax.py", "30000"],
        {},
        lambda folder: [(folder / f"sums.{rank}").read_text() for rank in range(RANKS)],
    )
    source = HERE.parents[1] / "examples/orbits.c"
    run([prefix / "bin/mpicc", "-O2", "-fopenmp", source, "-o", scratch / "orbits", "-lm"], TIME_LIMIT)
    yield Subject(
        "OpenMP",
        ["sh", "-c", 'exec "$0" 150000 >"orbits.$PMI_RANK"', scratch / "orbits"],
        {"OMP_NUM_THREADS": "3", "OMP_WAIT_POLICY": "passive"},
        lambda folder: (folder / "orbits.0").read_text(),
    )


def kill_a_rank(prefix: Path, job: str) -> None:
    # The job may be between two lives, or at its end.
    with contextlib.suppress(Failure, ProcessLookupError):
        ranks = json.loads(run([prefix / "bin/ductile", "status", job, "--json"], TIME_LIMIT))["ranks"]
        if pid := random.choice(ranks)["pid"]:
            os.kill(pid, signal.SIGKILL)


def check(prefix: Path, subject: Subject, scratch: Path) -> str:
    calm, disturbed = subject.make_folder(scratch), subject.make_folder(scratch)
    job = f"acceptance-{os.getpid()}"
    mpiexec: Command = [prefix / "bin/mpiexec", "-n", str(RANKS), "--job", job]
    with started([*mpiexec, *subject.command], subject.environment, calm) as running:
        interval = running.finish(TIME_LIMIT).seconds / (2 * KILLS)
    flags = ["--on-failure", "restart", "--checkpoint-every", f"{interval:.3f}s", "--events", "events"]
    with started([*mpiexec, *flags, *subject.command], subject.environment, disturbed) as running:
        deadline = time.monotonic() + TIME_LIMIT
        while not running.has_ended() and time.monotonic() < deadline and len(restarts(disturbed)) < KILLS:
            time.sleep(random.uniform(0, 4 * interval))
            kill_a_rank(prefix, job)
        running.finish(TIME_LIMIT)
    checkpoints = set(restarts(disturbed))
    if len(checkpoints) < 2:
        raise Failure("the job did not restart from two different checkpoints")
    if subject.results(calm) != subject.results(disturbed):
        raise Failure("its results differ from those of an undisturbed run")
    return f"identical after {len(restarts(disturbed))} restarts from {len(checkpoints)} checkpoints"


def restarts(folder: Path) -> list[int]:
    """The checkpoints to which the job has returned so far."""
    file = folder / "events"
    events = map(json.loads, file.read_text().split("\n")[:-1] if file.exists() else [])
    return [event["number"] for event in events if event["event"] == "restart" and "number" in event]


def report(title: str, work: Callable[[], str]) -> bool:
    try:
        print(f"passed  {title}: {work()}", flush=True)
        return True
    except Failure as failure:
        print(f"FAILED  {title}: {failure}", flush=True)
        return False


def accept(prefix: Path, cache: Cache) -> bool:
    with tempfile.TemporaryDirectory(prefix="ductile-") as name:
        scratch = Path(name)
        outcomes = [
            report(f"{subject.title}, killed at random", lambda: check(prefix, subject, scratch))
            for subject in subjects(prefix, cache, scratch)
        ]
    return all(outcomes)

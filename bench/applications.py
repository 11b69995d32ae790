"""The methods for prebuilt programs. Each proves which library its ranks have loaded."""

import json
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from bench.compiling import STAND_INS
from bench.libraries import OURS, PACKAGES
from bench.methods import Contender, patience
from bench.samples import Sample, Series
from tools.outside import lammps, petsc
from tools.outside.commands import Command, Failure, started
from tools.outside.loaded import LoadedLibraries

MPICH_ABI_FILES = ("libmpi.so.12", "libmpifort.so.12", "libmpicxx.so.12")


@dataclass(frozen=True)
class Lammps:
    """The loop time, in seconds, of one prebuilt LAMMPS. The request is the number of steps."""

    ranks: int
    # For Ductile's mpiexec.
    flags: tuple[str, ...] = ()

    def sample(self, contender: Contender, requests: list[str]) -> Mapping[str, Series]:
        return {steps: Series([Sample(self._loop_seconds(contender, int(steps)))]) for steps in requests}

    def _loop_seconds(self, contender: Contender, steps: int) -> float:
        simulation = lammps.simulation(lammps.install(contender.cache), steps)
        with tempfile.TemporaryDirectory(dir=contender.programs.parent) as name:
            folder = Path(name).resolve()
            places = (
                ["--checkpoint-dir", str(folder), "--events", str(folder / "events")] if self.flags else []
            )
            output = _output(contender, self.ranks, simulation, lammps.ENVIRONMENT, [*places, *self.flags])
        return lammps.loop_seconds(output, self.ranks)


@dataclass(frozen=True)
class Petsc:
    """The milliseconds that a prebuilt PETSc takes for a solve. The request is its options."""

    ranks: int

    def sample(self, contender: Contender, requests: list[str]) -> Mapping[str, Series]:
        return {options: self._solve(contender, options) for options in requests}

    def _solve(self, contender: Contender, options: str) -> Series:
        if contender.library.name == "openmpi":
            python = petsc.install(contender.cache, "petsc-openmpi", PACKAGES["openmpi"])
        else:
            python = petsc.install(contender.cache)
        output = _output(contender, self.ranks, petsc.solution(python, options), petsc.ENVIRONMENT)
        results = [json.loads(line) for line in output.splitlines() if line.startswith("{")]
        if [(one["ranks"], one["error"] < petsc.TOLERANCE) for one in results] != [(self.ranks, True)]:
            raise Failure(f"PETSc gave no right solution on {self.ranks} ranks:\n{output}")
        return Series([Sample(seconds * 1000) for seconds in results[0]["seconds"]])


def _output(
    contender: Contender,
    ranks: int,
    command: Command,
    environment: Mapping[str, str],
    flags: Sequence[str] = (),
) -> str:
    library = contender.library
    program = Path(command[0])
    # A program for Open MPI has the same release of it beside itself.
    folder = program.parents[1] / "lib" if library.name == "openmpi" else library.folder
    line = library.launch(ranks, [*flags, *_steering(contender), *command])
    time_limit = patience(library, ranks)
    with started(line, {**library.environment_for(ranks), **environment}) as job:
        loaded = LoadedLibraries(job, program, ranks)
        loaded.watch_until_loaded(time_limit)
        output = job.finish(time_limit).output()
    loaded.all_from(folder)
    return output


def _steering(contender: Contender) -> list[str]:
    """The flags that give the library to a program whose run path leads to another copy of MPICH."""
    library = contender.library
    if library.name in (*OURS, "openmpi"):
        return []
    files = [library.folder / file for file in MPICH_ABI_FILES]
    if library.name == "intel":
        files.append(contender.programs / STAND_INS)
    return ["-env", "LD_PRELOAD", ":".join(map(str, files))]

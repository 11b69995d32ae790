"""The ways to take a round of samples from one library."""

import json
import re
import sys
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from bench.libraries import OURS, Library
from bench.samples import Absence, Sample, Series
from tools.outside.cache import Cache
from tools.outside.commands import Command, Failure, TimedOut, started

TIME_LIMIT = 120


@dataclass(frozen=True)
class Contender:
    library: Library
    programs: Path
    cache: Cache


class Method(Protocol):
    """Cases with equal methods are sampled together. A case's request tells the method what to measure."""

    def sample(self, contender: Contender, requests: list[str]) -> Mapping[str, Series]:
        ...


@dataclass(frozen=True)
class OwnJob:
    """Each request gets a fresh job of the program `measure`."""

    ranks: int
    gibibytes_needed: float = 0

    def sample(self, contender: Contender, requests: list[str]) -> Mapping[str, Series]:
        if _available_gibibytes() < self.gibibytes_needed:
            return {request: Series(absence=Absence.NO_MEMORY) for request in requests}
        return {request: _measure(contender, self.ranks, request) for request in requests}


@dataclass(frozen=True)
class NeverSaved:
    """Like OwnJob, for a job that is all set for checkpoints and ends before the first."""

    ranks: int

    def sample(self, contender: Contender, requests: list[str]) -> Mapping[str, Series]:
        with tempfile.TemporaryDirectory() as folder:
            flags = ["--checkpoint-dir", folder, "--checkpoint-every", "24h", "--on-failure", "restart"]
            return {request: _measure(contender, self.ranks, request, flags) for request in requests}


@dataclass(frozen=True)
class StartUp:
    """Milliseconds from starting mpiexec to its end, for ranks that only initialize and finalize."""

    ranks: int
    jobs_per_round: int = 2

    def sample(self, contender: Contender, requests: list[str]) -> Mapping[str, Series]:
        library = contender.library
        series = Series()
        for _ in range(self.jobs_per_round):
            command = library.launch(self.ranks, [contender.programs / "start_up"])
            with started(command, library.environment_for(self.ranks)) as job:
                series.samples.append(Sample(job.finish(patience(library, self.ranks)).seconds * 1000))
        return dict.fromkeys(requests, series)


def patience(library: Library, ranks: int) -> float:
    """The seconds that a job may take for its next result. A peer's ranks are slow to start."""
    return TIME_LIMIT if library.name in OURS else 15 + 0.3 * ranks


def absence_for(failure: Failure) -> Absence:
    return Absence.TIMED_OUT if isinstance(failure, TimedOut) else Absence.FAILED


def measure_command(contender: Contender, ranks: int) -> Command:
    # In a job of one rank, it is threads that communicate.
    return [contender.programs / "measure", *(["--threads"] if ranks == 1 else [])]


def _measure(contender: Contender, ranks: int, request: str, flags: Sequence[str] = ()) -> Series:
    library = contender.library
    seconds = patience(library, ranks)

    def patience_after(output: str) -> float:
        """Ending is quicker than starting, and Open MPI often hangs there after a repair."""
        return seconds / 4 if '"outcome"' in output else seconds

    command = library.launch(ranks, [*flags, *measure_command(contender, ranks), request])
    with started(command, library.environment_for(ranks)) as job:
        try:
            results = ended_requests(job.finish_unless_silent(patience_after).output())
            if request not in results:
                raise Failure(
                    f"a job of {library.name} ended without its results:\n{job.output()}{job.errors()}"
                )
            return results[request]
        except Failure as failure:
            print(failure, file=sys.stderr)
            return Series(ended_requests(job.output()).get(request, Series()).samples, absence_for(failure))


def sample_in(record: Mapping[str, Any]) -> Sample:
    """From a line that the program `measure` has printed."""
    return Sample(record["value"], tuple(trip for trip in record["trips"] if trip > 0))


def ended_requests(output: str) -> dict[str, Series]:
    results = {}
    series = Series()
    for line in re.findall(r'^\{"request".*\}$', output, re.MULTILINE):
        record = json.loads(line)
        if "value" in record:
            series.samples.append(sample_in(record))
        else:
            unsupported = record["outcome"] == "unsupported"
            results[record["request"]] = Series(absence=Absence.UNSUPPORTED) if unsupported else series
            series = Series()
    return results


def _available_gibibytes() -> float:
    fields = dict(line.split(":") for line in Path("/proc/meminfo").read_text().splitlines())
    return int(fields["MemAvailable"].split()[0]) / 2**20

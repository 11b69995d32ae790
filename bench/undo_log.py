"""Measures what the undo log costs a job that appends to a file, or overwrites it."""

import os
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from bench.case import MIB
from bench.methods import TIME_LIMIT, Contender
from bench.samples import Sample, Series
from tools.outside.commands import started

TURNS = 8


@dataclass(frozen=True)
class Appending:
    """The requests are `unsaved` and `saved`, in seconds. They take turns, since the disk's speed drifts."""

    bytes_per_write: int
    open_flags: int
    mebibytes: int = 2048

    def sample(self, contender: Contender, requests: list[str]) -> Mapping[str, Series]:
        results = {request: Series() for request in requests}
        for turn in range(TURNS):
            for request in requests if turn % 2 == 0 else reversed(requests):
                with _scratch(contender) as folder:
                    words = [self.bytes_per_write, self.mebibytes, 1, self.open_flags]
                    results[request].samples.append(Sample(_write(contender, folder, words, request)))
        return results


@dataclass(frozen=True)
class Overwriting:
    """The requests are `unsaved` and `saved` in seconds, and `copies`: the log's size over the file's."""

    mebibytes: int
    passes: int

    def sample(self, contender: Contender, requests: list[str]) -> Mapping[str, Series]:
        figures = {}
        for request in ("unsaved", "saved"):
            with _scratch(contender) as folder:
                with (folder / "data").open("wb") as data:
                    data.writelines([os.urandom(MIB)] * self.mebibytes)
                    os.fsync(data.fileno())
                figures[request] = _write(contender, folder, [4096, self.mebibytes, self.passes, 0], request)
                logged = sum(log.stat().st_size for log in folder.glob("*/job-*/*/*"))
        figures["copies"] = logged / (self.mebibytes * MIB)
        return {request: Series([Sample(figures[request])]) for request in requests}


@contextmanager
def _scratch(contender: Contender) -> Iterator[Path]:
    # Beside the programs, since /tmp may be in memory.
    with tempfile.TemporaryDirectory(dir=contender.programs.parent) as name:
        yield Path(name).resolve()


def _write(contender: Contender, folder: Path, words: list[int], request: str) -> float:
    command = [str(contender.programs.resolve() / "writer"), *map(str, words)]
    launch = contender.library.launch(1, command + ["saved"] * (request == "saved"))
    with started(launch, contender.library.environment_for(1), folder) as job:
        return float(job.finish(TIME_LIMIT).output())

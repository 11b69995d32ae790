"""Times checkpoints and restarts, beside plain writing and reading of as many bytes."""

import json
import mmap
import os
import signal
import statistics
import tempfile
import time
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from bench.methods import TIME_LIMIT, Contender
from bench.samples import Sample, Series
from tools.outside.commands import Failure, Running, run, started

MIB = 1 << 20
CHAIN_LENGTH = 20


@dataclass(frozen=True)
class Checkpoints:
    """The requests are `save`, `stop`, `write`, `restart`, `restart-chain`, `read`, `pause-all` and `memcpy`
    in seconds, `drain` and `pause` in milliseconds, `increment` in percent of a full checkpoint, and
    `memory`: by how many MiB a checkpoint raises a rank's peak."""

    ranks: int
    mebibytes_per_rank: int

    @property
    def _mebibytes(self) -> int:
        return self.ranks * self.mebibytes_per_rank

    def sample(self, contender: Contender, requests: list[str]) -> Mapping[str, Series]:
        # Beside the programs, since /tmp may be in memory.
        with tempfile.TemporaryDirectory(dir=contender.programs.parent) as name:
            folder = Path(name).resolve()
            figures = self._save(contender, folder)
            figures["restart-chain"] = _restart(contender, folder, 2 + CHAIN_LENGTH, self._mebibytes)
            figures["restart"] = _restart(contender, folder, 2, self._mebibytes)
        with tempfile.TemporaryDirectory(dir=contender.programs.parent) as name:
            figures |= _write_and_read(Path(name) / "plain", self._mebibytes)
        return {request: Series([Sample(figures[request])]) for request in requests}

    def _save(self, contender: Contender, folder: Path) -> dict[str, float]:
        """Takes a first checkpoint, one after all has changed, a chain of increments, and a full one that stops the job."""
        name = f"bench-{os.getpid()}"
        ductile = contender.library.prefix / "bin/ductile"
        flags = ["--job", name, "--checkpoint-dir", "saved", "--checkpoint-keep", "99", "--events", "events"]
        command = [*flags, str(contender.programs.resolve() / "filled"), str(self.mebibytes_per_rank)]
        with started(contender.library.launch(self.ranks, command), cwd=folder) as job:
            _await_word(job, "ready")
            memcpy = float(job.output().split()[-1])
            status = json.loads(run([ductile, "status", name, "--json"], TIME_LIMIT))
            pids = [rank["pid"] for rank in status["ranks"]]
            peaks = [_reset_peak(pid) for pid in pids]
            _use_and_free_memory(self._mebibytes)
            with started([ductile, "checkpoint", name]) as saver:
                seconds = saver.finish(TIME_LIMIT).seconds
            memory = max(_peak_mebibytes(pid) - peak for pid, peak in zip(pids, peaks))
            for number, sent in enumerate([signal.SIGUSR2] + [signal.SIGUSR1] * CHAIN_LENGTH, 1):
                os.kill(status["pid"], sent)
                _await_word(job, f"changed {number}")
                run([ductile, "checkpoint", name], TIME_LIMIT)
            os.kill(status["pid"], signal.SIGUSR2)
            _await_word(job, f"changed {CHAIN_LENGTH + 2}")
            _use_and_free_memory(self._mebibytes)
            with started([ductile, "checkpoint", name, "--stop"]) as saver:
                seconds_to_stop = saver.finish(TIME_LIMIT).seconds
        events = map(json.loads, (folder / "events").read_text().splitlines())
        first, second, *chain, _ = [event for event in events if event["event"] == "checkpoint"]
        return {
            "save": seconds,
            "stop": seconds_to_stop,
            "drain": first["drain_microseconds"] / 1000,
            "memory": memory,
            "memcpy": memcpy,
            "pause-all": second["pause_microseconds"] / 1e6,
            "pause": statistics.median(event["pause_microseconds"] for event in chain) / 1000,
            "increment": 100 * statistics.mean(event["written_bytes"] / event["bytes"] for event in chain),
        }


def _use_and_free_memory(mebibytes: int) -> None:
    """A virtual machine may give idle memory back to its host, and then takes seconds for each GiB that it needs
    again. That would fall on whichever step comes first, so each starts with memory that was just in use."""
    with mmap.mmap(-1, max(mebibytes, 1) * MIB, mmap.MAP_PRIVATE) as memory:
        memory.madvise(mmap.MADV_HUGEPAGE)
        for offset in range(0, len(memory), mmap.PAGESIZE):
            memory[offset] = 1


def _restart(contender: Contender, folder: Path, number: int, mebibytes: int) -> float:
    for file in folder.glob("saved/checkpoint-*/*"):
        _drop_from_cache(file)
    _use_and_free_memory(2 * mebibytes)
    start = time.perf_counter()
    ductile = contender.library.prefix / "bin/ductile"
    with started([ductile, "restart", folder / "saved", "--from", str(number)]) as job:
        _await_word(job, "back")
        seconds = time.perf_counter() - start
        job.finish(TIME_LIMIT)
    return seconds


def _write_and_read(path: Path, mebibytes: int) -> dict[str, float]:
    block = bytearray(os.urandom(MIB))
    _use_and_free_memory(mebibytes)
    start = time.perf_counter()
    with path.open("wb", buffering=0) as output:
        for _ in range(mebibytes):
            output.write(block)
        os.fsync(output.fileno())
    written = time.perf_counter() - start
    _drop_from_cache(path)
    _use_and_free_memory(mebibytes)
    start = time.perf_counter()
    with path.open("rb", buffering=0) as source:
        while source.readinto(block):
            pass
    return {"write": written, "read": time.perf_counter() - start}


def _await_word(job: Running, word: str) -> None:
    deadline = time.monotonic() + TIME_LIMIT
    while not (has_ended := job.has_ended()) and word not in job.output() and time.monotonic() < deadline:
        time.sleep(0.002)
    if word not in job.output():
        raise Failure(
            f"the job {'ended without saying' if has_ended else 'never said'} {word}:\n{job.errors()}"
        )


def _drop_from_cache(path: Path) -> None:
    with path.open("rb") as file:
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def _reset_peak(pid: int) -> float:
    Path(f"/proc/{pid}/clear_refs").write_text("5")
    return _peak_mebibytes(pid)


def _peak_mebibytes(pid: int) -> float:
    return int(Path(f"/proc/{pid}/status").read_text().partition("VmHWM:")[2].split()[0]) / 1024

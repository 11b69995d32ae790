"""The methods for jobs across the hosts of the test rig."""

import json
import os
import sys
import time
from collections.abc import Mapping
from dataclasses import dataclass

from bench.methods import TIME_LIMIT, Contender, ended_requests, patience
from bench.samples import Absence, Sample, Series
from tests.cluster.rig.cluster import Rig
from tests.cluster.rig.host import Word, eventually
from tools.outside.commands import Failure


@dataclass(frozen=True)
class TwoHosts:
    """One job of the program `measure` serves all requests, with a rank on each host."""

    def sample(self, contender: Contender, requests: list[str]) -> Mapping[str, Series]:
        if os.geteuid() != 0:
            return _skipped(contender, requests)
        library = contender.library
        flags = [flag.replace("self,sm", "self,tcp") for flag in library.flags]
        if library.name == "openmpi":
            flags += ["--mca", "btl_tcp_if_include", "eth0"]
        # Each host believes that all cores are its own, so a launcher would bind both ranks to the first.
        cores = sorted(os.sched_getaffinity(0))
        script = f'exec taskset -c $((OMPI_COMM_WORLD_RANK ? {cores[-1]} : {cores[0]})) "$@"'
        command = ["sh", "-c", script, "bind", str(contender.programs / "measure"), *requests]
        with _rig(contender, 2) as rig:
            line = [*flags, "--bind-to", "none", "-H", "n1,n2", "-n", "2", *command]
            output = rig.head.start(library.prefix / "bin/mpiexec", *line).succeed(patience(library, 2))
        results = ended_requests(output)
        if results.keys() != set(requests):
            raise Failure(f"a job of {library.name} ended without its results:\n{output}")
        if any(sample.trips for series in results.values() for sample in series.samples):
            raise Failure(f"{library.name} has put both ranks on one host")
        return results


@dataclass(frozen=True)
class LostHost:
    """Milliseconds from noticing that the last host has crashed until its ranks run again on a spare."""

    hosts: int
    ranks_per_host: int
    jobs: int

    def sample(self, contender: Contender, requests: list[str]) -> Mapping[str, Series]:
        if os.geteuid() != 0:
            return _skipped(contender, requests)
        return {
            request: Series([self._recover(contender, request) for _ in range(self.jobs)])
            for request in requests
        }

    def _recover(self, contender: Contender, request: str) -> Sample:
        with _rig(contender, self.hosts + 1) as rig:
            hosts = ",".join(f"{name}:{self.ranks_per_host}" for name in rig.node_names)
            flags: list[Word] = ["--events", "events", "-H", hosts, "-n", self.hosts * self.ranks_per_host]
            job = rig.head.start("mpiexec", *flags, contender.programs / "measure", request)
            eventually(
                lambda: (rig.shared / "ready").exists() or job.returncode is not None, "the job's start"
            )
            rig.crash(f"n{self.hosts}")
            job.succeed(TIME_LIMIT)
            events = [json.loads(line) for line in (rig.shared / "events").read_text().splitlines()]
        lost, recovered = (
            [one["seconds"] for one in events if one["event"] == kind] for kind in ("host_lost", "recovered")
        )
        if len(lost) != 1 or len(recovered) != 1:
            raise Failure(
                f"the job lost {len(lost)} hosts and recovered {len(recovered)} times:\n{job.stderr}"
            )
        return Sample((recovered[0] - lost[0]) * 1000)


@dataclass(frozen=True)
class Evacuation:
    """Moves the ranks of one host to a spare. The requests are in seconds: `whole` for the command, and `stand`
    for the longest time that the job stands still."""

    ranks: int
    mebibytes_per_rank: int

    def sample(self, contender: Contender, requests: list[str]) -> Mapping[str, Series]:
        if os.geteuid() != 0:
            return _skipped(contender, requests)
        with _rig(contender, 2) as rig:
            flags: list[Word] = ["--job", "job", "-H", f"n1:{self.ranks},n2:{self.ranks}", "-n", self.ranks]
            job = rig.head.start("mpiexec", *flags, contender.programs / "filled", self.mebibytes_per_rank)
            eventually(lambda: "ready" in job.stdout or job.returncode is not None, "the job's start")
            start = time.perf_counter()
            rig.head.start("ductile", "evacuate", "job", "n1").succeed(TIME_LIMIT)
            whole = time.perf_counter() - start
            figures = {"whole": whole, "stand": float(job.succeed(TIME_LIMIT).split()[-1])}
        return {request: Series([Sample(figures[request])]) for request in requests}


def _rig(contender: Contender, nodes: int) -> Rig:
    return Rig(contender.library.prefix, nodes, visible=[contender.programs])


def _skipped(contender: Contender, requests: list[str]) -> Mapping[str, Series]:
    print(
        f"Skipping {', '.join(requests)} across hosts for {contender.library.name}: the rig needs root",
        file=sys.stderr,
    )
    return {request: Series(absence=Absence.NO_ROOT) for request in requests}

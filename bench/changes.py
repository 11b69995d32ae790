"""The methods for jobs that lose and gain processes."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from bench.libraries import OURS, Library
from bench.methods import Contender, Method, OwnJob
from bench.samples import Series


def _able_to_spawn(library: Library) -> Library:
    """The peers reach spawned processes only through a network, for which they get loopback."""
    if library.name == "openmpi":
        flags = tuple("self,sm,tcp" if flag == "self,sm" else flag for flag in library.flags)
        # Spawned ranks would find no core left to be bound to.
        return replace(library, flags=(*flags, "--mca", "btl_tcp_if_include", "lo"), binding_flags=())
    loopback = {"FI_PROVIDER": "tcp", "FI_TCP_IFACE": "lo"}
    if library.name == "mpich":
        # Its launcher cannot spawn once it has been asked to bind.
        environment = {**loopback, "MPIR_CVAR_CH4_NETMOD": "ofi"}
        return replace(library, binding_flags=(), environment=environment)
    if library.name == "intel":
        environment = {**library.environment, **loopback, "I_MPI_FABRICS": "shm:ofi", "I_MPI_SPAWN": "on"}
        return replace(library, environment=environment)
    return library


@dataclass(frozen=True)
class ChangingJob:
    """Each request gets so many fresh jobs of the program `measure`, in which ranks may die."""

    ranks: int
    jobs: int = 1
    # Ductile's Reinit needs no such flag, and ignores it.
    with_ulfm: bool = False

    def sample(self, contender: Contender, requests: list[str]) -> Mapping[str, Series]:
        library = _able_to_spawn(contender.library)
        flags = ("--with-ft", "ulfm") if self.with_ulfm else ()
        if library.name in OURS:
            flags += ("--max-recoveries", "2000")
        contender = replace(contender, library=replace(library, flags=library.flags + flags))
        return {request: self._repeat(contender, request) for request in requests}

    def _repeat(self, contender: Contender, request: str) -> Series:
        series = Series()
        for _ in range(self.jobs):
            taken = OwnJob(self.ranks).sample(contender, [request])[request]
            series = Series(series.samples + taken.samples, taken.absence)
            if series.absence:
                break
        return series


@dataclass(frozen=True)
class Rise:
    """One long job tells the rise in both `memory` and `descriptors`, which are the requests."""

    ranks: int
    work: str

    def sample(self, contender: Contender, requests: list[str]) -> Mapping[str, Series]:
        taken = ChangingJob(self.ranks).sample(contender, [self.work])[self.work]
        return {
            "memory": Series(taken.samples[:1], taken.absence),
            "descriptors": Series(taken.samples[1:], taken.absence),
        }


@dataclass(frozen=True)
class Beside:
    """Sets what Ductile does beside what the peers have to do instead."""

    ours: Method
    peers: Method

    def sample(self, contender: Contender, requests: list[str]) -> Mapping[str, Series]:
        return (self.ours if contender.library.name in OURS else self.peers).sample(contender, requests)

"""The MPI libraries that are compared: how to get each, build for it, and start its jobs."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from tools.outside.cache import Cache
from tools.outside.commands import Command, Failure
from tools.outside.packages import from_conda_forge

OURS = ("ductile", "ductile-mpich")
PEERS = ("mpich", "openmpi", "intel")
TITLES = {
    "ductile": "Ductile",
    "ductile-mpich": "Ductile, MPICH ABI",
    "mpich": "MPICH",
    "openmpi": "Open MPI",
    "intel": "Intel MPI",
}
PACKAGES = {"mpich": "mpich=5.0.2", "openmpi": "openmpi=5.0.11", "intel": "impi_rt=2021.17"}


@dataclass(frozen=True)
class Library:
    name: str
    prefix: Path
    include: Path
    soname: str
    flags: tuple[str, ...] = ()
    # Every library gets a core for each rank when there are enough. Those that do not by default are asked to.
    binding_flags: tuple[str, ...] = ()
    environment: Mapping[str, str] = field(default_factory=dict)
    # What its manual advises for more ranks than cores, where that beats its defaults.
    crowded_environment: Mapping[str, str] = field(default_factory=dict)

    @property
    def folder(self) -> Path:
        return self.prefix / "lib"

    def launch(self, ranks: int, command: Command) -> Command:
        binding = () if _is_crowded(ranks) else self.binding_flags
        return [self.prefix / "bin/mpiexec", *self.flags, *binding, "-n", str(ranks), *command]

    def environment_for(self, ranks: int) -> Mapping[str, str]:
        return {**self.environment, **(self.crowded_environment if _is_crowded(ranks) else {})}


def _is_crowded(ranks: int) -> bool:
    return ranks > len(os.sched_getaffinity(0))


def provide(name: str, ductile: Path, cache: Cache) -> Library:
    """Installs the library if it is a peer that the cache lacks."""
    if name in OURS:
        if not (ductile / "bin/mpiexec").exists():
            raise Failure(f"{ductile} has no bin/mpiexec; build Ductile first")
        if name == "ductile":
            return Library(name, ductile, ductile / "include", "libmpi_abi.so.1")
        return Library(name, ductile, ductile / "include/ductile/mpich", "libmpi.so.12")

    prefix = from_conda_forge(cache, name, [PACKAGES[name]])
    if name == "mpich":
        binding = ("-bind-to", "hwthread")
        throttle = {
            "MPIR_CVAR_CH4_PROGRESS_THROTTLE": "1",
            "MPIR_CVAR_CH4_PROGRESS_THROTTLE_NO_PROGRESS_COUNT": "1",
        }
        return Library(
            name,
            prefix,
            prefix / "include",
            "libmpi.so.12",
            binding_flags=binding,
            crowded_environment=throttle,
        )
    if name == "openmpi":
        shared_memory = ("--mca", "pml", "ob1", "--mca", "btl", "self,sm", "--mca", "osc", "^ucx")
        flags = (*shared_memory, "--oversubscribe", "--allow-run-as-root", "--use-hwthread-cpus")
        return Library(name, prefix, prefix / "include", "libmpi.so.40", flags, ("--bind-to", "hwthread"))
    # Intel's package has no header, and its library has MPICH's ABI.
    header_folder = provide("mpich", ductile, cache).include
    environment = {"I_MPI_FABRICS": "shm", "I_MPI_ROOT": str(prefix)}
    return Library(name, prefix, header_folder, "libmpi.so.12", environment=environment)

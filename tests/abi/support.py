"""What the tests of the ABIs share. DUCTILE_BUILD names the build tree."""

import os
import shutil
import unittest
from dataclasses import dataclass
from pathlib import Path

from tools.outside import commands
from tools.outside.cache import Cache, default_root
from tools.outside.packages import from_conda_forge, from_debian

BUILD = Path(os.environ["DUCTILE_BUILD"]).resolve()
HEADER_FOLDERS = {
    "standard": BUILD / "include",
    "mpich": BUILD / "include/ductile/mpich",
    "openmpi": BUILD / "include/ductile/openmpi",
}

needs_peers = unittest.skipUnless(
    shutil.which("micromamba") and shutil.which("apt-get"), "the peers come through micromamba and apt-get"
)


@dataclass(frozen=True)
class Release:
    name: str
    headers: Path
    libraries: Path


def open_mpi_releases():
    cache = Cache(default_root())
    [modules] = from_debian(cache, "libopenmpi-dev", "libopenmpi3").glob(
        "usr/lib/*/fortran/gfortran-mod-*/openmpi"
    )
    yield Release("Debian's 4.1", modules, modules.parents[2])
    prefix = from_conda_forge(cache, "openmpi", ["openmpi=5.0.11"])
    yield Release("conda-forge's 5.0", prefix / "include", prefix / "lib")


def run(*command, **options):
    return commands.run(command, 120, **options)


def standard_functions():
    """Every C function of MPI 5.0. A line of the file holds a name and its chapter."""
    lines = Path(__file__).with_name("mpi-5.0-functions.tsv").read_text().splitlines()
    return {line.split("\t")[0] for line in lines}

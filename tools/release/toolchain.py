"""Builds Ductile against glibc 2.28, with compilers and libraries from conda-forge."""

import platform
import subprocess
from collections.abc import Mapping
from pathlib import Path

from tools.outside.cache import Cache
from tools.outside.packages import from_conda_forge

CHECKOUT = Path(__file__).resolve().parents[2]
BUILD = CHECKOUT / "build/old-linux"
OLDEST_GLIBC = "2.28"
TRIPLE = f"{platform.machine()}-conda-linux-gnu"
PLATFORM = "linux-64" if platform.machine() == "x86_64" else f"linux-{platform.machine()}"

SPECS = (
    f"sysroot_{PLATFORM}={OLDEST_GLIBC}",
    f"gxx_impl_{PLATFORM}=12",
    f"gfortran_impl_{PLATFORM}=12",
    "fmt=9",
    "xxhash",
    "nlohmann_json",
    "libuv",
    "libsodium",
    "libhwloc=2.11",
    # The other builds bring 35 MB of Unicode tables.
    "libxml2=2.13.7=h0d44e9d*",
    "libfabric=1.22",
    "gtest",
)


class Toolchain:
    def __init__(self, cache: Cache):
        self.folder = from_conda_forge(cache, "old-linux", SPECS)
        self.glibc = self.folder / TRIPLE / "sysroot/lib64"

    def build(self, settings: Mapping[str, str]) -> None:
        """All uses share one tree, since their settings differ only in how programs are linked."""
        settings = {
            "CMAKE_TOOLCHAIN_FILE": str(CHECKOUT / "cmake/OldLinux.cmake"),
            "DUCTILE_TOOLCHAIN": str(self.folder),
            **settings,
        }
        definitions = [f"-D{name}={value}" for name, value in settings.items()]
        subprocess.run(["cmake", "-S", CHECKOUT, "-B", BUILD, "-G", "Ninja", *definitions], check=True)
        subprocess.run(["cmake", "--build", BUILD], check=True)

"""Debian's mpi4py, which is built for Open MPI, without that MPI. As a program, this prints its folder."""

from pathlib import Path

from tools.outside import packages
from tools.outside.cache import Cache, default_root


def provide() -> Path:
    """Returns a folder for PYTHONPATH."""
    return packages.from_debian(Cache(default_root()), "python3-mpi4py") / "usr/lib/python3/dist-packages"


if __name__ == "__main__":
    print(provide())

"""Installs packages from conda-forge and Debian into a folder, without privilege."""

import json
import operator
import os
import re
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path

from tools.outside.cache import Cache
from tools.outside.commands import Failure, run

TIME_LIMIT = 1800
CHANNEL = ("--override-channels", "--channel", "conda-forge")


def from_conda_forge(cache: Cache, name: str, specs: Sequence[str], unsolved: Sequence[str] = ()) -> Path:
    """Returns an environment with `specs`, and with the packages `unsolved` but not their dependencies."""

    def install(folder: Path) -> None:
        _micromamba("create", "--yes", "--prefix", str(folder), *CHANNEL, *specs)
        for spec in unsolved:
            _micromamba("install", "--yes", "--prefix", str(folder), _newest_build(spec))

    return cache.provide(name, "\n".join([*specs, *unsolved]), install)


def from_debian(cache: Cache, package: str, *more: str) -> Path:
    """Returns a folder with the packages' own files. Their dependencies, such as another MPI, stay away."""
    packages = [package, *more]
    return cache.provide(package, "\n".join(packages), lambda tree: _unpack(packages, tree))


def from_debian_with_needs(cache: Cache, name: str, wanted: Sequence[str]) -> Path:
    """Returns a folder with all that this machine lacks of the packages and their dependencies."""
    missing = _list_missing(wanted)
    return cache.provide(name, "\n".join(missing), lambda tree: _unpack(missing, tree))


def from_debian_for(cache: Cache, architecture: str, wanted: Sequence[str]) -> Path:
    """Returns the root of another architecture's system, with the packages and all their dependencies."""

    def install(tree: Path) -> None:
        with tempfile.TemporaryDirectory() as state:
            Path(state, "lists/partial").mkdir(parents=True)
            settings = {
                "APT::Architecture": architecture,
                "APT::Architectures": architecture,
                "Dir::State::lists": f"{state}/lists",
                "Dir::State::status": os.devnull,
                "Dir::Cache": state,
            }
            options = [f"--option={name}={value}" for name, value in settings.items()]
            _apt_get(*options, "update")
            _unpack(_list_missing(wanted, options), tree, options)
        # A link that starts at the root would lead a cross compiler to this machine's own files.
        for link in tree.rglob("*"):
            if link.is_symlink() and (target := link.readlink()).is_absolute():
                link.unlink()
                link.symlink_to(os.path.relpath(tree / target.relative_to("/"), link.parent.resolve()))

    return cache.provide(architecture, "\n".join(wanted), install)


def _list_missing(wanted: Sequence[str], options: Sequence[str] = ()) -> list[str]:
    plan = _apt_get(*options, "install", "--simulate", "--no-install-recommends", *wanted)
    return sorted(re.findall(r"^Inst (\S+)", plan, re.MULTILINE))


def _unpack(packages: Sequence[str], tree: Path, options: Sequence[str] = ()) -> None:
    for name in ("bin", "sbin", "lib"):
        (tree / "usr" / name).mkdir(parents=True)
        (tree / name).symlink_to(f"usr/{name}")
    with tempfile.TemporaryDirectory() as downloads:
        if packages:
            _apt_get(*options, "download", *packages, cwd=Path(downloads))
        for archive in Path(downloads).glob("*.deb"):
            script = 'dpkg --fsys-tarfile "$1" | tar --extract --keep-directory-symlink'
            run(["bash", "-o", "pipefail", "-c", script, "unpack", archive], TIME_LIMIT, cwd=tree)


def _apt_get(*arguments: str, cwd: Path | None = None) -> str:
    try:
        return run(["apt-get", *arguments], TIME_LIMIT, cwd=cwd)
    except Failure as failure:
        if os.geteuid() != 0:
            raise Failure(
                f"{failure}\nIf the package lists are old or absent, run apt-get update."
            ) from failure
    run(["apt-get", "update"], TIME_LIMIT)
    return run(["apt-get", *arguments], TIME_LIMIT, cwd=cwd)


def _newest_build(spec: str) -> str:
    builds = json.loads(_micromamba("search", "--json", *CHANNEL, spec))["result"]["pkgs"]
    if not builds:
        raise Failure(f"conda-forge has no package that matches {spec}")
    return str(max(builds, key=operator.itemgetter("build_number"))["url"])


def _micromamba(*arguments: str) -> str:
    if shutil.which("micromamba") is None:
        raise Failure(
            "micromamba is not on PATH. It installs the other MPI libraries and LAMMPS from conda-forge. "
            "It is one file and needs no privilege: install it as its manual says, then try again."
        )
    return run(["micromamba", *arguments], TIME_LIMIT)

"""Packs an installed tree with the libraries that a bare host lacks."""

import json
import platform
import re
import shutil
import subprocess
import tarfile
import tempfile
from collections.abc import Iterator
from pathlib import Path

from tools.outside.commands import Failure
from tools.release.toolchain import BUILD, OLDEST_GLIBC, Toolchain

# glibc and GCC's runtime are on every host. Of the second, RHEL 8 has the symbols of GCC 8.
ON_EVERY_HOST = re.compile(r"(lib(c|m|dl|rt|pthread|gcc_s)\.so|ld-linux).*")
NEWEST_SYMBOLS = {"GLIBC": OLDEST_GLIBC, "GCC": "8"}
# libfabric is loaded by name too, but is not bundled: only the site's own knows its network.
LOADED_BY_NAME = ("libhwloc.so.15",)
BUNDLE = "lib/ductile/bundled"
# These are compiled in.
HEADER_LIBRARIES = ("fmt", "xxhash", "nlohmann_json")


def binaries_in(tree: Path) -> Iterator[Path]:
    for path in tree.rglob("*"):
        if path.is_file() and not path.is_symlink() and path.read_bytes().startswith(b"\x7fELF"):
            yield path


def describe(binary: Path) -> str:
    return subprocess.check_output(["readelf", "--dynamic", "--version-info", binary], text=True)


def needs_of(binary: Path) -> set[str]:
    names = re.findall(r"\(NEEDED\).*\[(.*)\]", describe(binary))
    return {name for name in names if not ON_EVERY_HOST.match(name)}


def bundle_libraries(tree: Path, toolchain: Toolchain) -> set[str]:
    """Copies the libraries that the tree needs into it, and returns their names."""
    (tree / BUNDLE).mkdir()
    bundled: set[str] = set()
    wanted = set(LOADED_BY_NAME).union(*map(needs_of, binaries_in(tree)))
    while wanted:
        name = wanted.pop()
        if name not in bundled and not (tree / "lib" / name).exists():
            wanted |= needs_of(Path(shutil.copy(toolchain.folder / "lib" / name, tree / BUNDLE)))
            bundled.add(name)
    return bundled


def add_licences(tree: Path, toolchain: Toolchain, libraries: set[str]) -> None:
    for record in (toolchain.folder / "conda-meta").glob("*.json"):
        package = json.loads(record.read_text())
        if package["name"] in HEADER_LIBRARIES or {f"lib/{name}" for name in libraries} & set(
            package["files"]
        ):
            target = tree / "share/doc/ductile/licences" / f"{package['name']}-{package['version']}"
            shutil.copytree(Path(package["extracted_package_dir"]) / "info/licenses", target)


def require_portable(tree: Path) -> None:
    def as_numbers(version: str) -> list[int]:
        return [int(part) for part in version.split(".")]

    for binary in binaries_in(tree):
        for folders in re.findall(r"\(R(?:UN)?PATH\).*\[(.*)\]", describe(binary)):
            if not all(folder.startswith("$ORIGIN") for folder in folders.split(":")):
                raise Failure(f"{binary.name} looks for libraries in {folders}")
        needs = describe(binary).partition("Version needs section")[2]
        for library, version in re.findall(r"Name: (GLIBC|GCC)_([\d.]+)", needs):
            if as_numbers(version) > as_numbers(NEWEST_SYMBOLS[library]):
                raise Failure(f"{binary.name} needs {library} {version}, which RHEL 8 lacks")


def without_owner(member: tarfile.TarInfo) -> tarfile.TarInfo:
    member.uid = member.gid = 0
    member.uname = member.gname = ""
    return member


def pack(toolchain: Toolchain) -> Path:
    cache = (BUILD / "CMakeCache.txt").read_text()
    (version,) = re.findall(r"^CMAKE_PROJECT_VERSION:STATIC=(.*)", cache, re.MULTILINE)
    name = f"ductile-{version}-linux-{platform.machine()}"
    tarball = BUILD.parent / f"{name}.tar.gz"
    with tempfile.TemporaryDirectory() as scratch:
        tree = Path(scratch) / name
        subprocess.run(["cmake", "--install", BUILD, "--prefix", tree], check=True, stdout=subprocess.DEVNULL)
        add_licences(tree, toolchain, bundle_libraries(tree, toolchain))
        require_portable(tree)
        with tarfile.open(tarball, "w:gz") as archive:
            archive.add(tree, name, filter=without_owner)
    return tarball

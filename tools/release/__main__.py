import argparse
import shutil
import subprocess
import sys
from pathlib import Path

from tools import release
from tools.outside.cache import Cache, add_cache_option
from tools.outside.commands import Failure
from tools.release.tarball import BUNDLE, pack
from tools.release.toolchain import BUILD, Toolchain


def make_tarball(toolchain: Toolchain) -> int:
    toolchain.build(
        {
            "BUILD_TESTING": "OFF",
            "CMAKE_EXE_LINKER_FLAGS": "",
            "DUCTILE_COMMAND_RPATH": f"$ORIGIN/../{BUNDLE}",
        }
    )
    print(pack(toolchain))
    return 0


def copy_runtime(toolchain: Toolchain) -> Path:
    """Some tests change to another user, who may be unable to read the cache."""
    runtime = BUILD / "runtime"
    shutil.copytree(toolchain.glibc, runtime, dirs_exist_ok=True)
    for name in ("gcc_s", "stdc++", "uv", "sodium", "hwloc", "xml2", "z", "lzma", "iconv"):
        for library in toolchain.folder.glob(f"lib/lib{name}.so.*"):
            shutil.copy(library, runtime)
    return runtime


def test_on_old_linux(toolchain: Toolchain, words: list[str]) -> int:
    """The commands and the tests' programs run on glibc 2.28, and Linux refuses them its newer calls."""
    runtime = copy_runtime(toolchain)
    (loader,) = runtime.glob("ld-linux*")
    folders = f"{runtime}:{toolchain.folder}/lib"
    flags = f"-Wl,--dynamic-linker={loader},--disable-new-dtags,-rpath,{folders}"
    toolchain.build({"BUILD_TESTING": "ON", "CMAKE_EXE_LINKER_FLAGS": flags})
    ctest = ["ctest", "--test-dir", str(BUILD), "--output-on-failure", "--parallel", "2", *words]
    return subprocess.call([str(BUILD / "tests/system/without_system_call"), "new", *ctest])


def main() -> int:
    parser = argparse.ArgumentParser(prog="python3 -m tools.release", description=release.__doc__)
    add_cache_option(parser)
    parser.add_argument("action", choices=("pack", "test"))
    parser.add_argument("words", nargs=argparse.REMAINDER, help="for ctest")
    arguments = parser.parse_args()
    try:
        toolchain = Toolchain(Cache(arguments.cache))
        return (
            make_tarball(toolchain)
            if arguments.action == "pack"
            else test_on_old_linux(toolchain, arguments.words)
        )
    except (Failure, subprocess.CalledProcessError) as failure:
        print(failure, file=sys.stderr)
        return 1


sys.exit(main())

"""Writes the C headers, and the entry points of each ABI."""

import argparse
import tomllib
import zlib
from pathlib import Path

from . import profiling
from .binding import Binder
from .constants import ABIS, read_constants
from .functions import read_chapters
from .rendering import HEADER_FOLDERS, render


def main() -> None:
    parser = argparse.ArgumentParser(prog="bindings", description=__doc__)
    parser.add_argument("api", type=Path, help="the folder of the interface table")
    parser.add_argument("sources", type=Path, help="where the C++ files go")
    parser.add_argument("headers", type=Path, help="where the public headers go")
    parser.add_argument("version", help="the release, as 1.2.3")
    options = parser.parse_args()

    sections = read_constants(options.api / "constants.api")
    kinds = tomllib.loads((options.api / "kinds.toml").read_text())

    render("constants.hpp", options.sources / "mpi/constants.hpp", sections=sections)
    render("openmpi_objects.cpp", options.sources / "openmpi/objects.cpp", sections=sections)
    render("openmpi_cxx_constants.cpp", options.sources / "openmpi/cxx_constants.cpp")
    for abi in ABIS:
        chapters = read_chapters(options.api, abi)
        binder = Binder(abi, kinds, {section.name: section for section in sections})
        shared = {"abi": abi, "binder": binder, "sections": sections}
        headers = options.headers / HEADER_FOLDERS[abi]
        chained = [function for chapter in chapters for function in chapter.functions if function.is_chained]
        digest = zlib.crc32(" ".join([abi, *(function.name for function in chained)]).encode())
        for_tools = {"chained": chained, "digest": digest}
        render("mpi.h", headers / "mpi.h", chapters=chapters, version=options.version, **for_tools, **shared)
        render("qmpi.cpp", options.sources / abi / "qmpi.cpp", chained=chained, profiling=profiling, **shared)
        render("mpi-ext.h", headers / "mpi-ext.h")
        render("translation.hpp", options.sources / abi / "translation.hpp", **shared)
        render("handle_values.hpp", options.sources / abi / "handle_values.hpp", **shared)
        for chapter in chapters:
            render("chapter.cpp", options.sources / abi / f"{chapter.name}.cpp", chapter=chapter, **shared)


main()

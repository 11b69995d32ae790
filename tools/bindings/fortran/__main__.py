"""Writes mpif.h, the source of the Fortran modules, and the Fortran entry points of each ABI."""

import argparse
import tomllib
from pathlib import Path

from ..binding import Binder
from ..constants import ABIS, read_constants
from ..functions import Chapter, read_chapters
from ..rendering import HEADER_FOLDERS, render
from .arguments import Translator
from .constants import fortran_constants
from .entries import entries_of, has_entry, symbols
from .facts import Facts
from .procedures import Procedure, generics


def bound(translator: Translator, chapters: list[Chapter]) -> dict[str, list[Procedure]]:
    found = generics(translator, chapters)
    return {name: specifics for name, specifics in found.items() if all(map(has_entry, specifics))}


def main() -> None:
    parser = argparse.ArgumentParser(prog="bindings.fortran", description=__doc__)
    parser.add_argument("api", type=Path, help="the folder of the interface table")
    parser.add_argument("sources", type=Path, help="where the C++ and Fortran files go")
    parser.add_argument("headers", type=Path, help="where mpif.h goes")
    options = parser.parse_args()

    sections = read_constants(options.api / "constants.api")
    kinds = tomllib.loads((options.api / "kinds.toml").read_text())
    facts = Facts(options.api / "fortran.toml")

    for abi in ABIS:
        chapters = read_chapters(options.api, abi)
        binder = Binder(abi, kinds, {section.name: section for section in sections})
        old, new = (bound(Translator(binder, facts, is_f08), chapters) for is_f08 in (False, True))
        constants = list(fortran_constants(sections, abi))
        shared = {
            "abi": abi,
            "constants": constants,
            "values": {constant.name: constant.value for constant in constants},
            "handles": [section.name for section in sections if section.form == "handle"],
        }
        procedures = [procedure for specifics in (*old.values(), *new.values()) for procedure in specifics]
        if abi == "openmpi":
            procedures += [each.without_descriptors() for each in procedures if each.has_descriptors]
        headers = options.headers / HEADER_FOLDERS[abi]
        sources = options.sources / abi
        render("fortran/mpif.h", headers / "mpif.h", generics=old, **shared)
        render("fortran/mpif-ext.h", headers / "mpif-ext.h")
        render("fortran/definitions.f90", sources / "definitions.f90", **shared)
        render("fortran/interfaces.f90", sources / "interfaces.f90", old=old, new=new, **shared)
        entries = entries_of(procedures)
        render("fortran/entries.cpp", sources / "entries.cpp", entries=entries, symbols=symbols, **shared)


main()

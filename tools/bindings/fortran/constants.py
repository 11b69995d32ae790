"""The constants of the table, as Fortran has them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from ..constants import Section

C_ONLY = re.compile(r"MPI_(T|F)_|OMPI_REINIT_|MPIX_GPU_")
# MPI 3 removed these. Where typing is implicit, a program that names a missing constant would compile.
REMOVED_MARKERS = ("MPI_LB", "MPI_UB")
REMOVED_COMBINERS = {"HVECTOR": 5, "HINDEXED": 8, "STRUCT": 11}
INTEGER = re.compile(r"-?(0x[0-9a-fA-F]+|\d+)")


@dataclass(frozen=True)
class FortranConstant:
    name: str
    value: int
    # Its type in mpi_f08, if it is a handle.
    handle: str = ""
    kind: int = 4


def signed(value: int) -> int:
    return value - (1 << 32) if value >= 1 << 31 else value


def values_of(sections: list[Section], abi: str) -> dict[str, int]:
    constants = [constant for section in sections for constant in section.constants]
    texts = {each.name: str(each.core_value) for each in constants if each.name in REMOVED_MARKERS}
    texts |= {each.name: text for each in constants if (text := each.integer(abi))}
    resolved = {name: texts.get(text, text) for name, text in texts.items()}
    return {name: signed(int(text, 0)) for name, text in resolved.items() if INTEGER.fullmatch(text)}


def adjustment(section: Section, name: str, abi: str) -> int:
    if section.name == "limits" and name.startswith("MPI_MAX_"):
        return -1  # A Fortran string has no terminator.
    if (
        abi == "mpich"
        and section.name == "keyval"
        and name.startswith("MPI_")
        and name != "MPI_KEYVAL_INVALID"
    ):
        return 1
    return 0


def fortran_constants(sections: list[Section], abi: str) -> Iterator[FortranConstant]:
    values = values_of(sections, abi)
    yield FortranConstant("MPI_INTEGER_KIND", 4)
    for name in ("ADDRESS", "OFFSET", "COUNT"):
        yield FortranConstant(f"MPI_{name}_KIND", 8)
    yield FortranConstant("MPI_STATUS_SIZE", values["MPI_F_STATUS_SIZE"])
    for name in ("SOURCE", "TAG", "ERROR"):
        yield FortranConstant(f"MPI_{name}", values[f"MPI_F_{name}"] + 1)
    yield FortranConstant("MPI_DISPLACEMENT_CURRENT", values["MPI_DISPLACEMENT_CURRENT"], kind=8)
    for name, value in REMOVED_COMBINERS.items():
        yield FortranConstant(f"MPI_COMBINER_{name}_INTEGER", value - 1 if abi == "openmpi" else value)
    for section in sections:
        if section.form in ("cast", "enum"):
            continue
        handle = f"MPI_{section.name}" if section.form == "handle" else ""
        for name in (constant.name for constant in section.constants):
            if name in values and not C_ONLY.match(name):
                yield FortranConstant(name, values[name] + adjustment(section, name, abi), handle)

"""Reads api/constants.api."""

import itertools
import re
from dataclasses import dataclass, field
from pathlib import Path

ABI_TITLES = {"standard": "standard", "mpich": "MPICH", "openmpi": "Open MPI"}
ABIS = tuple(ABI_TITLES)

CXX_KEYWORDS = {"char", "short", "int", "long", "unsigned", "float", "double"}


@dataclass(frozen=True)
class HashTable:
    """A pair stands at the 32-bit product of its first number and the factor, shifted right."""

    factor: int
    shift: int
    entries: list[tuple[int, int]]


@dataclass(frozen=True)
class Constant:
    name: str
    columns: dict[str, str]

    def value(self, abi: str) -> str | None:
        """The value as C text, or None if the ABI lacks the constant."""
        text = self.columns[abi]
        return None if text == "-" or text.startswith("(") else text.partition(":")[0]

    def integer(self, abi: str) -> str | None:
        """The value in Fortran, which differs for a handle that is a symbol in C."""
        return self.columns[abi].rpartition(":")[2] if self.value(abi) else None

    @property
    def is_alias(self) -> bool:
        return self.columns["standard"].lstrip("(").startswith("MPI")

    @property
    def core_value(self) -> int:
        return int(self.columns["standard"].strip("()"), 0)

    @property
    def core_name(self) -> str:
        name = self.name.split("_", 1)[1].lower()
        return name + "_" if name in CXX_KEYWORDS else re.sub("^2", "two_", name)


@dataclass(frozen=True)
class Section:
    form: str
    name: str
    constants: list[Constant] = field(default_factory=list)

    @property
    def originals(self) -> list[Constant]:
        return [constant for constant in self.constants if not constant.is_alias]

    def members(self, abi: str) -> list[Constant]:
        return [constant for constant in self.originals if constant.value(abi)]

    def by_integer(self, abi: str) -> list[Constant | None]:
        """The handles, each at the index of its value in Fortran."""
        found = {int(constant.integer(abi) or 0): constant for constant in self.members(abi)}
        return [found.get(index) for index in range(max(found) + 1)]

    def pairs(self, abi: str) -> list[tuple[int, int]]:
        """Each member's number in the ABI and in the core."""
        values = ((constant.value(abi), constant.core_value) for constant in self.originals)
        return [(int(value, 0), core) for value, core in values if value is not None]

    def hash_table(self, abi: str) -> HashTable:
        """A table in which no two pairs collide.

        A gap repeats a pair that belongs elsewhere, and so matches nothing.
        """
        pairs = self.pairs(abi)
        shift = 32 - (4 * len(pairs)).bit_length()
        for attempt in itertools.count(1):
            factor = attempt * 0x9E3779B1 % 2**32
            placed = {(value * factor % 2**32) >> shift: (value, core) for value, core in pairs}
            if len(placed) == len(pairs):
                break
        return HashTable(factor, shift, [placed.get(index, pairs[0]) for index in range(2 ** (32 - shift))])

    def permutation(self, abi: str) -> list[tuple[int, int]]:
        """The numbers that change on their way into the core.

        An ordinary number that the core would take for a member moves to a number that a member has left,
        so the translation is one to one and no bad argument turns into a good one.
        """
        pairs = self.pairs(abi)
        in_abi = {value for value, _ in pairs}
        in_core = {core for _, core in pairs}
        pairs += zip(sorted(in_core - in_abi), sorted(in_abi - in_core))
        return [(value, core) for value, core in pairs if value != core]


def read_constants(path: Path) -> list[Section]:
    sections: list[Section] = []
    for line in path.read_text().splitlines():
        if line.startswith("["):
            form, name = line.strip("[]").split(maxsplit=1)
            sections.append(Section(form, name))
        elif line and not line.startswith("#"):
            name, *values = line.split()
            sections[-1].constants.append(Constant(name, dict(zip(ABIS, values, strict=True))))
    return sections

"""Reads api/functions/*.api, and expands each entry into the functions that it stands for."""

import re
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Iterator

ENTRY = re.compile(
    r"(?P<name>\w+)\((?P<parameters>.*)\)(?: -> (?P<result>\S+))?(?P<flags>(?: \w+)*)(?: = (?P<target>\S+))?"
)
PARAMETER = re.compile(
    r'(?P<name>\w+): (?:(?P<mode>out|inout|later|lazy|counted|defaulted) )?(?P<kind>\w+|"[^"]+")(?P<optional>\?)?(?:\[(?P<length>\w*)\])?'
)
# The kinds of mpi::CollectiveCall.
COLLECTIVE_KINDS = ("collective", "joining", "agreeing")
FLAGS = {
    *COLLECTIVE_KINDS,
    "large",
    "width",
    "forms",
    "hot",
    "short",
    "direct",
    "variadic",
    "raise_on_errhandler",
    "raise_on_file",
    "never_raise",
    "unprefixed",
    "only_mpich",
    "only_openmpi",
}


@dataclass(frozen=True)
class Parameter:
    name: str
    kind: str
    mode: str = "in"
    is_optional: bool = False
    # None for a scalar, and empty for an array whose length is no parameter.
    length: str | None = None

    @property
    def is_output(self) -> bool:
        return self.mode in ("out", "inout", "later")


@dataclass(frozen=True)
class Function:
    name: str
    parameters: tuple[Parameter, ...]
    result: str | None
    flags: frozenset[str]
    # The function to call, or None if this one is unsupported.
    target: str | None
    is_large: bool = False
    form: str = "blocking"

    @property
    def has_short_path(self) -> bool:
        return "short" in self.flags and not self.is_large

    @property
    def is_chained(self) -> bool:
        """Whether QMPI tools can intercept the function."""
        return self.name.startswith("MPI")

    @property
    def synonyms(self) -> list[str]:
        """The function's other names. Open MPI 4 has the persistent collectives as extensions."""
        if self.form == "persistent" and not self.is_large:
            return [self.name.replace("MPI_", "MPIX_")]
        return [self.name.replace("MPIX_", "MPI_")] if "unprefixed" in self.flags else []

    def is_in(self, abi: str) -> bool:
        return all(flag == f"only_{abi}" for flag in self.flags if flag.startswith("only_"))


@dataclass
class Chapter:
    name: str
    title: str = ""
    headers: list[str] = field(default_factory=list)
    functions: list[Function] = field(default_factory=list)


def parse_parameter(text: str) -> Parameter:
    match = PARAMETER.fullmatch(text)
    if match is None:
        raise ValueError(f"cannot read the parameter '{text}'")
    return Parameter(
        match["name"], match["kind"], match["mode"] or "in", bool(match["optional"]), match["length"]
    )


def parse_entry(text: str, is_supported: bool) -> Function:
    match = ENTRY.fullmatch(text)
    if match is None or not FLAGS.issuperset(match["flags"].split()):
        raise ValueError(f"cannot read the entry '{text}'")
    parameters = tuple(parse_parameter(part) for part in match["parameters"].split(", ") if part)
    target = match["target"] or match["name"].split("_", 1)[1].lower()
    flags = frozenset(match["flags"].split())
    return Function(match["name"], parameters, match["result"], flags, target if is_supported else None)


def forms_of(function: Function) -> Iterator[Function]:
    yield function
    if "forms" in function.flags:
        request = Parameter("request", "Request", "out")
        info = Parameter("info", "Info", is_optional=True)
        cold = replace(function, flags=function.flags - {"hot"})
        nonblocking_name = "MPI_I" + function.name.removeprefix("MPI_").lower()
        yield replace(cold, name=nonblocking_name, parameters=(*cold.parameters, request), form="nonblocking")
        yield replace(
            cold, name=cold.name + "_init", parameters=(*cold.parameters, info, request), form="persistent"
        )


def expand(entry: Function) -> Iterator[Function]:
    for function in forms_of(entry):
        yield function
        if "large" in function.flags:
            yield replace(function, name=function.name + "_c", is_large=True)


def read_chapter(path: Path) -> Chapter:
    chapter = Chapter(path.stem)
    is_supported = False
    # An indented line continues the one before it.
    for line in re.sub(r"\n +", " ", path.read_text()).splitlines():
        word, _, rest = line.partition(" ")
        if word == "chapter":
            chapter.title = rest
        elif word == "include":
            chapter.headers.append(rest)
            is_supported = True
        elif word == "unsupported":
            is_supported = False
        elif line and not line.startswith("#"):
            chapter.functions += expand(parse_entry(line, is_supported))
    return chapter


def read_chapters(api: Path, abi: str) -> list[Chapter]:
    chapters = map(read_chapter, sorted((api / "functions").glob("*.api")))
    return [
        replace(chapter, functions=[function for function in chapter.functions if function.is_in(abi)])
        for chapter in chapters
    ]

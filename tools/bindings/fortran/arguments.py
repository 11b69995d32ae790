"""Finds a parameter's form in Fortran: from its C type, and then from api/fortran.toml."""

import re
from dataclasses import dataclass, replace

from ..binding import Binder
from ..functions import Function, Parameter
from .facts import Facts

C_TYPE = re.compile(r"(?P<const>const )?(?P<base>\w+) ?(?P<stars>\**)")

INTEGERS = {
    "int": "integer",
    "MPI_Fint": "integer",
    "MPI_Aint": "integer(kind=MPI_ADDRESS_KIND)",
    "MPI_Offset": "integer(kind=MPI_OFFSET_KIND)",
    "MPI_Count": "integer(kind=MPI_COUNT_KIND)",
}


class NoFortranForm(Exception):
    """The function gets no binding."""


@dataclass(frozen=True)
class Argument:
    """api/README.md explains the fields that api/fortran.toml can set."""

    parameter: Parameter
    c_type: str
    name: str
    intent: str
    type: str = ""
    shape: str = ""
    receive: str = "void*"
    passed: str = ""
    length: str = ""
    section: str = ""
    absent: bool = False
    c_pointer_form: bool = False
    # Whether the library may write to it after the call has returned.
    is_late: bool = False

    @property
    def variable(self) -> str:
        return self.parameter.name + "_"

    @property
    def characters(self) -> str:
        """The hidden argument that holds a string's length."""
        return self.parameter.name + "_characters"

    @property
    def is_string(self) -> bool:
        return self.type.startswith("character")


def makes_request(function: Function) -> bool:
    return any(each.kind == "Request" and each.mode == "out" for each in function.parameters)


@dataclass(frozen=True)
class Translator:
    binder: Binder
    facts: Facts
    is_f08: bool

    def argument(self, function: Function, parameter: Parameter) -> Argument:
        argument = self._by_c_type(function, parameter)
        argument = replace(argument, **self.facts.about(function, parameter, self.is_f08))
        if argument.is_string:
            argument = replace(argument, receive="char*")
        if argument.type == "choice":
            argument = replace(argument, passed="buffer({self})")
        if not (argument.passed and (argument.type or argument.absent)):
            raise NoFortranForm(f"{parameter.name} is a {argument.c_type}")
        if "{length}" in argument.passed and not argument.length:
            raise NoFortranForm(f"the length of {parameter.name} is not known")
        return argument

    def _by_c_type(self, function: Function, parameter: Parameter) -> Argument:
        declaration = self.binder.declaration(parameter, function.is_large)
        c_type = re.sub(rf" {parameter.name}(\[\])?", lambda found: "*" if found[1] else "", declaration)
        match = C_TYPE.match(c_type)
        if match is None:
            raise NoFortranForm(f"{parameter.name} is a {c_type}")
        base, is_pointer = match["base"], bool(match["stars"])
        is_input = bool(match["const"]) or not is_pointer
        is_array = parameter.length is not None
        intent = "in" if is_input else "out" if parameter.mode == "out" and not is_array else "inout"
        plain = Argument(parameter, c_type, parameter.name, intent, shape="(*)" if is_array else "")
        if len(match["stars"]) > 1:
            return plain
        if base in INTEGERS:
            return replace(
                plain,
                type="logical" if parameter.kind == "bool" else INTEGERS[base],
                shape="(*)" if is_array or (is_pointer and is_input) else "",
                receive=base + "*",
                passed="{self}" if is_pointer else "*{self}",
                is_late=not is_input and makes_request(function) and parameter.kind != "Request",
            )
        if self.binder.is_handle(base.removeprefix("MPI_")):
            return self._handle(function, plain, base, is_pointer)
        if base == "MPI_Status" and is_pointer:
            return self._status(plain)
        if base == "char" and is_pointer:
            return self._string(function, plain)
        if parameter.kind in ("buffer", "source_buffer"):
            return replace(plain, type="choice")
        if re.search("_function(_c)?$", base):
            procedure = f"procedure({base})" if self.is_f08 else "external"
            return replace(plain, type=procedure, intent="", receive="Procedure")
        return plain

    def _handle(self, function: Function, plain: Argument, base: str, is_pointer: bool) -> Argument:
        parameter = plain.parameter
        handle = replace(plain, type=f"type({base})" if self.is_f08 else "integer", receive="int*")
        # The entry point stores an output that the table declares as a handle. Any other is the core's to write.
        is_stored = self.binder.is_handle(parameter.kind) and parameter.mode in ("out", "inout")
        is_late = plain.intent != "in" and makes_request(function) and not is_stored
        if self.binder.abi == "mpich" and base != "MPI_File":
            return replace(handle, passed="{self}" if is_pointer else "*{self}", is_late=is_late)
        if parameter.length is not None:
            flow = "out" if parameter.mode == "out" else plain.intent
            length = f"*{{{parameter.length}}}" if parameter.length else ""
            return replace(
                handle, passed=f"Handles<{base}>({{self}}, {{length}}, Flow::{flow})", length=length
            )
        if is_late:
            return replace(handle, passed=f"staging.handle<{base}>({{self}})", is_late=True)
        if is_pointer:
            adapter = "OutHandle" if plain.intent == "out" else "InOutHandle"
            return replace(handle, passed=f"{adapter}<{base}>({{self}})")
        return replace(handle, passed=f"from_integer<{base}>(*{{self}})")

    def _status(self, plain: Argument) -> Argument:
        # MPI_STATUS_IGNORE must not be taken for an output, which the compiler may overwrite.
        status = replace(plain, intent="in" if plain.intent == "in" else "", receive="MPI_Status*")
        status = replace(status, passed="status({self})")
        if self.is_f08:
            return replace(status, type="type(MPI_Status)")
        return replace(
            status, type="integer", shape="(MPI_STATUS_SIZE, *)" if plain.shape else "(MPI_STATUS_SIZE)"
        )

    @staticmethod
    def _string(function: Function, plain: Argument) -> Argument:
        string = replace(plain, type="character(len=*)", shape="")
        if plain.intent == "in":
            return replace(string, passed="String({self}, {characters}, Blanks::after)")
        if makes_request(function):
            return replace(string, intent="inout", passed="staging.text({self}, {characters})", is_late=True)
        return replace(string, intent="inout", passed="Text({self}, {characters})")

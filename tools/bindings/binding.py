"""Turns a function of the table into the pieces of its C entry point, for one ABI."""

from dataclasses import dataclass
from typing import Any

from .constants import Section
from .functions import COLLECTIVE_KINDS, Function, Parameter

# The kinds of object that lead to an error handler, the most telling first.
ERROR_SOURCES = ("Comm", "Session", "File", "Win", "Group")

# What every C width of these kinds becomes in the core. Any other integer stays an int.
WIDE_KINDS = {
    "count",
    "size",
    "number",
    "displacement",
    "units",
    "aint",
    "offset",
    "wide",
    "count_or_undefined",
    "partition_count",
}

# How the communicator is found from the argument that a collective call is on.
COMMUNICATOR_OF = {"Comm": "{}_", "Win": "{}_.comm()", "File": "*{}_.comm"}

FORM_ARGUMENTS = {"blocking": 0, "nonblocking": 1, "persistent": 2}


@dataclass(frozen=True)
class Binder:
    abi: str
    kinds: dict[str, dict[str, Any]]
    sections: dict[str, Section]

    def is_handle(self, kind: str) -> bool:
        return kind in self.sections and self.sections[kind].form == "handle"

    def c_type(self, kind: str, is_large: bool = False) -> str:
        if kind.startswith('"'):
            return kind.strip('"')
        if kind in self.sections:
            return {"handle": f"MPI_{kind}", "enum": kind}.get(self.sections[kind].form, "int")
        types = self.kinds[kind]
        return str(types.get(self.abi) or (is_large and types.get("large")) or types["c"])

    def declaration(self, parameter: Parameter, is_large: bool) -> str:
        base, bracket, dimensions = self.c_type(parameter.kind, is_large).partition("[")
        # Compilers warn when a constant such as MPI_STATUSES_IGNORE is given for an array, so all are pointers.
        if parameter.length is not None and not parameter.is_output:
            return f"const {base}* {parameter.name}"
        if parameter.is_output and not self.kinds.get(parameter.kind, {}).get("whole"):
            return f"{base}* {parameter.name}"
        return f"{base} {parameter.name}{bracket}{dimensions}"

    def prototype(
        self, function: Function, prefix: str = "", name: str = "", is_chained: bool = False
    ) -> str:
        parameters = ["QMPI_Context context", "int tool_id"] if is_chained else []
        parameters += [self.declaration(parameter, function.is_large) for parameter in function.parameters]
        if "variadic" in function.flags:
            parameters.append("...")
        result = self.c_type(function.result or "int")
        return f"{result} {prefix}{name or function.name}({', '.join(parameters) or 'void'})"

    def adapter(self, parameter: Parameter) -> str:
        """The function of src/abi/arguments/arguments.hpp that converts the argument."""
        kind = parameter.kind
        is_array = parameter.length is not None
        space = ("out_array" if parameter.is_output else "array") if is_array else parameter.mode
        if parameter.is_optional and parameter.is_output:
            space = f"optional_{space}"
        if self.is_handle(kind):
            name = "optional_handle" if parameter.is_optional and not parameter.is_output else "handle"
            return f"{space}::{name}<mpi::{kind}>"
        if kind in self.sections:
            return f"{space}::constant<group::{kind}>"
        if is_array:
            return f"{space}::{'wide' if kind in WIDE_KINDS else kind.replace('int', 'narrow')}"
        name = self.kinds[kind].get("adapter", kind)
        if name in ("number", "count", "length"):
            return f"{space}::{name}<{'Count' if kind in WIDE_KINDS else 'int'}>"
        return f"{space}::{name}"

    def conversion(self, function: Function, parameter: Parameter) -> str:
        if parameter.kind.startswith('"'):
            return parameter.name
        length = f", {parameter.length}" if parameter.length else ""
        if parameter.mode == "counted":
            length = f", {function.parameters[function.parameters.index(parameter) - 1].name}"
        return f'{self.adapter(parameter)}("{parameter.name}", {parameter.name}{length})'

    @staticmethod
    def core_arguments(function: Function) -> str:
        arguments = [
            f"{parameter.name}_.value" if parameter.is_output else f"{parameter.name}_"
            for parameter in function.parameters
        ]
        if "forms" in function.flags:
            shared = len(arguments) - FORM_ARGUMENTS[function.form]
            arguments[shared:] = [f"mpi::Form::{function.form}({', '.join(arguments[shared:])})"]
        if "width" in function.flags:
            arguments.append("mpi::Width::large" if function.is_large else "mpi::Width::small")
        return ", ".join(arguments)

    @staticmethod
    def collective_call(function: Function) -> str | None:
        """The arguments of the function's mpi::CollectiveCall, if it needs one."""
        kind = next((kind for kind in COLLECTIVE_KINDS if kind in function.flags), None)
        if kind is None:
            return None
        for parameter in function.parameters:
            if parameter.kind in COMMUNICATOR_OF and parameter.mode == "in":
                comm = COMMUNICATOR_OF[parameter.kind].format(parameter.name)
                return f"{comm}, mpi::CollectiveCall::Kind::{kind}"
        raise ValueError(f"{function.name} is {kind}, but takes no communicator, window or file")

    @staticmethod
    def error_source(function: Function) -> str:
        """The handle from which the error handler is found."""
        if "raise_on_file" in function.flags:
            return "mpi::constant::file_null"
        if "never_raise" in function.flags:
            return "mpi::constant::errors_return"
        for kind in ("Errhandler",) if "raise_on_errhandler" in function.flags else ERROR_SOURCES:
            for parameter in function.parameters:
                if parameter.kind == kind and parameter.mode not in ("out", "later"):
                    return f"error_source<mpi::{kind}>({parameter.name})"
        return "mpi::Handle{}"

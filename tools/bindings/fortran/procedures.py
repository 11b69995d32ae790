"""Turns the functions of the table into Fortran procedures: their interfaces, and their entry points."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from ..functions import Chapter, Function
from .arguments import INTEGERS, Argument, NoFortranForm, Translator, makes_request
from .facts import small_name

RESULTS = {**INTEGERS, "double": "real(kind=8)"}
IMPORTED_NAME = re.compile(r"MPI_\w+")


@dataclass(frozen=True)
class Procedure:
    function: Function
    arguments: tuple[Argument, ...]
    is_f08: bool
    # The C type of a function's result, and empty for a subroutine.
    result: str
    has_ierror: bool
    # For how long the library uses the buffers, as a member of Until in src/abi/fortran/staging.hpp.
    until: str
    # A collective's count and datatype do not describe the whole of a buffer.
    is_collective: bool
    suffix: str = ""
    # The function's synonym by which it goes, if any.
    synonym: str = ""

    @property
    def name(self) -> str:
        return (self.synonym or self.function.name) + self.suffix

    @property
    def dummies(self) -> list[Argument]:
        return [argument for argument in self.arguments if not argument.absent]

    @property
    def has_descriptors(self) -> bool:
        return self.suffix == "_f08ts"

    def without_descriptors(self) -> "Procedure":
        """The procedure of a mpi_f08 that passes buffers by their addresses, as Open MPI's does."""
        return replace(self, suffix="_f08")

    @property
    def keeps_buffer(self) -> bool:
        """Whether it needs the program's own array. src/abi/fortran/c_descriptor.hpp says why that takes BIND(C)."""
        is_kept = self.until != "call_returns" or any(argument.section for argument in self.arguments)
        return self.has_descriptors and is_kept

    def binding_label(self, prefix: str) -> str:
        return f"{prefix}{self.synonym or self.function.name}_cfi".lower()

    @property
    def signature(self) -> list[str]:
        """What a generic interface can tell apart."""
        return [
            re.sub(r"\(kind=.*", "*8", each.type) for each in self.dummies if "procedure" not in each.type
        ]

    @property
    def dummy_names(self) -> str:
        return ", ".join([argument.name for argument in self.dummies] + ["ierror"] * self.has_ierror)

    @property
    def result_type(self) -> str:
        return RESULTS[self.result]

    def declarations(self) -> list[str]:
        lines = [line for argument in self.dummies for line in self._declare(argument)]
        if self.has_ierror:
            lines.append("integer, optional, intent(out) :: ierror" if self.is_f08 else "integer :: ierror")
        used = " ".join([*lines, self.result_type if self.result else ""])
        if names := sorted(set(IMPORTED_NAME.findall(used))):
            lines.insert(0, "import :: " + ", ".join(names))
        if "c_ptr" in used:
            lines.insert(0, "use, intrinsic :: iso_c_binding, only: c_ptr")
        return lines

    def _declare(self, argument: Argument) -> Iterator[str]:
        # Without TARGET, gfortran takes it that the callee keeps no pointer to the variable.
        if argument.type == "any" or (argument.type == "choice" and not self.is_f08):
            yield f"!GCC$ ATTRIBUTES NO_ARG_CHECK :: {argument.name}"
            yield f"type(*), target :: {argument.name}(*)"
            return
        words, shape, intent, is_kept = [argument.type], argument.shape, argument.intent, argument.is_late
        if argument.type == "choice":
            words, shape = ["type(*)"], "(..)"
            intent = "in" if intent == "in" and argument.section != "location" else ""
            is_kept = self.until != "call_returns" or bool(argument.section)
        if self.is_f08 and intent and argument.type != "external":
            words.append(f"intent({intent})")
        if is_kept:
            words += ["asynchronous", "target"] if self.is_f08 else ["target"]
        yield f"{', '.join(words)} :: {argument.name}{shape}"


def translate(translator: Translator, chapter: Chapter, function: Function) -> Procedure:
    facts = translator.facts
    arguments = tuple(translator.argument(function, parameter) for parameter in function.parameters)
    types = [argument.type for argument in arguments]
    if "choice" in types and any(argument.is_string for argument in arguments[types.index("choice") :]):
        raise NoFortranForm("a buffer of characters would bring a hidden length, before that of the string")
    result = translator.binder.c_type(function.result) if function.result else ""
    if result and result not in RESULTS:
        raise NoFortranForm(f"it returns a {result}")
    until = "request_completes" if makes_request(function) else "call_returns"
    procedure = Procedure(
        function,
        arguments,
        translator.is_f08,
        result,
        has_ierror=not result and not facts.lists("without_ierror", function),
        until="later" if facts.lists("outlasting", function) else until,
        is_collective=chapter.name == "collectives",
    )
    if translator.is_f08:
        return replace(procedure, suffix="_f08ts" if "choice" in types else "_f08")
    return procedure


def with_c_pointer(procedure: Procedure) -> Procedure:
    arguments = (
        replace(each, type="type(c_ptr)") if each.c_pointer_form else each for each in procedure.arguments
    )
    return replace(procedure, arguments=tuple(arguments), suffix="_cptr")


def generics(translator: Translator, chapters: list[Chapter]) -> dict[str, list[Procedure]]:
    """The specific procedures behind each name that a program can call."""
    facts = translator.facts
    found: dict[str, list[Procedure]] = {}
    for chapter in chapters:
        for function in chapter.functions:
            is_left_out = (
                facts.lists("not_in_f08", function) if translator.is_f08 else function.name.endswith("_c")
            )
            if is_left_out or facts.lists("c_only", function):
                continue
            try:
                procedure = translate(translator, chapter, function)
            except NoFortranForm:
                continue
            add(found, procedure)
            found |= {name: [replace(procedure, synonym=name)] for name in function.synonyms}
    return found


def add(found: dict[str, list[Procedure]], procedure: Procedure) -> None:
    specifics = found.setdefault(small_name(procedure.function), [])
    if all(procedure.signature != other.signature for other in specifics):
        specifics.append(procedure)
    elif any("procedure" in argument.type for argument in procedure.arguments):
        found[procedure.function.name] = [procedure]
    if not procedure.is_f08 and any(argument.c_pointer_form for argument in procedure.arguments):
        specifics.append(with_c_pointer(procedure))

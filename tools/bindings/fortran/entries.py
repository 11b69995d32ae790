"""Makes the C++ entry point of a Fortran procedure."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from .arguments import Argument, NoFortranForm
from .procedures import Procedure

# The kinds of object whose handler gets an error that the entry point finds itself.
ERROR_SOURCES = ("Comm", "Win", "File", "Session", "Message")


@dataclass(frozen=True)
class Entry:
    c_name: str
    result: str
    parameters: tuple[str, ...]
    # The statements that come before the call, and the call's arguments.
    preparations: tuple[str, ...]
    arguments: tuple[str, ...]
    has_ierror: bool
    error_source: str
    request: str
    # The procedures that it serves. The calling conventions of mpif.h and mpi_f08 are often the same.
    procedures: list[Procedure] = field(compare=False, default_factory=list)

    @property
    def c_parameters(self) -> list[str]:
        """Those of the twin with BIND(C)."""
        return [parameter.replace("ArrayDescriptor*", "CDescriptor*") for parameter in self.parameters]

    @property
    def forwarded(self) -> list[str]:
        """What that twin passes to this entry point."""
        typed_names = (parameter.rpartition(" ") for parameter in self.parameters)
        return [
            f"Converted({name})" if kind.endswith("Descriptor*") else name for kind, _, name in typed_names
        ]


def expression(procedure: Procedure, position: int) -> str:
    arguments = procedure.arguments
    argument = arguments[position]
    names = {each.parameter.name: each.variable for each in arguments}
    names |= {f"characters_of_{each.parameter.name}": each.characters for each in arguments}
    names |= dict(zip(("first", "second"), (each.variable for each in arguments)))
    names |= {"self": argument.variable, "previous": arguments[position - 1].variable}
    names |= {"characters": argument.characters, "c_type": argument.c_type}
    try:
        return argument.passed.format_map(names | {"length": argument.length.format_map(names)})
    except KeyError as error:
        raise NoFortranForm(f"it has no parameter {error}") from error


def stage(procedure: Procedure, position: int, passed: list[str]) -> str:
    """The statement that prepares a buffer of mpi_f08. It also puts the results among the C arguments."""
    argument = procedure.arguments[position]
    staged = argument.parameter.name + "_staged"
    flow = "Flow::in" if argument.intent == "in" else "Flow::inout"
    count_position = position + (2 if argument.section == "partitioned" else 1)
    described = procedure.arguments[count_position : count_position + 2]
    if argument.section in ("location", "memory"):
        call = f"{argument.section}({argument.variable})"
    elif procedure.is_collective or not is_count_and_datatype(described):
        call = f"buffer({argument.variable}, {flow})"
    else:
        values = ", ".join(
            "*" + each.variable for each in procedure.arguments[position + 1 : count_position + 2]
        )
        call = f"partitioned({argument.variable}, {values})"
        if not argument.section:
            call = f"typed({argument.variable}, {flow}, {values})"
        passed[count_position] = f"static_cast<{described[0].c_type}>({staged}.count)"
        passed[count_position + 1] = f"{staged}.datatype"
    passed[position] = f"{staged}.address"
    return f"const Staged {staged} = staging.{call};"


def is_count_and_datatype(arguments: tuple[Argument, ...]) -> bool:
    return [each.c_type for each in arguments] in (["int", "MPI_Datatype"], ["MPI_Count", "MPI_Datatype"])


def received(procedure: Procedure, argument: Argument) -> str:
    is_descriptor = procedure.has_descriptors and argument.type == "choice"
    return f"{'const ArrayDescriptor*' if is_descriptor else argument.receive} {argument.variable}"


def entry_of(procedure: Procedure) -> Entry:
    arguments = procedure.arguments
    passed = [expression(procedure, position) for position in range(len(arguments))]
    preparations = [
        stage(procedure, position, passed)
        for position, argument in enumerate(arguments)
        if procedure.has_descriptors and argument.type == "choice"
    ]
    if preparations or any("staging." in each for each in passed):
        preparations.insert(0, f"Staging staging(Until::{procedure.until});")
    parameters = [received(procedure, argument) for argument in procedure.dummies]
    parameters += ["int* ierror"] * procedure.has_ierror
    parameters += [
        f"std::size_t {argument.characters}" for argument in procedure.dummies if argument.is_string
    ]
    inputs = [each for each in arguments if each.intent != "out" and not each.shape]
    sources = [f"*{each.variable}" for each in inputs if each.parameter.kind in ERROR_SOURCES]
    requests = [
        each.variable for each in arguments if each.parameter.kind == "Request" and each.intent == "out"
    ]
    return Entry(
        procedure.function.name,
        procedure.result or "void",
        tuple(parameters),
        tuple(preparations),
        tuple(passed),
        procedure.has_ierror,
        sources[0] if sources else "no_object",
        requests[0] if requests else "nullptr",
    )


def has_entry(procedure: Procedure) -> bool:
    try:
        entry_of(procedure)
    except NoFortranForm:
        return False
    return True


def entries_of(procedures: Iterable[Procedure]) -> list[Entry]:
    entries: dict[Entry, Entry] = {}
    for procedure in procedures:
        entry = entry_of(procedure)
        entries.setdefault(entry, entry).procedures.append(procedure)
    return list(entries)


def symbols(entry: Entry, abi: str, prefix: str) -> list[str]:
    """The linker's names for the entry point, or with the prefix P for its profiling twin."""
    names = []
    for procedure in entry.procedures:
        name = (prefix + procedure.name).lower()
        names.append(name + "_")
        if abi == "mpich" and procedure.is_f08:
            # MPICH spells its twins PMPIR, and before 4.1 it marked large counts with a suffix.
            spelt = name.replace("_", "r_", 1) if prefix else name
            names += [
                spelt + "_",
                spelt.replace("_c_f08", "_f08") + "_large_" if "_c_f08" in name else name + "_",
            ]
            if procedure.function.name in ("MPI_Status_f2f08", "MPI_Status_f082f"):
                names.append("__mpi_f08_types_MOD_" + name.removesuffix("_f08"))
    return list(dict.fromkeys(names))

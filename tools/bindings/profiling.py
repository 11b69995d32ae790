"""Says what the end of a function's tool chain tells the profile: calls of abi::ProfiledCall's methods."""

import re

from .functions import Function


def starts_chain(function: Function) -> bool:
    return function.name in ("MPI_Init", "MPI_Init_thread", "MPI_Session_init", "MPI_T_init_thread")


def is_timed(function: Function) -> bool:
    """A function that cannot fail takes no time, and a Reinit region is the program's own."""
    return function.result is None and not re.fullmatch(r"MPIX_Reinit(_throwing)?", function.name)


def note_before(function: Function) -> str | None:
    if function.name in ("MPI_Finalize", "MPI_Session_finalize"):
        return "call.note_finalize()"
    return "call.note_free(request)" if function.name == "MPI_Request_free" else None


def note_after(function: Function) -> str | None:
    names = {parameter.name for parameter in function.parameters}
    if function.name in ("MPI_Start", "MPI_Startall"):
        return (
            "call.note_starts(count, array_of_requests)"
            if "count" in names
            else "call.note_starts(1, request)"
        )
    if "dest" in names:
        data = "sendcount, sendtype" if "sendcount" in names else "count, datatype"
        data = "MPI_Count{partitions} * " + data if "partitions" in names else data
        if "_init" in function.name:
            return f"call.note_persistent_send(*request, comm, dest, {data})"
        return f"call.note_send(comm, dest, {data})"
    if "target_count" in names:
        if re.fullmatch(r"MPI_(Get|Rget)(_c)?", function.name):
            return "call.note_size(target_count, target_datatype)"
        return "call.note_put(win, target_rank, target_count, target_datatype)"
    if function.form == "persistent" or not ("collective" in function.flags or "fh" in names):
        return None
    return _note_of_collective(function.name, names)


def _note_of_collective(name: str, names: set[str]) -> str | None:
    if re.fullmatch(r"MPI_(A|Ia)lltoall(_c)?", name):
        return "call.note_alltoall(comm, [&](int) { return MPI_Count{recvcount}; }, recvtype)"
    if re.fullmatch(r"MPI_(A|Ia)lltoallv(_c)?", name):
        counts = (
            "[&](int rank) { return MPI_Count{(sendbuf == MPI_IN_PLACE ? recvcounts : sendcounts)[rank]}; }"
        )
        return f"call.note_alltoall(comm, {counts}, sendbuf == MPI_IN_PLACE ? recvtype : sendtype)"
    if {"count", "datatype"} <= names:
        return "call.note_size(count, datatype)"
    sent = "call.note_size(sendcount, sendtype)" if {"sendcount", "sendtype"} <= names else None
    received = "call.note_size(recvcount, recvtype)" if {"recvcount", "recvtype"} <= names else None
    if "catter" in name and received:
        return f"recvbuf != MPI_IN_PLACE ? {received} : {sent or 'void()'}"
    if sent:
        return f"sendbuf != MPI_IN_PLACE ? {sent} : {received or 'void()'}"
    return None

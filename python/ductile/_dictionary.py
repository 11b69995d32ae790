"""A job-wide dictionary, as a mapping."""

from __future__ import annotations

import contextlib
import ctypes
from typing import Any, ItemsView, Iterator, Literal, Mapping, MutableMapping, ValuesView

from mpi4py import MPI

from ductile._constants import MPIX_ERR_DICT_EXISTS, MPIX_ERR_TIMEOUT
from ductile._library import c_string, call, handle, pointer

# In a lookup that does not wait, this list of keys stands for all.
_ALL_KEYS = b";"
_NO_DEFAULT = object()


class Dictionary(MutableMapping[str, str]):
    """Strings that every process of the job sees, present or future, and that outlive rollbacks.

    Making this object creates the dictionary, unless it exists. With the scope "host", each host has its own
    entries. No operation is collective, and each one asks the job: nothing is cached.
    """

    def __init__(self, name: str, scope: Literal["job", "host"] = "job") -> None:
        self.name = name
        with _info({"scope": scope}) as hints:
            self._ask("MPIX_Dict_icreate", handle(hints))

    def __repr__(self) -> str:
        return f"ductile.Dictionary({self.name!r})"

    def __getitem__(self, key: str) -> str:
        return self._look_up(_c_key(key), {"wait": "false"})[key]

    def __setitem__(self, key: str, value: str) -> None:
        self._publish({key: value}, if_exists="replace")

    def __delitem__(self, key: str) -> None:
        try:
            self._ask("MPIX_Dict_iunpublish", _c_key(key))
        except MPI.Exception as error:
            if error.Get_error_class() == MPI.ERR_NAME:
                raise KeyError(key) from None
            raise

    def __iter__(self) -> Iterator[str]:
        return iter(self.copy())

    def __len__(self) -> int:
        return len(self.copy())

    def copy(self) -> dict[str, str]:
        """All entries, as they are at one moment."""
        return self._look_up(_ALL_KEYS, {"wait": "false"})

    def items(self) -> ItemsView[str, str]:
        return self.copy().items()

    def values(self) -> ValuesView[str]:
        return self.copy().values()

    def update(self, *others: Any, **entries: str) -> None:
        """Sets all entries in one atomic step."""
        self._publish(dict(*others, **entries), if_exists="replace")

    def add(self, key: str, value: str) -> bool:
        """Sets the key unless it exists, and returns whether it did. Of processes that race, one wins."""
        try:
            self._publish({key: value}, if_exists="fail")
        except MPI.Exception as error:
            if error.Get_error_class() == MPIX_ERR_DICT_EXISTS:
                return False
            raise
        return True

    def setdefault(self, key: str, default: str = "") -> str:
        """Processes that race all get the winner's value."""
        while not self.add(key, default):
            with contextlib.suppress(KeyError):
                return self[key]
        return default

    def pop(self, key: str, default: Any = _NO_DEFAULT) -> Any:
        """Of processes that race to pop, one gets the value. No process may set the key meanwhile."""
        try:
            return super().pop(key)
        except KeyError:
            if default is _NO_DEFAULT:
                raise
            return default

    def clear(self) -> None:
        for key in self:
            with contextlib.suppress(KeyError):
                del self[key]

    def wait(self, key: str, timeout: float | None = None) -> str:
        """The key's value, once it has one. Raises TimeoutError after `timeout` seconds."""
        try:
            return self._look_up(_c_key(key), {} if timeout is None else {"timeout": f"{timeout:f}"})[key]
        except MPI.Exception as error:
            if error.Get_error_class() == MPIX_ERR_TIMEOUT:
                raise TimeoutError(f"{self!r} has got no key {key!r} within {timeout} s") from None
            raise

    def remove(self) -> None:
        """Removes the dictionary from the job. Those who wait in it get MPI.ERR_NAME."""
        self._ask("MPIX_Dict_iremove")

    def _publish(self, entries: Mapping[str, str], if_exists: str) -> None:
        with _info(entries) as published, _info({"if_exists": if_exists}) as hints:
            self._ask("MPIX_Dict_ipublish", handle(published), handle(hints))

    def _look_up(self, keys: bytes, hints: Mapping[str, str]) -> dict[str, str]:
        found = MPI.Info()
        with _info(hints) as info:
            self._ask("MPIX_Dict_ilookup", keys, handle(info), pointer(found))
        try:
            return {key: _value_in(found, key) for key in found.keys()}
        finally:
            found.Free()

    def _ask(self, name: str, *arguments: object) -> None:
        request = MPI.Request()
        call(name, c_string(self.name), *arguments, pointer(request))
        request.Wait()


def _c_key(key: str) -> bytes:
    text = c_string(key)
    if not text or b";" in text:
        raise ValueError(f"the key is {key!r}, and must not be empty or have a semicolon")
    return text


def _value_in(info: MPI.Info, key: str) -> str:
    """Some builds of mpi4py cut the longest values short."""
    size, found = ctypes.c_int(), ctypes.c_int()
    arguments = (handle(info), key.encode(), ctypes.byref(size))
    call("MPI_Info_get_string", *arguments, None, ctypes.byref(found))
    value = ctypes.create_string_buffer(size.value)
    call("MPI_Info_get_string", *arguments, value, ctypes.byref(found))
    return value.value.decode()


@contextlib.contextmanager
def _info(entries: Mapping[str, str]) -> Iterator[MPI.Info]:
    info = MPI.Info.Create()
    try:
        for key, value in entries.items():
            call("MPI_Info_set", handle(info), _c_key(key), c_string(value))
        yield info
    finally:
        info.Free()

"""Keeps a job of every library alive, and has them take turns sample by sample.

The jobs' side is programs/measure/turns.hpp.
"""

import contextlib
import json
import math
import os
import select
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from bench.intervals import FEWEST_SAMPLES
from bench.methods import Contender, absence_for, measure_command, patience, sample_in
from bench.samples import Absence, Series
from tools.outside.commands import Failure, TimedOut, started

MOST_TURNS = 4
# A request whose turns have taken this long gets no more than an interval needs.
SECONDS_FOR_TURNS = 0.3

# The libraries that are to measure each request.
Wanted = Mapping[str, Sequence[Contender]]
# By the library's name, then the request.
Taken = dict[str, dict[str, Series]]


@dataclass(frozen=True)
class SharedJob:
    """One job of the program `measure` for each library serves all requests, since the peers are slow to start."""

    ranks: int
    # Requests on different subjects get different jobs.
    subject: str = ""
    # How many fresh jobs run all requests, where a request gives one sample and depends on those before it.
    replays: int = 0

    def sample_in_turns(self, wanted: Wanted, deadline: float = math.inf) -> Taken:
        """No request begins after the deadline, which is a time of the monotonic clock."""
        contenders = {one.library.name: one for those in wanted.values() for one in those}
        with contextlib.ExitStack() as stack:
            participants = {name: _Participant(one, self.ranks) for name, one in contenders.items()}
            for participant in participants.values():
                stack.callback(participant.stop)
            for request, those in wanted.items():
                if time.monotonic() < deadline:
                    _take_turns(request, [participants[one.library.name] for one in those])
            for participant in participants.values():
                participant.finish()
        return {name: participant.taken for name, participant in participants.items()}


def _take_turns(request: str, participants: list["_Participant"]) -> None:
    # All jobs have started before any is timed.
    for participant in participants:
        participant.prepare(request)
    for participant in participants:
        participant.order(request)
    start = time.monotonic()
    for turn in range(MOST_TURNS):
        if turn >= FEWEST_SAMPLES and time.monotonic() - start > SECONDS_FOR_TURNS:
            break
        first = turn % len(participants)
        for participant in [*participants[first:], *participants[:first]]:
            participant.order("sample")
    for participant in participants:
        participant.order("end")


class _Participant:
    """One library's part in the turns. A request that ends its job does not cost later ones their samples."""

    def __init__(self, contender: Contender, ranks: int):
        self.taken: dict[str, Series] = {}
        self._contender = contender
        self._ranks = ranks
        self._job: _LiveJob | None = None
        self._stack = contextlib.ExitStack()
        self._failures: Counter[str] = Counter()
        # The latest request that the job was given.
        self._request = ""
        self._is_measuring = False

    def prepare(self, request: str) -> None:
        self.taken[request] = Series()
        # A measurement that has failed twice would probably fail at every other size too.
        if self._failures[_measurement(request)] >= 2:
            self.taken[request].absence = Absence.GIVEN_UP
            return
        self._request = request
        try:
            self._job = self._job or _LiveJob(self._contender, self._ranks, self._stack)
            self._is_measuring = True
        except Failure as failure:
            self._fail(failure)

    def order(self, line: str) -> None:
        """Does nothing once the request has ended."""
        if self._job is None or not self._is_measuring:
            return
        series = self.taken[self._request]
        try:
            outcome = self._job.order(line, series)
        except Failure as failure:
            # The job has not checked the data of these samples, or has found it wrong.
            series.samples.clear()
            self._fail(failure)
            return
        self._is_measuring = outcome == "paused"
        if outcome == "unsupported":
            series.absence = Absence.UNSUPPORTED

    def finish(self) -> None:
        """A job that fails on its way out blames its last request."""
        try:
            if self._job:
                self._job.finish()
        except Failure as failure:
            self._fail(failure)

    def stop(self) -> None:
        self._stack.close()
        self._job = None
        self._is_measuring = False

    def _fail(self, failure: Failure) -> None:
        print(f"{self._request}: {failure}", file=sys.stderr)
        self.taken[self._request].absence = absence_for(failure)
        self._failures[_measurement(self._request)] += 1
        self.stop()


class _LiveJob:
    """A job that has started and waits for orders. Closing `stack` ends it."""

    def __init__(self, contender: Contender, ranks: int, stack: contextlib.ExitStack):
        library = contender.library
        self._name = library.name
        self._patience = patience(library, ranks)
        self._unread = b""
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="ductile-turns-")))
        self._results = _open_fifo(folder / "results", stack)
        self._order_fifos = stack.enter_context(contextlib.ExitStack())
        self._orders = [_open_fifo(folder / str(rank), self._order_fifos) for rank in range(ranks)]
        command = library.launch(ranks, [*measure_command(contender, ranks), "--turns", folder])
        self._start = time.monotonic()
        self._running = stack.enter_context(started(command, library.environment_for(ranks)))
        self._await_outcome(Series())

    def order(self, line: str, series: Series) -> str:
        """Adds the samples that the order yields to `series`, and returns the outcome."""
        for fifo in self._orders:
            os.write(fifo, f"{line}\n".encode())
        return self._await_outcome(series)

    def finish(self) -> None:
        self._order_fifos.close()
        self._running.finish(time.monotonic() - self._start + self._patience)

    def _await_outcome(self, series: Series) -> str:
        while "value" in (record := json.loads(self._next_line())):
            series.samples.append(sample_in(record))
        return str(record["outcome"])

    def _next_line(self) -> bytes:
        """Passes over what the library itself prints."""
        while True:
            while b"\n" not in self._unread:
                self._unread += self._read()
            line, _, self._unread = self._unread.partition(b"\n")
            if line.startswith(b'{"request"'):
                return line

    def _read(self) -> bytes:
        ready = select.select([self._results, self._running.ending], [], [], self._patience)[0]
        if self._results in ready:
            return os.read(self._results, 65536)
        if not ready:
            raise TimedOut(f"a job of {self._name} printed nothing for {self._patience:g} s")
        self._running.finish(0)
        raise Failure(f"a job of {self._name} ended without its results:\n{self._running.errors()}")


def _open_fifo(path: Path, stack: contextlib.ExitStack) -> int:
    os.mkfifo(path)
    # Opening both ways does not wait for the other end.
    descriptor = os.open(path, os.O_RDWR)
    stack.callback(os.close, descriptor)
    return descriptor


def _measurement(request: str) -> str:
    return request.partition(":")[0]

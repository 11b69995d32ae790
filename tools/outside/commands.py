"""Runs commands under a time limit, and leaves none of their processes behind."""

import contextlib
import os
import select
import shlex
import signal
import subprocess
import tempfile
import textwrap
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

Command = Sequence[str | Path]

GRACE_SECONDS = 5
POLL_SECONDS = 1
LINES_IN_ERROR = 15
CHARACTERS_OF_COMMAND = 600


class Failure(Exception):
    """A failure whose text tells the user the cause."""


class TimedOut(Failure):
    """A command was ended because it took too long."""


class Running:
    """A started command. Its output goes to files, so it never blocks on a full pipe."""

    def __init__(self, command: Command, environment: Mapping[str, str], cwd: Path | None, scratch: Path):
        self._line = shlex.join(str(word) for word in command)
        self._output = scratch / "output"
        self._errors = scratch / "errors"
        with self._output.open("wb") as output, self._errors.open("wb") as errors:
            self._start = time.perf_counter()
            try:
                self._process = subprocess.Popen(
                    command,
                    env={**os.environ, **environment},
                    cwd=cwd or scratch,
                    stdin=subprocess.DEVNULL,
                    stdout=output,
                    stderr=errors,
                    start_new_session=True,
                )
            except OSError as error:
                raise Failure(f"cannot run {command[0]}: {error.strerror}") from error
        self.pid = self._process.pid
        self.seconds = 0.0
        # A descriptor that is readable once the command has ended.
        self.ending, held = os.pipe()
        threading.Thread(target=self._close_at_end, args=[held], daemon=True).start()

    def _close_at_end(self, descriptor: int) -> None:
        with contextlib.suppress(ChildProcessError):
            os.waitid(os.P_PID, self.pid, os.WEXITED | os.WNOWAIT)
        os.close(descriptor)

    def has_ended(self) -> bool:
        return self._process.poll() is not None

    def finish(self, time_limit: float) -> "Running":
        """Waits until `time_limit` seconds after the start, and fails unless the command has succeeded."""
        if not self._wait(self._start + time_limit - time.perf_counter()):
            self.stop()
            raise TimedOut(self._account(f"did not end within {time_limit:g} s"))
        self.seconds = time.perf_counter() - self._start
        if self._process.returncode != 0:
            raise Failure(self._account(f"ended with status {self._process.returncode}"))
        return self

    def finish_unless_silent(self, patience_after: Callable[[str], float]) -> "Running":
        """Like `finish`, but limits the seconds since the latest output, by what has been printed so far."""
        while not self._wait(POLL_SECONDS):
            patience = patience_after(self.output())
            if time.time() - self._output.stat().st_mtime > patience:
                self.stop()
                raise TimedOut(self._account(f"printed nothing for {patience:g} s"))
        return self.finish(0)

    def stop(self) -> None:
        # TERM first, which lets a launcher end ranks that have left its process group.
        for number in (signal.SIGTERM, signal.SIGKILL):
            if not self.has_ended():
                os.killpg(self.pid, number)
                self._wait(GRACE_SECONDS)
        if self._process.returncode != 0:
            self._kill_orphans()

    def output(self) -> str:
        return self._output.read_text(errors="replace")

    def errors(self) -> str:
        return self._errors.read_text(errors="replace")

    def _kill_orphans(self) -> None:
        """A launcher that dies may leave spinning ranks. They are known by working in its private folder."""
        for process in Path("/proc").glob("[0-9]*"):
            with contextlib.suppress(OSError):
                if (process / "cwd").readlink() == self._output.parent.resolve():
                    os.kill(int(process.name), signal.SIGKILL)

    def _wait(self, seconds: float) -> bool:
        if self.has_ended():
            return True
        # Popen.wait polls when it has a time limit, which would blur the time of a short job.
        select.select([self.ending], [], [], max(seconds, 0))
        return self.has_ended()

    def _account(self, what: str) -> str:
        last_lines = (self.output() + self.errors()).splitlines()[-LINES_IN_ERROR:]
        line = textwrap.shorten(self._line, CHARACTERS_OF_COMMAND)
        return "\n    ".join([f"{line} {what}", *last_lines])


@contextlib.contextmanager
def started(
    command: Command, environment: Mapping[str, str] | None = None, cwd: Path | None = None
) -> Iterator[Running]:
    """Starts the command, in an empty folder unless `cwd` is given, and ends it on leaving the block."""
    with tempfile.TemporaryDirectory(prefix="ductile-") as scratch:
        running = Running(command, environment or {}, cwd, Path(scratch))
        try:
            yield running
        finally:
            running.stop()
            os.close(running.ending)


def run(
    command: Command,
    time_limit: float,
    environment: Mapping[str, str] | None = None,
    cwd: Path | None = None,
) -> str:
    """Runs the command to a successful end and returns its standard output."""
    with started(command, environment, cwd) as running:
        return running.finish(time_limit).output()

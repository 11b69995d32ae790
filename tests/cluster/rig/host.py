"""A host is a set of namespaces. It lasts as long as a pipe from this process, so none outlives its owner."""

import contextlib
import itertools
import os
import shlex
import signal
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

from tools.outside.commands import Failure

Word = str | int | Path
Found = TypeVar("Found")

TIME_LIMIT = int(os.environ.get("DUCTILE_RIG_TIME_LIMIT", 60))
NAMESPACES = ("--net", "--uts", "--ipc", "--mount", "--pid")
SYSTEM_PATH = "/usr/sbin:/usr/bin:/sbin:/bin"


def eventually(probe: Callable[[], Found | None], what: str, pause: float = 0.02) -> Found:
    deadline = time.monotonic() + TIME_LIMIT
    while not (found := probe()):
        if time.monotonic() > deadline:
            raise Failure(f"waited {TIME_LIMIT} s in vain for {what}")
        time.sleep(pause)
    return found


def _child_of(pid: int) -> int | None:
    children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    return int(children[0]) if children else None


class Process:
    """A command on a host. Its output goes to files, so that it never blocks and can be read at any time."""

    def __init__(self, command: Sequence[str], variables: Mapping[str, str], stdin: bytes, files: Path):
        self.line = shlex.join(command)
        self._output, self._errors, given = (files.with_suffix(end) for end in (".out", ".err", ".in"))
        given.write_bytes(stdin)
        with given.open("rb") as source, self._output.open("wb") as output, self._errors.open("wb") as errors:
            self._nsenter = subprocess.Popen(
                command, env=variables, stdin=source, stdout=output, stderr=errors, process_group=0
            )

    @property
    def returncode(self) -> int | None:
        return self._nsenter.poll()

    @property
    def stdout(self) -> str:
        return os.fsdecode(self._output.read_bytes())

    @property
    def stderr(self) -> str:
        return os.fsdecode(self._errors.read_bytes())

    def wait(self, time_limit: float = TIME_LIMIT) -> "Process":
        try:
            self._nsenter.wait(time_limit)
        except subprocess.TimeoutExpired:
            raise Failure(f"{self.line} did not end within {time_limit:g} s\n{self.stderr}") from None
        return self

    def succeed(self, time_limit: float = TIME_LIMIT) -> str:
        """Waits for a successful end, and returns the standard output."""
        if self.wait(time_limit).returncode != 0:
            raise Failure(f"{self.line} ended with status {self.returncode}\n{self.stderr}")
        return self.stdout

    def send_signal(self, number: int) -> None:
        os.kill(eventually(lambda: _child_of(self._nsenter.pid), f"the start of {self.line}"), number)

    def is_stopped(self) -> bool:
        """nsenter stops when its command does."""
        return Path(f"/proc/{self._nsenter.pid}/stat").read_text().rpartition(")")[2].split()[0] == "T"

    def go_on(self) -> None:
        """Continues a stopped command, as a shell's `fg` does."""
        self._nsenter.send_signal(signal.SIGCONT)


@dataclass
class Host:
    name: str
    # Where the output of commands is kept.
    logs: Path
    # The default directory and variables of commands.
    directory: Path
    variables: Mapping[str, str]
    namespaces: Sequence[str] = NAMESPACES
    # Of the host's first process, as the machine sees it.
    pid: int = 0
    _keeper: subprocess.Popen[bytes] | None = None
    _started: list[Process] = field(default_factory=list)
    _serials: "itertools.count[int]" = field(default_factory=itertools.count)

    @property
    def is_up(self) -> bool:
        return self._keeper is not None

    def boot(self, wrapper: Sequence[str], script: str) -> None:
        """Makes the namespaces and runs `script` in them, which must leave no process behind."""
        # A first process that ignores SIGCHLD reaps the orphans.
        script += "\necho up; exec env --ignore-signal=CHLD cat"
        log = self.logs / f"{self.name}.boot"
        with log.open("wb") as errors:
            self._keeper = subprocess.Popen(
                [*wrapper, "unshare", *self.namespaces, "--fork", "sh", "-e", "-c", script],
                env={"PATH": SYSTEM_PATH},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=errors,
                start_new_session=True,
            )
            assert self._keeper.stdout
            # The wrapper may remove the log, so it is held open.
            with self._keeper.stdout as output, open(f"/proc/self/fd/{errors.fileno()}") as complaints:
                if output.readline() != b"up\n":
                    raise Failure(f"cannot make the host {self.name}: {complaints.read()}")
        self.pid = self._keeper.pid
        while child := _child_of(self.pid):
            self.pid = child

    def halt(self) -> None:
        """When its first process ends, the kernel kills the host's others."""
        keeper, self._keeper = self._keeper, None
        if keeper and keeper.stdin:
            keeper.stdin.close()
            for process in self._started:
                process.go_on()
            # The switch's wrapper removes the rig's folder, which a long run has filled.
            keeper.wait(10 * TIME_LIMIT)
            while self._started:
                self._started.pop().wait()

    def entrance(self, directory: Path | None = None) -> list[str]:
        """The words that make the command after them run on this host."""
        return ["nsenter", f"--target={self.pid}", *self.namespaces, f"--wdns={directory or self.directory}"]

    def start(
        self,
        *command: Word,
        variables: Mapping[str, str] | None = None,
        directory: Path | None = None,
        stdin: str = "",
        user: int = 0,
    ) -> Process:
        words = [*self.entrance(directory), f"--setuid={user}", f"--setgid={user}", *map(str, command)]
        files = self.logs / f"{self.name}-{next(self._serials)}"
        self._started.append(
            Process(words, {**self.variables, **(variables or {})}, os.fsencode(stdin), files)
        )
        return self._started[-1]

    def run(self, *command: Word, stdin: str = "") -> str:
        """Runs the command to a successful end, and returns its standard output."""
        return self.start(*command, stdin=stdin).succeed()

    def path(self, path: str | Path) -> Path:
        """Where the machine finds a file of this host."""
        return Path(f"/proc/{self.pid}/root{path}")

    def processes(self) -> dict[int, list[str]]:
        """The command lines of the living, by their ids on this host."""
        found = {}
        for folder in self.path("/proc").glob("[0-9]*"):
            with contextlib.suppress(FileNotFoundError, ProcessLookupError):
                if line := (folder / "cmdline").read_bytes():
                    found[int(folder.name)] = os.fsdecode(line).rstrip("\0").split("\0")
        return found

    def kill(self, pid: int, number: int = signal.SIGKILL) -> None:
        """`pid` is the process's id on this host."""
        folder = os.open(self.path(f"/proc/{pid}"), os.O_RDONLY)
        try:
            signal.pidfd_send_signal(folder, number)
        finally:
            os.close(folder)

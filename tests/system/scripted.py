"""Runs a few lines of Python as a job's ranks, so that a test can say what happens before and after a checkpoint."""

import contextlib
import itertools
import json
import os
import pathlib
import signal
import sys
import textwrap

from support import BUILD, DUCTILE, TIME_LIMIT, CommandTest, run, state_of

STOPPED = 75
SERIALS = itertools.count()
LOCAL_SHELL = pathlib.Path(__file__).resolve().parents[1] / "launcher/local_shell.sh"
ON_LOOPBACK = ["--launcher-exec", LOCAL_SHELL, "--iface", "lo"]

# At a gate the ranks meet, one of them says so on standard error, and all wait until the test opens it.
PRELUDE = """
import ctypes, mmap, os, subprocess, sys, time
mpi = ctypes.CDLL({library!r})
mpi.MPI_Init(None, None)
WORLD = ctypes.c_void_p(0x101)
rank = int(os.environ["PMI_RANK"])
def gate(name):
    mpi.MPI_Barrier(WORLD)
    while not os.path.exists({gates!r} + "/" + name):
        if rank == 0:
            os.write(2, f"at {{name}}\\n".encode())
        time.sleep(0.01)
    mpi.MPI_Barrier(WORLD)
def put(path, text, mode="w"):
    with open(path, mode) as file:
        file.write(text)
"""

# A script that appends, and one that overwrites.
LOGGER = """
log = open("log", "a", buffering=1)
log.write("one\\n")
gate("saved")
log.write("two\\n")
gate("later")
log.write("three\\n")
gate("end")
log.write("four\\n")
"""

COUNTER = """
put("count", "0")
file = os.open("count", os.O_RDWR)
for name in "saved", "later", "end":
    gate(name)
    os.pwrite(file, b"%d" % (int(os.pread(file, 9, 0)) + 1), 0)
"""


class ScriptedTest(CommandTest):
    build = BUILD

    def setUp(self):
        super().setUp()
        self.name = f"scripted-{os.getpid()}-{next(SERIALS)}"
        self.gates = self.folder / "gates"
        self.place = self.folder / "run"
        self.errors = self.folder / "errors"
        for folder in (self.gates, self.place):
            folder.mkdir()

    @property
    def directory(self):
        return self.place / f"{self.name}.checkpoint"

    def write_script(self, text):
        prelude = PRELUDE.format(library=str(self.build / "lib/libmpi_abi.so.1"), gates=str(self.gates))
        (self.folder / "script.py").write_text(f"{prelude}{textwrap.dedent(text)}\nmpi.MPI_Finalize()\n")

    def line(self, *flags, ranks=1, arguments=()):
        return [
            "-n",
            ranks,
            "--job",
            self.name,
            *flags,
            sys.executable,
            "-ISB",
            self.folder / "script.py",
            *arguments,
        ]

    def begin(self, words, command, **options):
        with self.errors.open("w") as errors:
            self.job = self.start(*words, command=command, cwd=self.place, stderr=errors, **options)

    def launch(self, *flags, ranks=1, arguments=(), **options):
        self.begin(self.line(*flags, ranks=ranks, arguments=arguments), self.build / "bin/mpiexec", **options)

    def restart(self, *flags, **options):
        self.begin(["restart", self.directory, *flags], DUCTILE, **options)

    def said(self):
        """What the latest launcher has printed on standard error, but for the gates."""
        return "".join(
            line for line in self.errors.read_text().splitlines(True) if not line.startswith("at ")
        )

    def reach(self, gate):
        """Waits until the ranks say anew that they are there."""
        start = self.errors.stat().st_size
        is_there = lambda: f"at {gate}\n".encode() in self.errors.read_bytes()[start:]
        self.eventually(lambda: is_there() or self.job.poll() is not None)
        self.assertIsNone(self.job.poll(), self.said())

    def open(self, *gates):
        for gate in gates:
            (self.gates / gate).touch()

    def close(self, *gates):
        for gate in gates:
            (self.gates / gate).unlink()

    def save(self, *flags):
        result = run(self.build / "bin/ductile", "checkpoint", self.name, *flags)
        self.assertEqual(result.returncode, 0, result.stderr)

    def stop(self):
        self.save("--stop")
        self.assertEqual(self.job.wait(TIME_LIMIT), STOPPED)

    def kill_launcher(self):
        """Returns when its recorder, if it has one, has sealed the log."""
        recorder = self.recorder()
        self.job.kill()
        self.job.wait()
        self.eventually(lambda: not (recorder and state_of(recorder)))

    def kill_everything(self):
        """Leaves the log without a seal, as the end of a cgroup or of the host does."""
        victims = [self.job.pid, self.recorder(), *(rank["pid"] for rank in self.status()["ranks"])]
        for sent in (signal.SIGSTOP, signal.SIGKILL):
            for victim in victims:
                with contextlib.suppress(ProcessLookupError):
                    os.kill(victim, sent)
        self.job.wait()

    def await_idle(self, name):
        """Waits until the undo log names the file once more, which shows that the recorder found it idle."""
        count = lambda: sum(
            log.read_bytes().count(f"/{name}".encode()) for log in self.directory.rglob("*.log")
        )
        before = count()
        self.eventually(lambda: count() > before)

    def recorder(self):
        children = pathlib.Path(f"/proc/{self.job.pid}/task/{self.job.pid}/children").read_text().split()
        names = {pathlib.Path(f"/proc/{child}/cmdline").read_text(): int(child) for child in children}
        return names.get("ductile-undo\0")

    def status(self):
        return json.loads(run(DUCTILE, "status", self.name, "--json").stdout)

    def kill_rank(self):
        os.kill(self.status()["ranks"][0]["pid"], signal.SIGKILL)

    def save_and_go_on(self, *flags, ranks=1, kill=None, **options):
        """Saves the job at the gate `saved`, lets it go on to `end`, and there calls `kill` or kills its launcher."""
        self.launch(*flags, ranks=ranks, **options)
        self.reach("saved")
        self.save()
        self.open("saved")
        self.reach("end")
        (kill or self.kill_launcher)()
        self.close("saved")

    def finish(self, status=0):
        """Opens all gates, and returns what the job has printed."""
        self.open("saved", "later", "end")
        output = self.job.stdout.read() if self.job.stdout else None
        self.assertEqual(self.job.wait(TIME_LIMIT), status, self.said())
        return output

    def inspect(self):
        return json.loads(run(DUCTILE, "inspect", self.directory, "--json").stdout)["checkpoints"]

    def read(self, name):
        return (self.place / name).read_text()

    def write(self, name, text, mode="w"):
        with (self.place / name).open(mode) as file:
            file.write(text)

    def tree(self, place=None):
        place = place or self.place
        files = [path for path in place.rglob("*") if path.is_file() and ".checkpoint/" not in str(path)]
        return {str(path.relative_to(place)): path.read_bytes() for path in files}

    def set_aside(self, name, number=1):
        return (self.directory / f"set-aside-{number:06}" / name).read_text()

    def assert_refused(self, *causes, flags=()):
        """A restart fails with these words, and changes no file."""
        before = self.tree()
        self.restart(*flags)
        self.assertEqual(self.job.wait(TIME_LIMIT), 1)
        for cause in causes:
            self.assertIn(cause, self.said())
        self.assertEqual(self.tree(), before)

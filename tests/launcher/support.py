"""What the tests of the commands share. DUCTILE_BUILD names the build tree."""

import contextlib
import os
import pathlib
import subprocess
import tempfile
import time
import unittest

BUILD = pathlib.Path(os.environ["DUCTILE_BUILD"]).resolve()
MPIEXEC = BUILD / "bin/mpiexec"
DUCTILE = BUILD / "bin/ductile"
PROGRAMS = pathlib.Path(__file__).resolve().parent / "programs"
SANITIZE = [f"-fsanitize={names}" for names in [os.environ.get("DUCTILE_SANITIZE")] if names]
# An emulated machine needs longer.
SLOWDOWN = int(os.environ.get("DUCTILE_TEST_SLOWDOWN", "1"))
TIME_LIMIT = 60 * SLOWDOWN


def run(*command, variables=None, **options):
    options.setdefault("input", "")
    return subprocess.run(
        [str(word) for word in command],
        env={**os.environ, **(variables or {})},
        capture_output=True,
        text=True,
        timeout=TIME_LIMIT,
        **options,
    )


def mpiexec(*arguments, **options):
    return run(MPIEXEC, *arguments, **options)


def state_of(pid):
    """The kernel's letter for a process, or None once it has ended."""
    try:
        state = pathlib.Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0]
    except (FileNotFoundError, ProcessLookupError):
        return None
    return None if state == "Z" else state


def build_scenarios(test_class):
    """Compiles programs/scenarios.c for the tests of one class."""
    folder = tempfile.TemporaryDirectory()
    test_class.addClassCleanup(folder.cleanup)
    program = pathlib.Path(folder.name) / "scenarios"
    subprocess.run([BUILD / "bin/mpicc", PROGRAMS / "scenarios.c", "-o", program], check=True)
    return program


class CommandTest(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory(prefix="ductile test ")
        self.addCleanup(folder.cleanup)
        self.folder = pathlib.Path(folder.name).resolve()

    def start(self, *arguments, command=MPIEXEC, **options):
        """Starts a job that the test's end kills if it has to."""
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        job = subprocess.Popen([command, *map(str, arguments)], text=True, **{**streams, **options})
        self.enterContext(job)
        self.addCleanup(job.kill)
        return job

    def start_on_terminal(self, *arguments, **options):
        """Returns a function that gives all that the command has shown so far."""
        screen, terminal = os.openpty()
        self.addCleanup(os.close, screen)
        self.addCleanup(os.close, terminal)
        os.set_blocking(screen, False)
        self.start(*arguments, stdout=terminal, stderr=terminal, **options)
        shown = bytearray()

        def look():
            with contextlib.suppress(BlockingIOError):
                shown.extend(os.read(screen, 1 << 16))
            return shown.decode()

        return look

    def eventually(self, probe):
        deadline = time.monotonic() + TIME_LIMIT / 2
        while not (result := probe()):
            self.assertLess(time.monotonic(), deadline, "it never came to pass")
            time.sleep(0.01)
        return result

    def assert_lines(self, result, lines):
        """The command succeeded, and printed these lines in any order."""
        self.assertEqual(result.returncode, 0, result.stderr)
        self.assertEqual(sorted(result.stdout.splitlines()), sorted(lines))

    def assert_fails(self, result, status, *causes):
        self.assertEqual(result.returncode, status, result.stderr)
        for cause in causes:
            self.assertIn(cause, result.stderr)

"""Runs Python jobs as a user does, after `ductile env`.

DUCTILE_TEST_PYTHON may name an interpreter that has mpi4py and NumPy. Otherwise Debian's are used.
"""

import json
import os
import pathlib
import shutil
import signal
import unittest

from support import BUILD, DUCTILE, MPIEXEC, CommandTest, run

from tests.python import debian_mpi4py

CHECKOUT = pathlib.Path(__file__).resolve().parents[2]
PROGRAMS = pathlib.Path(__file__).resolve().with_name("programs")
PYTHON = os.environ.get("DUCTILE_TEST_PYTHON", "/usr/bin/python3")
AFTER_DUCTILE_ENV = ("-c", 'eval "$("$0" env)"; exec "$@"', DUCTILE)


class PythonTest(CommandTest):
    @classmethod
    def setUpClass(cls):
        is_debians = "DUCTILE_TEST_PYTHON" not in os.environ
        if is_debians and shutil.which("apt-get") is None:
            raise unittest.SkipTest("needs Debian's mpi4py, or DUCTILE_TEST_PYTHON")
        cls.variables = {
            "DUCTILE_BUILD": str(BUILD),
            "PYTHONPATH": str(debian_mpi4py.provide()) if is_debians else "",
            "PYTHONDONTWRITEBYTECODE": "1",
            "OMP_NUM_THREADS": "1",
        }

    def run_in_environment(self, *command):
        return run("sh", *AFTER_DUCTILE_ENV, *command, variables=self.variables, cwd=self.folder)

    def run_scenario(self, name, size, *flags):
        """`name` is PROGRAM.FUNCTION. Each rank first checks that its MPI and its package are this build's."""
        program, function = name.split(".")
        return self.run_in_environment(
            MPIEXEC, "-n", size, *flags, PYTHON, PROGRAMS / f"{program}.py", function
        )

    def assert_passes(self, name, size, *flags, finishers=None):
        result = self.run_scenario(name, size, *flags)
        self.assert_lines(result, ["passed"] * (finishers or size))
        self.assertNotIn("Exception ignored", result.stderr)
        return result

    def start_job(self, size, *words):
        """Starts a job whose standard error goes to the file self.log."""
        self.name = f"python-{os.getpid()}"
        self.log = self.folder / "log"
        with self.log.open("w") as log:
            line = (*AFTER_DUCTILE_ENV, MPIEXEC, "--job", self.name, "-n", size, *words)
            environment = {**os.environ, **self.variables}
            self.job = self.start(*line, command="sh", env=environment, cwd=self.folder, stderr=log)

    def ranks(self):
        return json.loads(run(DUCTILE, "status", self.name, "--json").stdout)["ranks"]

    def kill_rank(self, rank, number=signal.SIGKILL):
        os.kill(self.ranks()[rank]["pid"], number)

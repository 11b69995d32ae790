"""Jobs that run into `ulimit -f` and `ulimit -u`."""

import json
import os
import resource
import shutil
import unittest

from support import BUILD, DUCTILE, MPIEXEC, SANITIZE, CommandTest, build_scenarios, run

UNUSED_USER = 61003


def with_file_size(size, *command, **options):
    return run("prlimit", f"--fsize={size}", *command, **options)


class Limits(CommandTest):
    @classmethod
    def setUpClass(cls):
        cls.program = build_scenarios(cls)

    def test_shared_memory(self):
        for launcher in ((), (MPIEXEC, "-n", 2)):
            result = with_file_size(4096, *launcher, self.program)
            self.assert_fails(result, 1, "shared memory", "(ulimit -f) is 4096 bytes")

    def test_output(self):
        script = 'exec "$0" seq 100000 >out'
        result = with_file_size(4096, "sh", "-c", script, MPIEXEC, cwd=self.folder)
        self.assert_fails(result, 1, "standard output", "(ulimit -f) is 4096 bytes")

    def test_mpi_io(self):
        result = with_file_size(1 << 39, MPIEXEC, self.program, "write-far", self.folder / "far")
        self.assert_fails(result, 1, "MPI_File_write_at", "ulimit -f")

    def test_a_ranks_own_write_kills_it_as_it_would_without_mpiexec(self):
        result = with_file_size(4096, MPIEXEC, "sh", "-c", "exec seq 100000 >out", cwd=self.folder)
        self.assert_fails(result, 153, "SIGXFSZ", "ulimit -f")

    @unittest.skipIf(SANITIZE, "a process under a sanitizer cannot be saved")
    def test_a_checkpoint_fails_and_the_job_goes_on(self):
        name = f"limited-{os.getpid()}"
        self.start("--job", name, "-n", 2, self.program, "stall", 64, cwd=self.folder)

        def ranks():
            found = json.loads(run(DUCTILE, "status", name, "--json").stdout or "{}").get("ranks")
            return found and found[0]["waiting"] and found

        pid = self.eventually(ranks)[1]["pid"]
        before = resource.prlimit(pid, resource.RLIMIT_FSIZE)
        resource.prlimit(pid, resource.RLIMIT_FSIZE, (32 << 20, before[1]))
        self.assert_fails(run(DUCTILE, "checkpoint", name), 1, "(ulimit -f) is 33554432 bytes")
        resource.prlimit(pid, resource.RLIMIT_FSIZE, before)
        result = run(DUCTILE, "checkpoint", name)
        self.assertEqual(result.returncode, 0, result.stderr)

    @unittest.skipIf(os.geteuid() != 0 or SANITIZE, "it needs a user who runs nothing else")
    def test_every_limit_on_processes_is_named_or_enough(self):
        self.folder.chmod(0o755)
        for part in ("bin", "lib"):
            shutil.copytree(BUILD / part, self.folder / part, symlinks=True)
        shutil.copy(self.program, self.folder)
        variables = {"LD_LIBRARY_PATH": str(self.folder / "lib")}
        for limit in range(1, 20):
            line = ("prlimit", f"--nproc={limit}", "bin/mpiexec", "-n", 2, "./scenarios")
            result = run(*line, user=UNUSED_USER + limit, cwd=self.folder, variables=variables)
            if result.returncode != 0:
                self.assertIn(f"(ulimit -u) is {limit},", result.stderr)
        self.assert_lines(result, ["0 of 2", "1 of 2"])

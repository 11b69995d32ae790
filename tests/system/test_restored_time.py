"""Restarts jobs on hosts of other uptimes, which time namespaces stand in for."""

import pathlib
import shutil
import sys
import unittest

from support import BUILD, DUCTILE, MPIEXEC, CommandTest, run

PROGRAMS = pathlib.Path(__file__).resolve().parent / "programs"
# The programs end so after a checkpoint, and go on only when restarted from it.
SAVED = 9
DAY = 86400


def up_for(days):
    """The two clocks differ, as they do on a host that has been suspended."""
    offsets = ["--monotonic", days * DAY, "--boottime", 2 * days * DAY]
    return ["unshare", "--map-current-user", "--time", *offsets, "--fork", "--kill-child"]


@unittest.skipIf(run(*up_for(1), "true").returncode != 0, "time namespaces are not allowed")
class UptimeTest(CommandTest):
    def check(self, program, uptimes):
        line = [MPIEXEC, "-n", 1, "--checkpoint-dir", "saved", *program]
        for days in uptimes[:-1]:
            result = run(*up_for(days), *line, cwd=self.folder)
            self.assertEqual(result.returncode, SAVED, result.stderr)
            line = [DUCTILE, "restart", "saved"]
        self.assert_lines(run(*up_for(uptimes[-1]), *line, cwd=self.folder), ["done"])

    def test_clocks_and_waits_go_on_through_less_and_more_uptime(self):
        self.check([BUILD / "tests/system/restored_time", 3], uptimes=[10, 0, 30, 20])

    def test_python(self):
        program = [sys.executable, PROGRAMS / "restored_time.py", BUILD / "lib/libmpi_abi.so"]
        self.check(program, uptimes=[10, 0])

    @unittest.skipUnless(shutil.which("gfortran"), "there is no Fortran compiler")
    def test_fortran_and_openmp(self):
        source = PROGRAMS / "restored_time.f90"
        built = run(BUILD / "bin/mpifort", "-fopenmp", source, "-o", "clocks", cwd=self.folder)
        self.assertEqual(built.returncode, 0, built.stderr)
        self.check(["./clocks"], uptimes=[0, 10])

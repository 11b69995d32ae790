"""What a rank has printed when it is killed."""

import shutil
import subprocess
import sys
import unittest

from support import BUILD, PROGRAMS, SANITIZE, CommandTest, mpiexec

KILLED = 137
FORTRAN = """
use mpi
call MPI_Init(i)
print '(a)', 'last line'
call kill(getpid(), 9)
end
"""
PYTHON = """
import ctypes, os, sys
print("early line")
ctypes.CDLL(sys.argv[1])
print("last line")
os.kill(os.getpid(), 9)
"""


class Buffering(CommandTest):
    def build(self, compiler, source):
        subprocess.run([BUILD / "bin" / compiler, source, "-o", "program"], cwd=self.folder, check=True)
        return self.folder / "program"

    def printed_by(self, *command):
        result = mpiexec(*command, cwd=self.folder, variables={"PYTHONUNBUFFERED": ""})
        self.assertEqual(result.returncode, KILLED, result.stderr)
        return result.stdout

    def test_c_and_cpp_pass_on_lines_unless_told_otherwise(self):
        program = self.build("mpicxx", PROGRAMS / "last_line.cpp")
        self.assertEqual(self.printed_by(program, "stdio"), "last line\n")
        self.assertEqual(self.printed_by(program, "iostream"), "last line\n")
        self.assertEqual(self.printed_by(program, "chosen"), "")
        self.printed_by("sh", "-c", 'exec "$0" stdio >out', program)
        self.assertEqual((self.folder / "out").read_text(), "")

    @unittest.skipIf(SANITIZE or not shutil.which("gfortran"), "there is no Fortran")
    def test_fortran(self):
        (self.folder / "main.f90").write_text(FORTRAN)
        self.assertEqual(self.printed_by(self.build("mpifort", "main.f90")), "last line\n")

    @unittest.skipIf(SANITIZE, "Python cannot load a sanitizer's runtime")
    def test_python(self):
        printed = self.printed_by(sys.executable, "-c", PYTHON, BUILD / "lib/libmpi_abi.so.1")
        self.assertEqual(printed, "early line\nlast line\n")

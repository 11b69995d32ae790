"""Building for a chosen ABI, and what a process is told that mixes several."""

import shlex
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from tests.abi.support import BUILD, run

PROGRAMS = Path(__file__).resolve().parent / "programs"
TITLES = {"standard": "standard", "mpich": "MPICH", "openmpi": "Open MPI"}
SOURCE = """#include <mpi.h>
#include <stdio.h>
int world_size(void) {
  int size = 0;
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  return size;
}
int main(void) {
  char text[MPI_MAX_LIBRARY_VERSION_STRING];
  int length;
  MPI_Init(NULL, NULL);
  MPI_Get_library_version(text, &length);
  printf("%s, %d\\n", text, world_size());
  return MPI_Finalize();
}
"""


class ChoosingTest(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        (self.folder / "user.c").write_text(SOURCE)

    def here(self, *command, **environment):
        return run(*command, cwd=self.folder, environment=environment)

    def assert_runs_on(self, abi, program="./a.out"):
        self.assertIn(f"{TITLES[abi]} ABI), 2", self.here(BUILD / "bin/mpiexec", "-n", "2", program))

    def assert_refused(self, command, *causes):
        result = subprocess.run(command, cwd=self.folder, capture_output=True, text=True, timeout=60)
        self.assertEqual(result.returncode, 1, result.stderr)
        for cause in causes:
            self.assertIn(cause, result.stderr)

    def test_the_wrappers_and_pkg_config(self):
        for abi in TITLES:
            with self.subTest(abi):
                self.here(BUILD / "bin/mpicc", "--abi", abi, "user.c", "-lmpi")
                self.assert_runs_on(abi)
                self.here(BUILD / "bin/mpicxx", "user.c", DUCTILE_ABI=abi)
                self.assert_runs_on(abi)
                package = f"ductile-{abi}-fortran"
                flags = self.here(
                    "pkg-config", "--cflags", "--libs", package, PKG_CONFIG_PATH=f"{BUILD}/lib/pkgconfig"
                )
                self.here("cc", "user.c", *shlex.split(flags))
                self.assert_runs_on(abi)

    def test_cmake(self):
        (self.folder / "CMakeLists.txt").write_text(
            """
            cmake_minimum_required(VERSION 3.25)
            project(User C Fortran)
            find_package(MPI REQUIRED)
            find_package(Ductile REQUIRED)
            add_executable(by_module user.c)
            target_link_libraries(by_module MPI::MPI_C)
            add_executable(by_package user.c)
            target_link_libraries(by_package Ductile::MPI)
            add_executable(in_fortran user.f90)
            target_link_libraries(in_fortran MPI::MPI_Fortran)
            """
        )
        (self.folder / "user.f90").write_text("use mpi_f08\ncall MPI_Init\ncall MPI_Finalize\nend\n")
        for abi in ("mpich", "openmpi"):
            with self.subTest(abi):
                choice = [f"-DMPI_COMPILER_FLAGS=--abi={abi}", f"-DDuctile_ABI={abi}"]
                self.here("cmake", "-G", "Ninja", "-B", abi, f"-DCMAKE_PREFIX_PATH={BUILD}", *choice)
                self.here("cmake", "--build", abi)
                self.assert_runs_on(abi, f"{abi}/by_module")
                self.assert_runs_on(abi, f"{abi}/by_package")
                self.here(BUILD / "bin/mpiexec", f"{abi}/in_fortran")

    def test_a_program_and_its_library_with_different_abis(self):
        self.here(BUILD / "bin/mpicc", "--abi=openmpi", "-shared", "-fPIC", "user.c", "-o", "libsite.so")
        self.here(BUILD / "bin/mpicc", "user.c", "-Wl,--no-as-needed", self.folder / "libsite.so")
        self.assert_refused(
            [BUILD / "bin/mpiexec", "./a.out"], "--abi=standard): ./a.out", "--abi=openmpi): /", "libsite.so"
        )

    def test_extensions_that_are_loaded_apart_fail_only_if_both_use_mpi(self):
        for abi in ("standard", "mpich"):
            self.here(BUILD / "bin/mpicc", f"--abi={abi}", "-shared", "-fPIC", "user.c", "-o", f"{abi}.so")
        script = (
            "from ctypes import CDLL; first, second = CDLL('./mpich.so'), CDLL('./standard.so'); first.main()"
        )
        launch = [BUILD / "bin/mpiexec", sys.executable, "-c"]
        self.assertIn("MPICH ABI), 1", self.here(*launch, script))
        for call in ("world_size", "main"):
            self.assert_refused(
                [*launch, f"{script}; second.{call}()"], "MPICH ABI", "./mpich.so", "./standard.so", "--abi"
            )

    def test_the_polled_requests_of_mpich(self):
        self.here(BUILD / "bin/mpicc", "--abi=mpich", PROGRAMS / "polled_requests.c")
        self.assertEqual(self.here("./a.out"), "done\n")

"""Builds the programs of programs/ and runs them. Each checks itself, and every rank prints "done"."""

import shlex
import subprocess
import tempfile
import unittest
from pathlib import Path

from tests.abi.support import BUILD, HEADER_FOLDERS, run

PROGRAMS = Path(__file__).resolve().parent / "programs"
MPIFORT = BUILD / "bin/mpifort"
# A program for the MPICH ABI gets no run path: mpiexec must steer it, as it does a prebuilt one.
MPICH_LIBRARIES = (BUILD / "lib/libmpifort.so.12", BUILD / "lib/libmpi.so.12")


class ProgramTest(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def build(self, abi, sources, *flags):
        """The optimiser is on, because it is what punishes a wrong interface."""
        compiler, libraries = [MPIFORT, f"--abi={abi}"], ()
        if abi == "mpich":
            compiler, libraries = ["gfortran", f"-I{HEADER_FOLDERS[abi]}"], MPICH_LIBRARIES
        paths = [PROGRAMS / name for name in ("checks.f90", *sources.split())]
        run(*compiler, "-O1", *flags, *paths, *libraries, "-o", abi, cwd=self.folder)
        return self.folder / abi

    def assert_done(self, program, ranks, *arguments):
        output = run(BUILD / "bin/mpiexec", "-n", str(ranks), program, *arguments, cwd=self.folder)
        self.assertEqual(output.split(), ["done"] * ranks)

    def check(self, sources, ranks, *flags, abis=("standard", "mpich", "openmpi")):
        for abi in abis:
            with self.subTest(abi):
                self.assert_done(self.build(abi, sources, *flags), ranks)

    def test_mpif_h(self):
        self.check("integer_handles.F90 other_language.c", 3, "-DHEADER", "-fallow-argument-mismatch", "-w")

    def test_the_module_mpi(self):
        self.check("integer_handles.F90 other_language.c", 3, abis=["standard"])

    def test_mpi_f08(self):
        self.check("typed_handles.f90", 2)

    def test_array_sections(self):
        self.check("sections.f90 other_language.c", 2)

    def test_files(self):
        self.check("files.f90", 2)

    def test_partitioned_communication(self):
        self.check("partitioned.f90", 1, abis=["standard"])

    def test_windows(self):
        self.check("windows.f90", 2)

    def test_the_arguments_of_spawning(self):
        self.check("spawn_arguments.f90 spawn_recorder.c", 2, abis=["standard"])

    def test_extensions(self):
        self.check("extensions.f90", 2)

    def test_a_program_for_the_prototype_and_open_mpis_extensions(self):
        self.check("prototype.f90", 1, abis=["standard", "openmpi"])

    def test_fixed_form_with_wide_default_integers(self):
        self.check("fixed_form.f", 2, "-fdefault-integer-8", abis=["standard"])

    def test_tools_in_either_language_see_each_call_once(self):
        self.check("profiled.f90 profiler.c", 1, abis=["standard"])

    def test_a_region_survives_a_kill(self):
        program = self.build("standard", "reinit.f90")
        for handler in ("sync", "async"):
            with self.subTest(handler):
                self.assert_done(program, 2, handler)

    def test_the_wrapper_takes_another_compiler(self):
        def shown(*arguments, **environment):
            return shlex.split(run(BUILD / "bin/mpif90", "-show", *arguments, environment=environment))

        self.assertEqual(shown(DUCTILE_FC="ccache flang")[:2], ["ccache", "flang"])
        self.assertEqual(shown("-fc=ifx", DUCTILE_FC="flang")[0], "ifx")
        self.assertEqual(shown()[-2:], ["-lmpifort_abi", "-lmpi_abi"])

    def test_the_wrapper_warns_of_mpi_real_with_wide_default_reals(self):
        for name, flags, warns in (
            ("MPI_REAL", ["-fdefault-real-8"], True),
            ("MPI_REAL8", ["-fdefault-real-8"], False),
            ("MPI_REAL", [], False),
        ):
            (self.folder / "kinds.f90").write_text(f"use mpi\nprint *, {name}\nend\n")
            result = subprocess.run(
                [MPIFORT, *flags, "-c", "kinds.f90"],
                cwd=self.folder,
                capture_output=True,
                text=True,
                check=True,
                timeout=60,
            )
            self.assertEqual("MPI_REAL8 or MPI_COMPLEX16" in result.stderr, warns)

    def test_pkg_config(self):
        environment = {"PKG_CONFIG_PATH": str(BUILD / "lib/pkgconfig")}
        flags = shlex.split(
            run("pkg-config", "--cflags", "--libs", "ductile-fortran", environment=environment)
        )
        run("gfortran", PROGRAMS / "checks.f90", PROGRAMS / "fixed_form.f", *flags, cwd=self.folder)
        self.assert_done(self.folder / "a.out", 2)

    def test_cmake_finds_it_both_ways(self):
        sources = f'"{PROGRAMS}/checks.f90" "{PROGRAMS}/fixed_form.f"'
        (self.folder / "CMakeLists.txt").write_text(
            f"""
            cmake_minimum_required(VERSION 3.25)
            project(User Fortran)
            find_package(MPI 5.0 REQUIRED)
            find_package(Ductile REQUIRED)
            if(NOT (MPI_Fortran_HAVE_F77_HEADER AND MPI_Fortran_HAVE_F90_MODULE AND MPI_Fortran_HAVE_F08_MODULE))
              message(FATAL_ERROR "an interface was not found")
            endif()
            add_executable(by_module {sources})
            target_link_libraries(by_module MPI::MPI_Fortran)
            add_executable(by_package {sources})
            target_link_libraries(by_package Ductile::MPI_Fortran)
            set_target_properties(by_package PROPERTIES Fortran_MODULE_DIRECTORY other)
            """
        )
        run("cmake", "-G", "Ninja", "-B", "build", f"-DCMAKE_PREFIX_PATH={BUILD}", cwd=self.folder)
        run("cmake", "--build", "build", cwd=self.folder)
        for name in ("by_module", "by_package"):
            self.assert_done(self.folder / "build" / name, 2)

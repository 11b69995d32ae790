"""The wrappers and package files of an installed tree that has been moved to a path with a blank in it."""

import pathlib
import shlex
import shutil
import subprocess
import tempfile

from support import BUILD, PROGRAMS, CommandTest, run

SOURCE = PROGRAMS / "scenarios.c"


class MovedTree(CommandTest):
    @classmethod
    def setUpClass(cls):
        root = pathlib.Path(cls.enterClassContext(tempfile.TemporaryDirectory())).resolve()
        install = ["cmake", "--install", BUILD, "--prefix", root / "first"]
        subprocess.run(install, check=True, stdout=subprocess.DEVNULL)
        cls.prefix = (root / "first").rename(root / "moved here")
        cls.mpicc = cls.prefix / "bin/mpicc"

    def succeed(self, *command, **options):
        result = run(*command, cwd=self.folder, **options)
        self.assertEqual(result.returncode, 0, result.stdout + result.stderr)
        return result.stdout

    def assert_works(self, name):
        program = self.folder / name
        self.assert_lines(run(self.prefix / "bin/mpirun", "-n", 2, program), ["0 of 2", "1 of 2"])
        self.assert_lines(run(program), ["0 of 1"])
        self.assert_keeps_libraries(program, "libmpi_abi.so.1")

    def assert_keeps_libraries(self, program, *names):
        """Another MPI's module has libraries of the same names."""
        module = self.folder / "module"
        module.mkdir(exist_ok=True)
        for name in names:
            self.succeed("cc", "-shared", "-fPIC", PROGRAMS / "decoy.c", "-o", module / name)
        found = self.succeed("ldd", self.folder / program, variables={"LD_LIBRARY_PATH": str(module)})
        for name in names:
            self.assertIn(f"{name} => {self.prefix}/lib/", found)

    def test_compiling_and_linking_in_two_steps(self):
        self.succeed(self.prefix / "bin/mpic++", "-x", "c++", "-c", SOURCE, "-o", "a b.o")
        self.succeed(self.prefix / "bin/mpicxx", "a b.o", "-o", "program")
        self.assert_works("program")

    def test_a_fortran_program_keeps_both_its_libraries(self):
        if not (self.prefix / "lib/libmpifort_abi.so.1").exists():
            self.skipTest("this build has no Fortran")
        (self.folder / "main.f90").write_text("use mpi_f08; call MPI_Init(); call MPI_Finalize(); end")
        self.succeed(self.prefix / "bin/mpifort", "-Wl,--as-needed", "main.f90", "-o", "program")
        self.assert_keeps_libraries("program", "libmpifort_abi.so.1", "libmpi_abi.so.1")

    def test_the_shown_command_can_be_run(self):
        self.succeed("sh", "-c", self.succeed(self.mpicc, "-show", SOURCE, '-DX="$a b"', "-o", "it's here"))
        self.assert_works("it's here")

    def test_queries(self):
        def ask(*arguments, **options):
            return shlex.split(self.succeed(self.mpicc, *arguments, **options))

        for query in ("-showme:compile", "--showme:compile", "-show-compile-info", "-compile-info"):
            self.assertIn(f"-I{self.prefix}/include", ask(query))
            self.assertNotIn("-lmpi_abi", ask(query))
        for query in ("-showme:link", "--showme:link", "-show-link-info", "-link-info"):
            self.assertIn("-lmpi_abi", ask(query))
        self.assertRegex(self.succeed(self.mpicc, "--showme:version"), r"Ductile \d+\.\d+\.\d+")
        self.assertIn("(Ductile)", ask("-v"))
        self.assertEqual(ask("-show", variables={"DUCTILE_CC": "ccache gcc"})[:2], ["ccache", "gcc"])
        self.assertEqual(ask("-show", "-cc=clang", variables={"DUCTILE_CC": "gcc"})[0], "clang")
        self.assert_fails(run(self.mpicc, "-showme:colour"), 2, "unknown query")
        self.assert_fails(run(self.mpicc, "-cc=no-such-cc", SOURCE), 127, "no-such-cc")

    def test_pkg_config(self):
        variables = {"PKG_CONFIG_PATH": str(self.prefix / "lib/pkgconfig")}
        flags = self.succeed("pkg-config", "--cflags", "--libs", "ductile", variables=variables)
        self.succeed("cc", SOURCE, *shlex.split(flags), "-o", "program")
        self.assert_works("program")

    def test_meson_finds_it(self):
        shutil.copy(SOURCE, self.folder)
        (self.folder / "meson.build").write_text(
            """
            project('user', 'c')
            executable('program', 'scenarios.c', dependencies: dependency('mpi', method: 'config-tool'))
            """
        )
        self.succeed("meson", "setup", "build", variables={"PATH": f"{self.prefix}/bin:/usr/bin:/bin"})
        self.succeed("meson", "compile", "-C", "build")
        self.assert_works("build/program")

    def test_cmake_finds_it_both_ways(self):
        (self.folder / "CMakeLists.txt").write_text(
            f"""
            cmake_minimum_required(VERSION 3.25)
            project(User C)
            find_package(MPI 5.0 REQUIRED)
            find_package(Ductile 0.1 REQUIRED)
            add_executable(by_module "{SOURCE}")
            target_link_libraries(by_module MPI::MPI_C)
            add_executable(by_package "{SOURCE}")
            target_link_libraries(by_package Ductile::MPI)
            """
        )
        self.succeed("cmake", "-G", "Ninja", "-B", "build", f"-DCMAKE_PREFIX_PATH={self.prefix}")
        self.succeed("cmake", "--build", "build")
        self.assert_works("build/by_module")
        self.assert_works("build/by_package")

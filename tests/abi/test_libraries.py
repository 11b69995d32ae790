"""What the shared libraries export, need and are called."""

import os
import re
import sys
import unittest

from tests.abi.support import BUILD, run, standard_functions

LIBRARIES = ("libmpi_abi.so.1", "libmpi.so.12", "libmpi.so.40")
# Each library of another language, and the C library that it needs.
COMPANIONS = {
    "libmpifort_abi.so.1": "libmpi_abi.so.1",
    "libmpifort.so.12": "libmpi.so.12",
    "libmpicxx.so.12": "libmpi.so.12",
    "libmpi_mpifh.so.40": "libmpi.so.40",
    "libmpi_cxx.so.40": "libmpi.so.40",
}
FOR_FORTRAN = {"ductile_fortran_hook_request", "ductile_fortran_raise", "ductile_fortran_announce_callback"}
OTHER_NAMES = {
    "libmpich.so.12": "libmpi.so.12",
    "libmpichfort.so.12": "libmpifort.so.12",
    "libmpichcxx.so.12": "libmpicxx.so.12",
    "libmpi_usempi_ignore_tkr.so.40": "libmpi_mpifh.so.40",
    "libmpi_usempif08.so.40": "libmpi_mpifh.so.40",
}
SYSTEM_LIBRARY = re.compile(r"(libc|libm|libpthread|libdl|librt|libgcc_s|ld-linux[-\w]*)\.so\.\d+")
plain_build_only = unittest.skipIf(os.environ.get("DUCTILE_SANITIZE"), "a sanitizer brings its own libraries")


def exports(library):
    """Each symbol's letter in nm: T for a function, and W for a weak one."""
    lines = run("nm", "--dynamic", "--defined-only", BUILD / "lib" / library).splitlines()
    return {name: letter for _, letter, name in map(str.split, lines) if name not in FOR_FORTRAN}


def dynamic_entries(library, tag):
    text = run("objdump", "--private-headers", BUILD / "lib" / library)
    return re.findall(rf"^ +{tag} +(\S+)$", text, re.MULTILINE)


class ExportTest(unittest.TestCase):
    def test_every_function_of_the_standard_is_there(self):
        self.assertEqual(len(standard_functions()), 664)
        for library in LIBRARIES:
            with self.subTest(library):
                self.assertEqual(standard_functions() - exports(library).keys(), set())

    def test_every_function_is_weak_and_has_a_profiling_twin(self):
        for library in LIBRARIES:
            symbols = exports(library)
            weak = {name for name, letter in symbols.items() if letter == "W"}
            strong = {
                name
                for name, letter in symbols.items()
                if letter == "T" and not re.match("MPIR_|OMPI_C_|QMPI", name)
            }
            with self.subTest(library):
                self.assertEqual({"P" + name for name in weak}, strong)

    def test_every_function_of_the_standard_ends_a_tool_chain(self):
        for library in LIBRARIES:
            with self.subTest(library):
                self.assertEqual(
                    {"Q" + name for name in standard_functions()} - exports(library).keys(), set()
                )

    def test_nothing_but_mpi_is_exported(self):
        # Elsewhere ompi_ is ruled out, since mpi4py would take the library for Open MPI.
        for library, more in zip(LIBRARIES, ("", "|MPIR_Dup_fn", r"|(ompi|mpi_fortran|ductile)_\w+")):
            pattern = r"[PQ]?O?MPIX?_\w+" + more
            with self.subTest(library):
                self.assertEqual([name for name in exports(library) if not re.fullmatch(pattern, name)], [])


class LoadingTest(unittest.TestCase):
    @plain_build_only
    def test_sonames(self):
        for library in (*LIBRARIES, *COMPANIONS):
            self.assertEqual(dynamic_entries(library, "SONAME"), [library])

    @plain_build_only
    def test_only_the_system_is_needed(self):
        for library in (*LIBRARIES, *COMPANIONS):
            needed = dynamic_entries(library, "NEEDED")
            others = [name for name in needed if not SYSTEM_LIBRARY.fullmatch(name)]
            self.assertEqual(others, [COMPANIONS[library]] if library in COMPANIONS else [], library)

    @plain_build_only
    def test_other_names_are_the_same_files(self):
        for alias, library in OTHER_NAMES.items():
            self.assertTrue((BUILD / "lib" / alias).samefile(BUILD / "lib" / library), alias)

    @plain_build_only
    def test_every_name_loads_and_leads_to_ductile(self):
        script = (
            "import ctypes, os, sys\n"
            "text = ctypes.create_string_buffer(8192)\n"
            "library = ctypes.CDLL(sys.argv[1], os.RTLD_NOW)\n"
            "library.MPI_Get_library_version(text, ctypes.byref(ctypes.c_int()))\n"
            "print(text.value.decode())\n"
        )
        environment = {"LD_LIBRARY_PATH": str(BUILD / "lib")}
        for name in (*LIBRARIES, *COMPANIONS, *OTHER_NAMES):
            abi = "standard" if "_abi" in name else "Open MPI" if name.endswith(".40") else "MPICH"
            answer = run(sys.executable, "-c", script, name, environment=environment)
            self.assertRegex(answer, f"^Ductile .*{abi} ABI", name)

"""Our libraries for Open MPI's ABI against those of its releases 4.1 and 5.0, and programs built with those."""

import re
import tempfile
import unittest
from pathlib import Path

from tests.abi.support import BUILD, HEADER_FOLDERS, needs_peers, open_mpi_releases, run

PROGRAMS = Path(__file__).resolve().parent / "programs"
FORTRAN_PROGRAMS = Path(__file__).resolve().parents[1] / "fortran/programs"
FORTRAN_LIBRARIES = ("libmpi_mpifh.so.40", "libmpi_usempi_ignore_tkr.so.40", "libmpi_usempif08.so.40")
# What gfortran makes a program refer to. Open MPI also has other compilers' spellings, and its own internals.
FORTRAN_SYMBOL = re.compile(r"p?mpix?_\w*[^_]_|__mpi_\w+_MOD_(?!\w*iso_c_binding)\w+|ompi_f08_mpi_\w+")
C_SYMBOL = re.compile(r"P?MPIX?_[A-Z][a-z_]\w*|MPI_F\w*_IGNORE|OMPI_C_\w+|OMPI_Affinity_str|mpi_fortran_\w+")


def exports(library):
    """The size of each symbol that is data, and None for a function."""
    table = run("nm", "--dynamic", "--defined-only", "--print-size", library)
    rows = re.findall(r"^\w+ (\w+) (\w) (\S+)$", table, re.MULTILINE)
    return {name: int(size, 16) if letter in "BDRV" else None for size, letter, name in rows}


def predefined_objects(headers):
    macros = run(
        "cc",
        "-E",
        "-dM",
        "-DOMPI_OMIT_MPI1_COMPAT_DECLS=0",
        f"-I{headers}",
        headers / "mpi-ext.h",
        "-include",
        "mpi.h",
    )
    return dict(
        re.findall(r"^#define (MPIX?_\w+) OMPI_PREDEFINED_GLOBAL\( ?\w+, (\w+)\)", macros, re.MULTILINE)
    )


def fortran_constants(headers):
    text = "".join(
        file.read_text() for file in [*headers.glob("mpif*.h"), *headers.glob("openmpi/**/*mpifh.h")]
    )
    found = re.findall(
        r"^ +parameter \((MPIX?_\w+|OMPI_COMM\w+) *= *(-?\d+)(-1)?\)", text, re.MULTILINE | re.IGNORECASE
    )
    return {name: int(value) + int(less or 0) for name, value, less in found}


@needs_peers
class ComparisonTest(unittest.TestCase):
    maxDiff = None

    def assert_exported(self, wanted, ours):
        """Sizes must equal Open MPI's. Only a status object, whose size varies by release, may be larger."""
        self.assertGreater(len(wanted), 100)
        self.assertEqual(sorted(wanted.keys() - ours.keys()), [])
        sizes = {name: (size, ours[name]) for name, size in wanted.items() if size != ours[name]}
        self.assertEqual(
            {name: pair for name, pair in sizes.items() if "_status" not in name or pair[1] < pair[0]}, {}
        )

    def test_the_c_library_and_its_objects(self):
        ours = exports(BUILD / "lib/libmpi.so.40")
        own_objects = predefined_objects(HEADER_FOLDERS["openmpi"])
        for release in open_mpi_releases():
            with self.subTest(release.name):
                theirs = exports(release.libraries / "libmpi.so.40")
                objects = predefined_objects(release.headers)
                shared = objects.keys() & own_objects.keys()
                self.assertEqual({name for name in shared if objects[name] != own_objects[name]}, set())
                wanted = {
                    name: size
                    for name, size in theirs.items()
                    if C_SYMBOL.fullmatch(name) or name in objects.values()
                }
                self.assert_exported(wanted, ours)

    def test_the_fortran_libraries(self):
        ours = exports(BUILD / "lib/libmpi.so.40") | exports(BUILD / "lib" / FORTRAN_LIBRARIES[0])
        for release in open_mpi_releases():
            with self.subTest(release.name):
                theirs = {
                    name: size
                    for library in FORTRAN_LIBRARIES
                    for name, size in exports(release.libraries / library).items()
                }
                # Open MPI 5.0 exports this symbol by mistake.
                theirs.pop("pmpi_ineighbor_alltoallv_init_f08_", None)
                self.assert_exported(
                    {name: size for name, size in theirs.items() if FORTRAN_SYMBOL.fullmatch(name)}, ours
                )

    def test_the_fortran_constants(self):
        ours = fortran_constants(HEADER_FOLDERS["openmpi"])
        for release in open_mpi_releases():
            with self.subTest(release.name):
                theirs = fortran_constants(release.headers)
                self.assertGreater(len(theirs), 250)
                differing = {name for name, value in theirs.items() if ours.get(name) != value}
                self.assertEqual(
                    {name for name in differing if not name.startswith("MPI_T_")},
                    {"MPI_VERSION", "MPI_SUBVERSION"},
                )


@needs_peers
class PrebuiltTest(unittest.TestCase):
    """The programs are built with Open MPI's own headers, modules and libraries, and keep its run path."""

    def check(self, release, compiler, sources, libraries, *flags):
        with tempfile.TemporaryDirectory() as name:
            linking = [
                f"-L{release.libraries}",
                f"-Wl,--disable-new-dtags,-rpath,{release.libraries}",
                "-Wl,--allow-shlib-undefined",
            ]
            run(
                compiler,
                "-O1",
                "-w",
                *flags,
                f"-I{release.headers}",
                *sources,
                *linking,
                *(f"-l:{library}" for library in libraries),
                cwd=Path(name),
            )
            self.assertEqual(
                run(BUILD / "bin/mpiexec", "-n", "2", "./a.out", cwd=Path(name)).split(), ["done"] * 2
            )

    def test_c_with_and_without_copies_of_the_objects(self):
        for release in open_mpi_releases():
            for flag in ("-fPIC", "-fPIE", "-no-pie"):
                with self.subTest(release.name, flag=flag):
                    self.check(release, "cc", [PROGRAMS / "for_openmpi.c"], ["libmpi.so.40"], flag)

    def test_fortran(self):
        libraries = [*FORTRAN_LIBRARIES, "libmpi.so.40"]
        sources = [FORTRAN_PROGRAMS / "checks.f90", PROGRAMS / "for_openmpi.f90"]
        for release in open_mpi_releases():
            with self.subTest(release.name):
                self.check(release, "gfortran", sources, libraries)

    def test_the_cxx_bindings_of_release_4(self):
        self.check(
            next(open_mpi_releases()),
            "c++",
            [PROGRAMS / "for_openmpi.cc"],
            ["libmpi_cxx.so.40", "libmpi.so.40"],
        )

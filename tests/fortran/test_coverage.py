"""Every function of the table has its Fortran procedures, apart from those that are for C alone."""

import fnmatch
import unittest
from pathlib import Path

from tests.abi.support import BUILD, run
from tools.bindings.functions import read_chapter

ROOT = Path(__file__).resolve().parents[2]
LIBRARIES = ("libmpifort_abi.so.1", "libmpifort.so.12", "libmpi_mpifh.so.40")

C_ONLY = (
    "MPI_T_* MPI_*_c2f MPI_*_f2c MPI_*_toint MPI_*_fromint MPI_Status_c2f08 MPI_Status_f082c "
    "OMPI_* MPI_Session_*_nb MPI_Session_set_info MPIX_*_enqueue MPIX_Reinit_throwing MPIX_Query_* "
    "MPIX_GPU_* MPIX_Grequest_*"
).split()
OLDER_THAN_F08 = (
    "MPI_Keyval_* MPI_Attr_* MPI_Errhandler_create MPI_Errhandler_?et MPI_Address MPI_Type_hvector "
    "MPI_Type_hindexed MPI_Type_struct MPI_Type_extent MPI_Type_?b"
).split()
# Their small forms already have the kind of a count.
SAME_WHEN_LARGE = {
    "MPI_Type_get_extent_c",
    "MPI_Type_get_true_extent_c",
    "MPI_Type_create_resized_c",
    "MPI_File_get_type_extent_c",
}


def exports(library):
    return set(run("nm", "--dynamic", "--defined-only", "--just-symbols", BUILD / "lib" / library).split())


def matching(names, patterns):
    return {name for pattern in patterns for name in fnmatch.filter(names, pattern)}


def unbound(names, symbols, suffixes):
    def is_bound(name):
        return any(
            {f"{prefix}{name.lower()}{suffix}" for prefix in ("", "p")} <= symbols for suffix in suffixes
        )

    return {name for name in names if not is_bound(name)}


class CoverageTest(unittest.TestCase):
    def setUp(self):
        chapters = map(read_chapter, (ROOT / "api/functions").glob("*.api"))
        self.names = {function.name for chapter in chapters for function in chapter.functions}

    def test_mpif_h_and_the_module_mpi(self):
        small = {name for name in self.names if not name.endswith("_c")}
        for library in LIBRARIES:
            with self.subTest(library):
                self.assertEqual(unbound(small, exports(library), ["_"]), matching(small, C_ONLY))

    def test_mpi_f08(self):
        expected = matching(self.names, C_ONLY + OLDER_THAN_F08) | SAME_WHEN_LARGE
        always_large = {"MPI_Psend_init_c", "MPI_Precv_init_c"}
        for library, more in zip(LIBRARIES, (set(), always_large, always_large)):
            with self.subTest(library):
                self.assertEqual(unbound(self.names, exports(library), ["_f08_", "_f08ts_"]), expected | more)

    def test_the_names_that_programs_built_with_mpich_use(self):
        names = """
            mpipriv1_ mpipriv2_ mpiprivc_ mpifcmb5_ mpifcmb9_ mpifcmba_ mpi_alloc_mem_cptr_ mpi_dup_fn_
            mpi_send_f08ts_ mpi_send_c_f08ts_ mpi_send_f08ts_large_ pmpir_send_f08ts_ pmpir_barrier_f08_
            MPIR_F08_MPI_IN_PLACE MPIR_F08_MPI_STATUS_IGNORE_OBJ __mpi_f08_link_constants_MOD_mpi_unweighted
            __mpi_f08_compile_constants_MOD_mpi_comm_world __mpi_f08_types_MOD_mpi_comm_eq
            __mpi_f08_types_MOD_mpi_status_f2f08 __mpi_f08_callbacks_MOD_mpi_comm_dup_fn
            __mpi_constants_MOD_commeq __mpi_sizeofs_MOD_mpi_sizeof_r8v
        """
        self.assertEqual(set(names.split()) - exports("libmpifort.so.12"), set())

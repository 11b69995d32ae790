"""Our headers against MPICH's two, and those of Open MPI 4.1 and 5.0.

A generated program prints what the compiler makes of every MPI name in a header: a constant's type and value,
and the full type of a function or a typedef.
"""

import re
import tempfile
import unittest
from pathlib import Path

from tests.abi.support import HEADER_FOLDERS, needs_peers, open_mpi_releases, run, standard_functions
from tools.outside.cache import Cache, default_root
from tools.outside.packages import from_conda_forge

FIELDS = ("MPI_SOURCE", "MPI_TAG", "MPI_ERROR")
HIDDEN_FIELDS = {
    "standard": ("MPI_internal",),
    "mpich": ("count_lo", "count_hi_and_cancelled"),
    "openmpi": ("_cancelled", "_ucount"),
}
PROBE = """
#include <mpi.h>
#include <cstddef>
#include <cstdio>
#include <typeinfo>
#define TYPE(what) std::printf("%s %s\\n", #what, typeid(what).name());
#define FIELD(name) std::printf("MPI_Status.%s %zu\\n", #name, offsetof(MPI_Status, name));
// A constant that is a symbol has a type, but no value until it is linked. test_openmpi.py compares those.
#define CONSTANT(what) std::printf("%s %s %lld\\n", #what, typeid(+(what)).name(), \\
    __builtin_constant_p((long long)(what)) ? (long long)(what) : -99999LL);
int main() {
  std::printf("MPI_Status.size %zu %zu\\n", sizeof(MPI_Status), alignof(MPI_Status));
"""

EXTENSIONS = r"P?MPIX_.*"
# What programs written for Reinit++ and for the prototype of process sets use.
PROTOTYPES = r"P?MPI_(PSETOP_\w+|Restart_point|Session_dyn_\w+|Session_[gs]et_pset_data\w*)"
# Open MPI's names for ULFM's constants, and the Forum's draft's for its functions.
ULFM = (
    r"P?MPI_(ERR_(PROC_FAILED\w*|REVOKED)|FT|Comm_(revoke|is_revoked|get_failed|ack_failed|i?agree|i?shrink))"
)
# MPICH's standard header gives these two the large count itself, where the standard has int and _c forms.
PARTITIONED = r"P?MPI_P(send|recv)_init"
FORTRAN = r"P?MPI_(\w+_(c2f|f2c)|Status_(c2f08|f082c|f082f|f2f08)|Fint|F08_status|F(08)?_STATUS(ES)?_IGNORE)"
# MPI 3 removed these, and old programs still use them. Ours take their inputs as const.
REMOVED = r"P?MPI_(Address|Errhandler_(create|get|set)|Handler_function|Type_(extent|hindexed|hvector|struct|lb|ub))"
# The numbers of QMPI's functions differ even between MPICH's releases.
FUNCTION_NUMBERS = r"MPIX?_\w+_T"
# MPICH's format strings, and constants that no call takes or returns.
MPICHS_OWN = r"MPI_(ABI|AINT_FMT_\w+|T_\w+_INVALID|COMBINER_\w+_INTEGER)"

ONLY_OURS = {
    "standard": (EXTENSIONS, PROTOTYPES, ULFM, PARTITIONED + "_c", FORTRAN, REMOVED),
    "mpich": (EXTENSIONS, PROTOTYPES, ULFM, PARTITIONED + "_c"),
}
ONLY_THEIRS = (EXTENSIONS, MPICHS_OWN)
DIFFERENT = {"standard": (PARTITIONED,), "mpich": (r"P?MPI_(Address|Type_hindexed|Type_struct)",)}


# A text that only Open MPI itself uses.
NOT_EXPRESSIONS = {"MPI_INFO_KEY_SESSION_PSET_SIZE"}


def names_in(preprocess):
    macros = re.findall(
        r"^#define (P?MPIX?_\w+|OMPI_COMM_TYPE_\w+) +\S", run(*preprocess, "-dM"), re.MULTILINE
    )
    text = re.sub(r"\b(struct|enum) \w+", "", run(*preprocess, "-P"))
    declared = not_matching([FUNCTION_NUMBERS], re.findall(r"\b(?:P?MPIX?|OMPI_COMM_TYPE)_\w+", text))
    return {*macros, *declared} - {*FIELDS, "MPI_internal"}


def describe(abi, folder, *flags):
    compiler = ("c++", "-w", "-DMPICH_SKIP_MPICXX", "-DOMPI_SKIP_MPICXX", f"-I{folder}", *flags)
    names = names_in((*compiler, "-E", "-xc++", folder / "mpi.h")) - NOT_EXPRESSIONS
    lines = [f"{'CONSTANT' if name.isupper() else 'TYPE'}({name})" for name in sorted(names)]
    lines += [f"FIELD({name})" for name in FIELDS + HIDDEN_FIELDS[abi]]
    with tempfile.TemporaryDirectory() as scratch:
        source, program = Path(scratch) / "probe.cpp", Path(scratch) / "probe"
        source.write_text("\n".join([PROBE, *lines, "}"]))
        run(*compiler, source, "-o", program)
        return dict(line.split(" ", 1) for line in run(program).splitlines())


def not_matching(patterns, names):
    return sorted(name for name in names if not re.fullmatch("|".join(patterns), name))


@needs_peers
class MpichHeaderTest(unittest.TestCase):
    maxDiff = None

    def compare(self, abi, *their_flags):
        mpich = from_conda_forge(Cache(default_root()), "mpich", ["mpich=5.0.2"])
        ours = describe(abi, HEADER_FOLDERS[abi])
        theirs = describe(abi, mpich / "include", *their_flags)
        self.assertEqual(standard_functions() - ours.keys(), set())
        with self.subTest("names that we add"):
            self.assertEqual(not_matching(ONLY_OURS[abi], ours.keys() - theirs.keys()), [])
        with self.subTest("names that we lack"):
            self.assertEqual(not_matching(ONLY_THEIRS, theirs.keys() - ours.keys()), [])
        shared = not_matching(DIFFERENT[abi], ours.keys() & theirs.keys())
        differences = {name: (ours[name], theirs[name]) for name in shared if ours[name] != theirs[name]}
        self.assertEqual(differences, {})

    def test_standard_abi(self):
        self.compare("standard", "-DMPI_ABI")

    def test_mpich_abi(self):
        self.compare("mpich")


@needs_peers
class OpenMpiHeaderTest(unittest.TestCase):
    maxDiff = None
    # We declare MPI 5.0, take inputs as const, and give a displacement and ignored statuses the standard's types.
    DIFFERENT = (
        r"MPI_(SUB)?VERSION|MPI_DISPLACEMENT_CURRENT",
        r"P?MPI_(Address|Type_hindexed|Type_struct|Pready_list)",
        r"MPI_F08_STATUS(ES)?_IGNORE",
    )

    def test_both_releases(self):
        ours = describe("openmpi", HEADER_FOLDERS["openmpi"])
        for release in open_mpi_releases():
            theirs = describe("openmpi", release.headers, "-DOMPI_OMIT_MPI1_COMPAT_DECLS=0")
            with self.subTest(release.name):
                unused = (r"MPI_(COMBINER_\w+_INTEGER|ATTR_PREDEFINED_KEY_MAX)",)
                self.assertEqual(not_matching(unused, theirs.keys() - ours.keys()), [])
                shared = not_matching(self.DIFFERENT, ours.keys() & theirs.keys())
                self.assertGreater(len(shared), 1000)
                self.assertEqual(
                    {name: (ours[name], theirs[name]) for name in shared if ours[name] != theirs[name]}, {}
                )

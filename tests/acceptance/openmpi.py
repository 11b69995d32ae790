"""Programs that Debian and conda-forge have built for Open MPI.

Each must give on Ductile the answers that it gives on its own Open MPI, also if ranks are killed at random.
"""

import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

from tests.acceptance import restarts
from tests.acceptance.jobs import RANKS, TIME_LIMIT, check_library, run_job
from tests.acceptance.restarts import Subject
from tools.outside import lammps, packages, petsc
from tools.outside.cache import Cache
from tools.outside.commands import Command, Failure, run

HERE = Path(__file__).resolve().parent
DEBIAN = ("openmpi-bin", "gromacs", "lammps", "elk-lapw", "python3-mpi4py", "python3-h5py-mpi")
FLAGS = ("--allow-run-as-root", "--oversubscribe", "--mca", "pml", "ob1", "--mca", "btl", "self,vader")
PYTHON = Path("/usr/bin/python3")


def debian_environment(tree: Path) -> dict[str, str]:
    """What lets the unpacked packages find each other. Open MPI's libraries are on the path too."""
    [libraries] = (path.parent for path in tree.glob("usr/lib/*/libmpi.so.40"))
    [pmix] = libraries.glob("pmix*/lib")
    folders = [libraries, *(libraries / name for name in ("blas", "lapack", "openblas-pthread"))]
    return {
        "LD_LIBRARY_PATH": os.pathsep.join(map(str, folders)),
        "PYTHONPATH": str(tree / "usr/lib/python3/dist-packages"),
        "GMXLIB": str(tree / "usr/share/gromacs/top"),
        "OMP_NUM_THREADS": "1",
        "OPAL_PREFIX": str(tree / "usr"),
        "OPAL_LIBDIR": str(libraries / "openmpi/lib"),
        "PMIX_MCA_mca_base_component_path": str(pmix / "pmix"),
    }


def prepare_water(tree: Path, environment: dict[str, str], folder: Path) -> Path:
    (folder / "topol.top").write_text(
        '#include "oplsaa.ff/forcefield.itp"\n#include "oplsaa.ff/spce.itp"\n[ system ]\nwater\n[ molecules ]\n'
    )
    (folder / "grompp.mdp").write_text(
        "nsteps = 1000\ndt = 0.002\ncoulombtype = PME\ngen-vel = yes\ngen-seed = 1\nnstxout = 200\n"
    )
    # The box holds eight whole copies of GROMACS's own, so no molecules overlap.
    for step in (["solvate", "-cs", "-box", "3.72412", "-p", "-o", "conf.gro"], ["grompp"]):
        run([tree / "usr/bin/gmx", *step], TIME_LIMIT, environment, folder)
    return folder / "topol.tpr"


def debian_subjects(tree: Path, scratch: Path) -> Iterator[Subject]:
    environment = debian_environment(tree)
    water = prepare_water(tree, environment, scratch)
    yield Subject(
        "Debian's GROMACS",
        [tree / "usr/bin/gmx_mpi", "mdrun", "-s", water, "-reprod", "-notunepme", "-dlb", "no"],
        environment,
        lambda folder: [(folder / name).read_bytes() for name in ("confout.gro", "traj.trr")],
    )
    yield Subject(
        "Debian's LAMMPS",
        [tree / "usr/bin/lmp", "-in", lammps.INPUT, "-var", "steps", "4000", "-screen", "none", "-nocite"],
        environment,
        lambda folder: lammps.thermodynamic_rows((folder / "log.lammps").read_text()),
    )
    yield Subject(
        "Debian's mpi4py",
        [PYTHON, "-P", HERE / "relax.py", "30000"],
        environment,
        lambda folder: [(folder / f"sums.{rank}").read_text() for rank in range(RANKS)],
    )
    yield Subject(
        "Debian's parallel HDF5",
        [PYTHON, "-P", HERE / "reopen.py", "12"],
        environment,
        lambda folder: (folder / "steps.h5").read_bytes(),
    )
    aluminium = (HERE / "aluminium.elk").read_text().replace("SPECIES", f"{tree}/usr/share/elk-lapw/species/")
    yield Subject(
        "Debian's Elk, in Fortran",
        [tree / "usr/bin/elk-lapw"],
        environment,
        lambda folder: (folder / "TOTENERGY.OUT").read_text(),
        inputs={"elk.in": aluminium},
    )


def conda_subject(python: Path) -> Subject:
    options = "-ksp_type cg -pc_type jacobi -ksp_rtol 1e-12 -solves 40 -ksp_monitor ascii:residuals"
    return Subject(
        "conda-forge's PETSc for Open MPI 5",
        petsc.solution(python, options),
        petsc.ENVIRONMENT,
        lambda folder: (folder / "residuals").read_text(),
    )


def compare(prefix: Path, subject: Subject, their_launcher: Command, scratch: Path) -> str:
    theirs, ours = subject.make_folder(scratch), subject.make_folder(scratch)
    run(
        [*their_launcher, *FLAGS, "-n", str(RANKS), *subject.command], TIME_LIMIT, subject.environment, theirs
    )
    library = check_library(prefix, run_job(prefix, subject.command, subject.environment, cwd=ours))
    if subject.results(ours) != subject.results(theirs):
        raise Failure("its results differ from those on Open MPI")
    return f"Open MPI's results on {library}; killed at random, {restarts.check(prefix, subject, scratch)}"


def accept(prefix: Path, cache: Cache) -> bool:
    tree = packages.from_debian_with_needs(cache, "debian-openmpi", DEBIAN)
    python = petsc.install(cache, "petsc-openmpi", "openmpi=5")
    outcomes = []
    with tempfile.TemporaryDirectory(prefix="ductile-") as name:
        scratch = Path(name)
        debians: Command = [tree / "usr/bin/orterun", "--mca", "plm", "isolated"]
        pairs = [(subject, debians) for subject in debian_subjects(tree, scratch)]
        for subject, launcher in [*pairs, (conda_subject(python), [python.with_name("mpirun")])]:
            outcomes.append(
                restarts.report(subject.title, lambda: compare(prefix, subject, launcher, scratch))
            )
    return all(outcomes)

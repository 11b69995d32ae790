"""Types the manual's commands on a cluster with ssh and Slurm, and compiles its pieces of C and C++."""

import re
import shutil

from tests.cluster.rig.cluster import CHECKOUT
from tests.cluster.rig.host import eventually
from tests.cluster.support import BUILD, STOPPED, ClusterTest

PAGES = [CHECKOUT / "README.md", *sorted((CHECKOUT / "docs").rglob("*.md"))]
STAND_INS = CHECKOUT / "tests/cluster/programs/manual"
# These build or install Ductile. CI itself runs them, or tests/launcher/test_delivery.py does.
NOT_TYPED = re.compile(r"(make|git|sudo|export) |.*unit_control|#|$")
# The hosts have no mpi4py. tests/python runs the commands of this page.
NOT_READ = [CHECKOUT / "docs/guides/python.md"]
STARTS_A_JOB = re.compile(r"\bmpiexec\b|ductile restart")
# The example behind each source that the manual compiles and then disturbs.
SOLVERS = {"heat": "heat", "elastic": "elastic", "orbits": "elastic", "solver": "elastic"}


def blocks_of(page, *languages):
    found = re.findall(r"^```(\w*)\n(.*?)^```$", page.read_text(), re.MULTILINE | re.DOTALL)
    return [(language, text) for language, text in found if language in languages]


def commands_of(page):
    lines = []
    for language, text in blocks_of(page, "sh", "console"):
        lines += re.findall(r"^\$ (.*)" if language == "console" else r"^.*", text, re.MULTILINE)
    return [re.sub(r" +#.*", "", line) for line in lines if not NOT_TYPED.match(line)]


class Reader(ClusterTest):
    """The programs that the manual disturbs are solvers which crawl while the file `brake` exists."""

    nodes = 6

    def prepare(self):
        for source in (*(CHECKOUT / "examples").iterdir(), *STAND_INS.iterdir()):
            shutil.copy(source, self.folder)
        for name, example in SOLVERS.items():
            source = f'#define EXAMPLE "{CHECKOUT}/examples/{example}.c"\n#include "braked.c"\n'
            (self.folder / f"{name}.c").write_text(source)
            self.home.run("mpicc", f"{name}.c", "-o", name)
        for name in ("lmp", "manager", "worker"):
            shutil.copy(self.folder / "solver", self.folder / name)
        (self.folder / "scratch").mkdir()
        shutil.copy(self.folder / "worker", self.folder / "scratch")
        self.background = []

    def end_background(self):
        (self.folder / "brake").unlink(missing_ok=True)
        while self.background:
            job = self.background.pop().wait()
            self.assertIn(job.returncode, (0, STOPPED), job.stderr)

    def type(self, line):
        if STARTS_A_JOB.search(line):
            self.end_background()
        if not line.endswith("&"):
            self.home.run("bash", "-c", line)
            return
        (self.folder / "brake").touch()
        self.job = self.home.start("bash", "-c", line.removesuffix("&"))
        self.background.append(self.job)
        self.eventually(lambda: "start from step" in self.job.stderr, "the solver's start")

    def read(self, page):
        self.prepare()
        for line in commands_of(page):
            self.type(line)
        self.end_background()
        if self.with_slurm:
            eventually(lambda: not self.home.run("squeue", "--noheader"), "the batch job's end", 0.2)
            self.assertIn("JobState=COMPLETED", self.home.run("scontrol", "show", "job"))


def name_of(page):
    return re.sub(r"\W", "_", f"{page.relative_to(CHECKOUT).with_suffix('')}_page")


def reader_of(page):
    uses_slurm = any(line.startswith("sbatch") for line in commands_of(page))
    members = {
        "with_slurm": uses_slurm,
        "test_commands": lambda self: self.read(page),
        "__module__": __name__,
    }
    return type(name_of(page), (Reader,), members)


globals().update(
    {name_of(page): reader_of(page) for page in PAGES if commands_of(page) and page not in NOT_READ}
)


class Pieces(ClusterTest):
    nodes = 1

    def test_each_compiles_as_the_body_of_a_function(self):
        pieces = [piece for page in PAGES for piece in blocks_of(page, "c", "cpp")]
        self.assertGreater(len(pieces), 5)
        for language, text in pieces:
            includes = "".join(re.findall(r"^#include.*\n", text, re.MULTILINE))
            # GCC lets a function of C hold others, unless they are static.
            body = re.sub(r"^#include.*\n|^static ", "", text, flags=re.MULTILINE)
            source = self.folder / f"piece.{language}"
            source.write_text(f'{includes}#include "surroundings.h"\nvoid piece(void) {{\n{body}}}\n')
            wrapper = BUILD / ("bin/mpicc" if language == "c" else "bin/mpicxx")
            self.home.run(wrapper, "-fsyntax-only", "-fopenmp", "-Werror", f"-I{STAND_INS}", source)

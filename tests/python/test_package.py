"""How the package reaches a program."""

import re
import shutil

from support import BUILD, MPIEXEC, run

from tests.python.jobs import CHECKOUT, PYTHON, PythonTest

SHOW_RESULT = "import ductile; print(ductile.resilient(lambda comm: comm.allreduce(1)), ductile.__file__)"


class Package(PythonTest):
    def test_python_alone_is_a_job_after_ductile_env(self):
        result = self.run_in_environment(PYTHON, "-c", SHOW_RESULT)
        self.assert_lines(result, [f"1 {BUILD}/lib/python/ductile/__init__.py"])

    def test_pip_installs_it_without_a_network(self):
        source, site = shutil.copytree(BUILD / "lib/python", self.folder / "source"), self.folder / "site"
        flags = ("--no-index", "--no-build-isolation", "--no-deps", "--no-cache-dir", "--target", site)
        installed = run("/usr/bin/python3", "-m", "pip", "install", *flags, source)
        self.assertEqual(installed.returncode, 0, installed.stderr)

        version = re.search(r"Ductile VERSION (\S+)", (CHECKOUT / "CMakeLists.txt").read_text())[1]
        self.assertTrue((site / f"ductile-{version}.dist-info").is_dir())
        self.assertTrue((site / "ductile/py.typed").is_file())
        variables = {**self.variables, "PYTHONPATH": f"{site}:{self.variables['PYTHONPATH']}"}
        result = run(MPIEXEC, "-n", 2, PYTHON, "-c", SHOW_RESULT, variables=variables, cwd=self.folder)
        self.assert_lines(result, [f"2 {site}/ductile/__init__.py"] * 2)

    def test_another_mpi_is_refused_with_the_cure(self):
        script = "from mpi4py import MPI; MPI.Get_library_version = lambda: 'Other 1.0'; import ductile"
        result = self.run_in_environment(PYTHON, "-c", script)
        self.assert_fails(result, 1, "ImportError", "Other 1.0", "mpiexec", "ductile env")

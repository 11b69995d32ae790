"""Ductile as it reaches users: a Debian package, a tarball or a git URL. A non-root user moves the tree."""

import os
import pathlib
import re
import shutil
import subprocess
import tempfile
import unittest

from support import BUILD, PROGRAMS, SANITIZE, CommandTest, run

CHECKOUT = pathlib.Path(__file__).resolve().parents[2]
NOBODY = 65534
AS_USER = {"user": NOBODY, "group": NOBODY, "extra_groups": []} if os.getuid() == 0 else {}


class Delivery(CommandTest):
    def setUp(self):
        super().setUp()
        self.home = self.folder / "home"
        shutil.copytree(PROGRAMS, self.home)
        self.folder.chmod(0o755)
        self.home.chmod(0o777)

    def as_user(self, *command, timeout=150):
        variables = {"HOME": str(self.home), "PATH": "/usr/bin:/bin"}
        result = subprocess.run(
            command, cwd=self.home, env=variables, capture_output=True, text=True, timeout=timeout, **AS_USER
        )
        self.assertEqual(result.returncode, 0, result.stdout[-4000:] + result.stderr)
        return result.stdout

    def assert_serves_after_a_move(self, first):
        prefix = first.rename(self.home / "moved here")
        story = self.as_user(prefix / "share/doc/ductile/examples/demo.sh", prefix)
        self.assertEqual(story.count("The answers are the same"), 2)

        self.as_user("cc", "-shared", "-fPIC", "decoy.c", "-Wl,-soname,libmpi.so.12", "-o", "libmpi.so.12")
        self.as_user("cc", "prebuilt.c", "libmpi.so.12", f"-Wl,-rpath,{self.home}", "-o", "prebuilt")
        self.assertEqual(self.as_user("./prebuilt"), "size -1\n")
        self.assertEqual(self.as_user(prefix / "bin/mpiexec", "-n", "2", "./prebuilt"), "size 2\n" * 2)


@unittest.skipIf(SANITIZE or not shutil.which("dpkg-deb"), "needs dpkg and a plain build")
class Package(Delivery):
    @classmethod
    def setUpClass(cls):
        folder = pathlib.Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        folder.chmod(0o755)
        command = ["cpack", "--config", BUILD / "CPackConfig.cmake", "-B", folder]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        (cls.package,) = folder.glob("ductile_*.deb")

    def test_a_user_unpacks_it(self):
        self.as_user("dpkg-deb", "--extract", self.package, "unpacked")
        self.assert_serves_after_a_move(self.home / "unpacked/opt/ductile")

    def test_it_names_what_it_needs(self):
        needs = run("dpkg-deb", "--field", self.package, "Depends").stdout
        for library in ("libc6", "libhwloc", "libfabric"):
            self.assertIn(library, needs)
        self.assertNotIn("mpi", needs)

    def test_dpkg_installs_and_removes_it(self):
        root = self.folder / "root"
        for part in ("var/lib/dpkg/updates", "usr/bin"):
            (root / part).mkdir(parents=True)

        def dpkg(*arguments):
            flags = [f"--root={root}", f"--log={root}/log", "--force-not-root,depends,script-chrootless"]
            result = run("dpkg", *flags, *arguments, variables={"PATH": "/usr/bin:/usr/sbin:/bin:/sbin"})
            self.assertEqual(result.returncode, 0, result.stderr)

        dpkg("--install", self.package)
        for command in ("ductile", "mpiexec", "mpicc"):
            alternative = root / (root / "usr/bin" / command).readlink().relative_to("/")
            self.assertEqual(str(alternative.readlink()), f"/opt/ductile/bin/{command}")
        self.assert_lines(run(root / "opt/ductile/bin/mpiexec", "-n", 2, "echo", "here"), ["here"] * 2)
        dpkg("--purge", "ductile")
        self.assertEqual([*(root / "usr/bin").iterdir(), *root.glob("opt/*")], [])


class Tarball(Delivery):
    """Building with conda-forge's toolchain takes minutes, so `make acceptance` runs this test."""

    def test_a_user_unpacks_it_and_it_needs_no_other_library(self):
        made = subprocess.run(
            ["make", "--silent", "dist"], cwd=CHECKOUT, check=True, stdout=subprocess.PIPE, text=True
        )
        tarball = pathlib.Path(shutil.copy(made.stdout.splitlines()[-1], self.folder))
        self.as_user("tar", "--extract", "--file", tarball)
        (top,) = self.home.glob("ductile-*")
        self.assertEqual(f"{top.name}.tar.gz", tarball.name)
        self.assert_serves_after_a_move(top)
        prefix = self.home / "moved here"
        traced = self.as_user(
            "sh", "-c", 'LD_DEBUG=libs "$0" -n 2 --bind-to core /bin/true 2>&1', prefix / "bin/mpiexec"
        )
        loaded = {pathlib.Path(path) for path in re.findall(r"calling init: (.*)", traced)}
        self.assertIn("libhwloc.so.15", {path.name for path in loaded})
        foreign = {path.name.split(".")[0] for path in loaded if not path.is_relative_to(prefix)}
        glibc = {"ld-linux-x86-64", "ld-linux-aarch64", "libc", "libm", "libdl", "librt", "libpthread"}
        self.assertLessEqual(foreign, {*glibc, "libgcc_s"})


class Clone(Delivery):
    """Building the last commit anew takes minutes, so `make acceptance` runs this test."""

    def test_a_user_installs_from_a_url(self):
        origin = self.folder / "ductile.git"
        subprocess.run(
            ["git", "clone", "--quiet", "--depth=1", "--bare", CHECKOUT.as_uri(), origin], check=True
        )
        if AS_USER:
            subprocess.run(["chown", "-R", str(NOBODY), origin], check=True)
        self.as_user("git", "clone", origin.as_uri(), "source")
        self.as_user("make", "-C", "source", "install", "PREFIX=~/ductile", timeout=1800)
        shutil.rmtree(self.home / "source")
        self.assert_serves_after_a_move(self.home / "ductile")

"""Restarts checkpoints that the first release has made. It is built from the repository's history."""

import pathlib
import shutil
import subprocess
import unittest

from scripted import ScriptedTest
from support import BUILD

REPOSITORY = pathlib.Path(__file__).resolve().parents[2]
RELEASE = "887b14b"
TREE = BUILD / f"release-{RELEASE}"


def setUpModule():
    if (TREE / "built").exists():
        return
    source = subprocess.run(["git", "-C", REPOSITORY, "archive", RELEASE], capture_output=True)
    if source.returncode != 0:
        raise unittest.SkipTest(f"this copy of the source lacks the commit {RELEASE}")
    TREE.mkdir(exist_ok=True)
    subprocess.run(["tar", "-x", "-C", TREE], input=source.stdout, check=True)
    # Unoptimised code is built in half the time, and writes the same formats.
    quick = ["-DCMAKE_BUILD_TYPE=Debug", "-DCMAKE_CXX_FLAGS=-DNDEBUG"]
    for words in (
        ["--preset", "install", *quick],
        ["--build", "build/install", "-t", "ductile_standard", "ductile_commands"],
    ):
        subprocess.run(["cmake", *words], cwd=TREE, check=True, stdout=subprocess.DEVNULL)
    (TREE / "built").touch()


class FirstRelease(ScriptedTest):
    def setUp(self):
        super().setUp()
        self.build = TREE / "build/install"
        self.write_script(
            """
            log = open(f"log-{rank}", "w", buffering=1)
            log.write("one\\n")
            gate("saved")
            log.write("two\\n")
            gate("end")
            log.write("three\\n")
            """
        )
        self.save_and_go_on(ranks=2)
        self.build = BUILD

    def test_its_job_goes_on_and_is_saved_again_and_its_cuts_are_kept_aside(self):
        self.assertEqual([(found["whole"], found["obstacle"]) for found in self.inspect()], [(True, None)])
        self.write("log-1", "a note of the user's\n", "a")
        self.launch("--resume", "--on-failure", "restart", ranks=2)
        self.reach("saved")
        self.assertRegex(
            self.said(),
            "resuming from checkpoint 1 .*\n.*keeps no undo log.*\n.*taking back 'log-0', 'log-1'",
        )
        self.assertEqual(self.set_aside("log-1"), "one\ntwo\na note of the user's\n")
        self.save()
        self.open("saved")
        self.reach("end")
        self.kill_rank()
        self.eventually(lambda: "returning to checkpoint 2" in self.said())
        self.reach("end")
        self.stop()
        self.restart()
        self.finish()
        self.assertEqual(self.tree(), {f"log-{rank}": b"one\ntwo\nthree\n" for rank in (0, 1)})

    def test_a_copy_is_refused_since_its_ranks_would_write_to_the_original(self):
        original, before = self.place, self.tree()
        self.place = shutil.copytree(original, self.folder / "copy")
        self.assert_refused(f"would go on in '{original}'")
        self.assertEqual(self.tree(original), before)

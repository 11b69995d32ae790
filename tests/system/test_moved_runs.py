"""A run directory that was copied or moved restarts where it is."""

import os
import shutil
import subprocess

from scripted import COUNTER, ON_LOOPBACK, ScriptedTest
from support import DUCTILE


class Moves(ScriptedTest):
    SCRIPT = """
        here = os.getcwd()
        log = open("log", "w", buffering=1)
        log.write("one\\n")
        gate("saved")
        log.write("two\\n")
        put(here + "/result", open(here + "/input").read() + str(os.path.exists(here + "/marker")))
        subprocess.run(["cp", here + "/result", here + "/copy"])
        gate("end")
        """

    def test_a_copy_goes_on_where_it_is_even_by_paths_that_the_program_has_kept(self):
        self.write("input", "original ")
        self.write_script(self.SCRIPT)
        self.save_and_go_on("--events", "events")
        original, before = self.place, self.tree()
        for flags in ("-a", "-r"):
            self.place = self.folder / f"copy{flags}"
            subprocess.run(["cp", flags, original, self.place], check=True)
            self.write("input", "other ")
            self.write("marker", "")
            self.restart()
            self.finish()
            self.assertEqual((self.read("log"), self.read("copy")), ("one\ntwo\n", "other True"))
            self.assertIn("restored", self.read("events"))
            self.assertEqual(self.tree(original), before)

    def stop_and_copy(self, *flags):
        self.reach("saved")
        self.stop()
        original, self.place = self.place, self.place.with_name(f"{self.place.name}-copy")
        subprocess.run(["cp", *flags, original, self.place], check=True)
        return original

    def test_on_several_hosts_a_copy_can_return_a_second_time(self):
        """Each file of the copy is younger than the checkpoint, and yet no other host has made it."""
        self.write_script(COUNTER)
        hosts = [*ON_LOOPBACK, "-H", "far-a"]
        self.launch(*hosts)
        self.stop_and_copy("-a")
        self.restart(*hosts, "--on-failure", "restart")
        self.open("saved")
        self.reach("later")
        self.kill_rank()
        self.finish()
        self.assertIn("returning to checkpoint 1", self.said())
        self.assertEqual(self.read("count"), "3")

    def test_links_into_the_original_are_redirected_and_it_never_changes(self):
        os.symlink(self.place / "target", self.place / "link")
        os.symlink(self.place / "target", self.folder / "outer")
        self.write("target", "precious")
        self.write_script('gate("saved"); put("link", "overwritten"); put("../outer", "overwritten")')
        self.launch()
        original = self.stop_and_copy("-a")
        self.restart()
        self.finish(1)
        self.assertIn("may not change", self.said())
        self.assertEqual(
            ((original / "target").read_text(), self.read("target")), ("precious", "overwritten")
        )

    def test_a_copy_by_hard_links_is_refused_and_its_original_is_not(self):
        self.write_script('gate("saved")')
        self.launch()
        original = self.stop_and_copy("-al")
        self.assert_refused("copied by hard links")
        self.place = original
        self.restart()
        self.finish()

    def test_open_files_keep_the_identity_that_the_program_knows(self):
        self.write_script(
            """
            import sqlite3
            base = sqlite3.connect("base", isolation_level=None)
            base.execute("create table steps(number)")
            file = open("data", "w")
            first = os.fstat(file.fileno())
            for step in range(3):
                gate("saved" if step == 0 else f"step{step}")
                base.execute("insert into steps values(?)", (step,))
                assert os.path.samestat(first, os.stat("data"))
                assert os.path.samestat(first, os.fstat(file.fileno()))
                assert not os.path.samefile("data", "base")
            print(len(base.execute("select * from steps").fetchall()))
            """
        )
        self.launch()
        self.stop_and_copy("-r")
        self.restart()
        self.stop_and_copy("-a")
        self.restart()
        self.open("step1", "step2")
        self.assertEqual(self.finish(), "3\n")

    def test_checkpoints_alone_can_be_moved(self):
        self.write("input", "original ")
        self.write_script(self.SCRIPT)
        self.save_and_go_on()
        (self.folder / "archive").mkdir()
        self.begin(["restart", shutil.move(self.directory, self.folder / "archive")], DUCTILE)
        self.finish()
        self.assertEqual((self.read("log"), self.read("copy")), ("one\ntwo\n", "original False"))

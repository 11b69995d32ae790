"""A restart checks the files that the job had closed by the checkpoint, and that are in no log."""

import os
import shutil

from scripted import LOGGER, ScriptedTest

# Reopens a work file and a log at each step.
STEPPER = """
if not os.path.exists("sum"):
    put("sum", "0")
for step, name in enumerate(["start", "saved", "later", "end"], 1):
    if step > 1:
        gate(name)
    total = int(open("sum").read()) + step
    put("sum", str(total))
    put("log", f"{step}\\n", "a")
"""


class ClosedFiles(ScriptedTest):
    def stop_stepper(self, *flags):
        self.write_script(STEPPER)
        self.launch(*flags)
        self.reach("saved")
        self.stop()

    def test_a_work_file_that_is_set_up_anew_is_refused(self):
        self.stop_stepper("--resume")
        self.write("sum", "0")
        self.assert_refused("/sum', which the job writes, has been changed")
        os.remove(self.place / "sum")
        self.assert_refused("/sum', which the job writes, has been removed")
        self.write("sum", "1")
        self.restart()
        self.finish()
        self.assertEqual((self.read("sum"), self.said()), ("10", ""))

    def test_a_log_that_is_removed_is_named(self):
        self.stop_stepper("--resume")
        os.remove(self.place / "log")
        self.restart()
        self.finish()
        self.assertIn("has changed or removed '", self.said())
        self.assertEqual(self.read("log"), "2\n3\n4\n")

    def test_a_backup_of_the_checkpoints_is_refused_once_the_job_has_gone_on(self):
        self.stop_stepper()
        shutil.copytree(self.directory, self.folder / "backup")
        self.restart()
        self.finish()
        shutil.rmtree(self.directory)
        shutil.copytree(self.folder / "backup", self.directory)
        self.assert_refused("this copy of the checkpoint directory has no record")

    def test_a_file_of_records_that_is_open_at_its_end_is_no_log(self):
        self.write_script(
            'file = os.open("records", os.O_RDWR | os.O_CREAT); os.write(file, b"123"); gate("saved")'
        )
        self.launch()
        self.reach("saved")
        self.stop()
        self.write("records", "000")
        self.assert_refused("/records', which the job writes, has been changed")

    def test_an_open_log_that_is_removed_is_made_anew(self):
        self.write_script(LOGGER)
        self.launch()
        self.reach("saved")
        self.stop()
        os.remove(self.place / "log")
        self.restart()
        self.finish()
        self.assertIn("is made anew", self.said())
        self.assertEqual(self.read("log"), "two\nthree\nfour\n")

    def test_a_log_that_is_rotated_while_the_job_runs_is_named(self):
        self.write_script(STEPPER)
        self.launch()
        self.reach("saved")
        self.save()
        self.open("saved")
        self.reach("later")
        os.rename(self.place / "log", self.place / "log.1")
        self.open("later")
        self.reach("end")
        self.kill_launcher()
        self.restart()
        self.finish()
        self.assertIn("/log' was moved or removed while the job ran", self.said())
        self.assertEqual((self.read("sum"), self.read("log.1")), ("10", "1\n2\n"))

    def test_a_second_file_that_the_job_has_used_up_is_not_lost(self):
        self.write_script(
            """
            for name in "saved", "later":
                gate(name)
                if os.path.exists("order"):
                    os.remove("order")
                # A file that the job makes without a name is its own.
                file = os.open(".", os.O_TMPFILE | os.O_WRONLY)
                os.write(file, b"own")
                assert ctypes.CDLL(None).linkat(-100, b"/proc/self/fd/%d" % file, -100, b"own", 0x400) == 0
                os.close(file)
                os.remove("own")
            gate("end")
            """
        )
        self.launch()
        self.reach("saved")
        self.save()
        for text, gate, following in (("first", "saved", "later"), ("second", "later", "end")):
            self.write("order", text)
            self.open(gate)
            self.reach(following)
        self.kill_launcher()
        self.close("saved")
        self.assert_refused("/order' anew since")
        self.restart("--accept-file-changes")
        self.reach("saved")
        self.assertEqual((self.read("order"), self.set_aside("order.used-up-1")), ("first", "second"))
        self.assertEqual(self.said().count("anew since"), 1)

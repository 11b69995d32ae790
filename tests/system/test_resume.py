"""Whose checkpoint it is: what --resume takes up, and what a job may remove."""

import os
import shutil
import signal
import sys

from scripted import STOPPED, ScriptedTest
from support import DUCTILE, SLOWDOWN, TIME_LIMIT, mpiexec

READER = """
text = open(sys.argv[1]).read() if sys.argv[1:] else sys.stdin.read()
put("log", "started\\n", "a")
gate("saved")
gate("end")
print(text + os.environ.get("FACTOR", ""))
"""


class Resume(ScriptedTest):
    def setUp(self):
        super().setUp()
        self.write_script(READER)
        self.write("a", "first")
        self.write("b", "second")

    def stop_case(self, *flags, **options):
        self.launch("--resume", *flags, **options)
        self.reach("saved")
        self.stop()

    def assert_other_case(self, cause, *flags, **options):
        self.launch("--resume", *flags, **options)
        self.assertEqual(self.job.wait(TIME_LIMIT), 1)
        self.assertIn(cause, self.said())

    def test_it_says_what_it_does_and_starts_afresh_after_success(self):
        self.stop_case(arguments=["a"])
        self.assertIn("starting afresh", self.said())
        self.launch("--resume", arguments=["a"])
        self.assertEqual(self.finish(), "first\n")
        self.assertRegex(self.said(), r"^mpiexec: resuming from checkpoint 1 of 20\d\d-\S+ in '.*'\n$")
        self.write("a", "changed")
        self.close("end")
        self.launch("--resume", arguments=["a"])
        self.reach("end")
        self.save()
        self.assertEqual(self.finish(), "changed\n")
        self.assertIn("has finished", self.said())
        self.assertEqual([found["number"] for found in self.inspect()], [2])

    def test_other_arguments_variables_ranks_or_directories_are_another_case(self):
        self.stop_case("-x", "FACTOR=1", arguments=["a"])
        self.assert_other_case("a (it has 'a' where this one has 'b');", "-x", "FACTOR=1", arguments=["b"])
        self.assert_other_case("flags set FACTOR=1", "-x", "FACTOR=2", arguments=["a"])
        self.assert_other_case("flags set FACTOR=1", arguments=["a"])
        self.assert_other_case("with 1 ranks", "-x", "FACTOR=1", arguments=["a"], ranks=2)
        self.assert_other_case("which runs in", "-x", "FACTOR=1", "-wdir", self.gates, arguments=["a"])

    def test_another_task_of_an_array_is_another_case_and_other_changed_variables_are_named(self):
        def task(number, **more):
            return {"arguments": ["a"], "env": {**os.environ, "SLURM_ARRAY_TASK_ID": number, **more}}

        self.stop_case(**task("1", FACTOR="2", SLURM_JOB_ID="7"))
        self.assert_other_case("SLURM_ARRAY_TASK_ID=1", **task("2", FACTOR="2"))
        self.launch("--resume", **task("1", FACTOR="3", SLURM_JOB_ID="8"))
        self.assertEqual(self.finish(), "first2\n")
        self.assertIn("the values that it started with for FACTOR;", self.said())

    def test_another_program_of_the_same_name_is_another_case(self):
        self.stop_case(arguments=["a"])
        other = shutil.copy("/bin/true", self.folder / os.path.basename(sys.executable))
        line = [other if word == sys.executable else word for word in self.line("--resume", arguments=["a"])]
        self.assert_fails(mpiexec(*line, cwd=self.place), 1, "which runs '")

    def test_another_standard_input_is_another_case(self):
        with (self.place / "a").open() as first, (self.place / "b").open() as second:
            self.stop_case(stdin=first)
            self.assert_other_case("whose standard input is", stdin=second)
        self.assert_other_case("whose standard input is")
        self.write("a", "other")
        with (self.place / "a").open() as first:
            self.assert_other_case("had other contents", stdin=first)

    def test_all_of_a_long_standard_input_is_compared(self):
        self.write("a", "x" * (20 << 20) + "1")
        with (self.place / "a").open() as first:
            self.stop_case(stdin=first)
        self.write("a", "x" * (20 << 20) + "2")
        with (self.place / "a").open() as second:
            self.assert_other_case("had other contents", stdin=second)

    def test_a_standard_input_that_was_rewritten_before_the_first_checkpoint_is_another_case(self):
        with (self.place / "a").open() as first:
            self.launch(stdin=first)
            self.reach("saved")
            self.write("a", "other")
            self.stop()
        with (self.place / "a").open() as second:
            self.assert_other_case("had other contents", stdin=second)

    def test_a_changed_file_in_the_arguments_is_named(self):
        self.stop_case(arguments=["a", "--table=b", "log"])
        self.write("a", "first")
        self.write("b", "SECOND")
        self.launch("--resume", arguments=["a", "--table=b", "log"])
        self.finish()
        self.assertEqual(self.said().count("warning"), 1)
        self.assertIn("/b' has changed since the job started", self.said())

    def test_a_job_that_was_killed_before_its_first_checkpoint_starts_on_its_old_files(self):
        for _ in range(2):
            self.launch("--resume", arguments=["a"])
            self.reach("saved")
            self.assertEqual(self.read("log"), "started\n")
            self.kill_launcher()
        self.assertIn("starting again", self.said())

    def test_two_cases_share_a_directory_and_each_resumes_its_own(self):
        for name in "ab":
            self.launch("--checkpoint-keep", 1, arguments=[name])
            self.reach("saved")
            self.save()
            self.stop()
        self.assertEqual([found["number"] for found in self.inspect()], [2, 4])
        self.restart()
        self.assertEqual(self.finish(), "second\n")
        self.launch("--resume", arguments=["a"])
        self.assertEqual(self.finish(), "first\n")

    def test_the_users_own_files_in_the_directory_stay(self):
        own = [
            "checkpoint-000001",
            "checkpoint-5/state",
            "checkpoint-000003/state",
            "temporary-checkpoint-notes",
        ]
        for name in own:
            (self.directory / name).parent.mkdir(parents=True, exist_ok=True)
            (self.directory / name).write_text("mine")
        self.launch("--checkpoint-keep", 1, arguments=["a"])
        self.reach("saved")
        for _ in range(3):
            self.save()
        self.finish()
        self.assertEqual([(self.directory / name).read_text() for name in own], ["mine"] * len(own))
        self.assertEqual([found["whole"] for found in self.inspect()], [True])

    def test_from_needs_something_to_resume(self):
        self.assert_fails(mpiexec("--from", 1, "true"), 2, "--resume")


class Obstacles(ScriptedTest):
    # A process that is stopped cannot save itself.
    WAITER = """
child = subprocess.Popen(["sleep", "600"])
os.kill(child.pid, 19)
gate("saved")
child.kill()
child.wait()
gate("end")
"""

    def test_a_passing_obstacle_is_waited_out(self):
        self.write_script(self.WAITER)
        self.launch("--checkpoint-patience", TIME_LIMIT)
        self.reach("saved")
        saver = self.start("checkpoint", self.name, command=DUCTILE)
        self.eventually(lambda: self.status()["checkpoint_phase"] == "waiting")
        self.open("saved")
        self.assertEqual(saver.wait(TIME_LIMIT), 0)
        self.finish()

    def test_after_the_warning_the_job_tries_until_it_is_saved(self):
        self.write_script(self.WAITER)
        self.launch("--checkpoint-patience", f"{0.1 * SLOWDOWN}s", "--checkpoint-on", "USR1")
        self.reach("saved")
        self.job.send_signal(signal.SIGUSR1)
        self.eventually(lambda: "is tried again" in self.said())
        self.assertIn("it has a child process, 'sleep'", self.said())
        self.open("saved")
        self.assertEqual(self.job.wait(TIME_LIMIT), STOPPED)

    def test_the_third_crash_without_progress_ends_the_job(self):
        self.write_script('print("try"); os.abort()')
        self.launch("--on-failure", "restart", "prlimit", "--core=0")
        self.assertEqual(self.finish(134), "try\n" * 3)
        self.assertIn("3 times with no new checkpoint", self.said())

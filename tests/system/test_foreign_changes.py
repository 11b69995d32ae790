"""A restart takes back only the job's own changes, and loses nothing of another writer's."""

import errno
import fcntl
import os
import shutil
import time

from scripted import COUNTER, LOGGER, ScriptedTest
from support import TIME_LIMIT, run


class ForeignChanges(ScriptedTest):
    def test_other_writers_of_a_log_keep_their_lines(self):
        self.write_script(LOGGER)
        self.launch()
        self.reach("saved")
        self.save()
        for gate, following in (("saved", "later"), ("later", "end")):
            self.write("log", f"foreign at {gate}\n", "a")
            self.open(gate)
            self.reach(following)
        self.kill_launcher()
        self.write("log", "foreign afterwards\n", "a")
        self.restart()
        self.finish()
        self.assertIn("something other than the job has appended to", self.said())
        self.assertEqual(
            self.read("log"),
            "one\nforeign at saved\nforeign at later\nforeign afterwards\ntwo\nthree\nfour\n",
        )

    def test_jobs_that_share_a_log_each_take_back_their_own_lines(self):
        self.write_script(
            """
            gate("saved")
            for step in range(30):
                put("log", f"{sys.argv[1]} has done step {step}\\n", "a")
                time.sleep(0.005)
            gate("end")
            """
        )
        for at_once in (False, True):
            self.write("log", "heading\n")
            names, jobs = [f"sharer-{os.getpid()}-{at_once}-{letter}" for letter in "abc"], []
            for self.name in names:
                self.errors = self.folder / self.name
                self.launch(arguments=[self.name])
                self.reach("saved")
                self.save()
                jobs.append((self.name, self.errors, self.job))
            self.open("saved")
            for self.name, self.errors, self.job in jobs:
                self.eventually(lambda: self.read("log").count("step 29") == 3)
                self.kill_launcher()
            self.open("end")
            restarts = []
            for self.name, self.errors, _ in jobs:
                self.restart()
                restarts.append(self.job)
                self.assertTrue(at_once or self.job.wait(TIME_LIMIT) == 0)
            self.assertEqual([job.wait(TIME_LIMIT) for job in restarts], [0] * 3)
            expected = [f"{name} has done step {step}" for name in names for step in range(30)]
            self.assertCountEqual(self.read("log").splitlines(), ["heading", *expected], self.said())
            self.close("saved", "end")

    def test_a_writer_that_is_appending_during_the_restart_loses_nothing(self):
        self.write_script(LOGGER)
        self.open("later")
        loop = "while [ ! -e enough ]; do echo $((n += 1)) {}; done {}; echo $n"
        self.write("probe", "x" * 3 * 4096)
        can_collapse = run("fallocate", "-c", "-l", 4096, self.place / "probe").returncode == 0
        for redirections, repeats in (((">>log", ""), 1), (("", ">>log"), 1 if can_collapse else 2)):
            self.save_and_go_on()
            other = self.start("-c", loop.format(*redirections), command="sh", cwd=self.place)
            self.eventually(lambda: "\n1\n" in self.read("log"))
            self.restart()
            self.finish()
            self.write("enough", "")
            count, lines = int(other.stdout.read()), self.read("log").splitlines()
            self.assertEqual(list(filter(str.isdigit, lines)), [str(n) for n in range(1, count + 1)])
            own = ["one", *["two", "three"] * repeats, "four"]
            self.assertEqual([line for line in lines if not line.isdigit()], own, self.said())
            self.assertEqual("right now" in self.said(), repeats == 2)
            for name in ("log", "enough"):
                (self.place / name).unlink()
            self.close("saved", "end")

    def test_a_shared_log_is_sorted_out_after_a_kill_of_all_processes(self):
        ways = ('open("log", "a")', 'open("log", "r+"); file.seek(0, 2)')
        for way in ways:
            self.write("log", "heading\n")
            self.write_script(
                f"""
                for name in "saved", "later", "end":
                    gate(name)
                    for step in range(3):
                        file = {way}
                        file.write(f"{{name}} {{step}}\\n")
                        file.close()
                """
            )
            self.launch()
            self.reach("saved")
            self.save()
            self.open("saved")
            self.reach("later")
            self.write("log", "foreign\n", "a")
            self.open("later")
            self.reach("end")
            self.kill_everything()
            self.write("log", "foreign afterwards\n", "a")
            self.restart()
            self.finish()
            own = "".join(f"{name} {step}\n" for name in ("saved", "later", "end") for step in range(3))
            self.assertEqual(self.read("log"), "heading\nforeign\nforeign afterwards\n" + own, self.said())
            self.close("saved", "later", "end")

    def test_a_restart_that_is_repeated_keeps_what_others_have_appended_since_the_first(self):
        self.write_script(LOGGER)
        self.open("later")
        self.save_and_go_on()
        self.write("log", "foreign\n", "a")
        (folder,) = self.directory.glob("job-*")
        shutil.copytree(folder, self.folder / "log-before")
        self.restart()
        self.reach("saved")
        self.kill_launcher()
        # As after a kill just before the return was marked as done.
        shutil.rmtree(folder)
        shutil.copytree(self.folder / "log-before", folder)
        (folder / "returning").write_text("1 set-aside-000001")
        self.write("log", "more\n", "a")
        self.restart()
        self.finish()
        self.assertEqual(self.read("log"), "one\nforeign\nmore\ntwo\nthree\nfour\n")

    def leave_counter_idle(self):
        self.write_script(COUNTER)
        self.launch()
        self.reach("saved")
        self.save()
        self.open("saved")
        self.reach("later")
        self.await_idle("count")

    def test_an_idle_file_that_only_the_job_changes_is_taken_back(self):
        self.leave_counter_idle()
        self.open("later")
        self.reach("end")
        self.kill_everything()
        self.restart()
        self.finish()
        self.assertEqual(self.read("count"), "3")

    def test_a_change_just_after_a_kill_of_all_processes_is_refused(self):
        self.leave_counter_idle()
        self.kill_everything()
        self.write("count", "9")
        self.assert_refused("/count', which the job writes, has been changed")

    def kill_everything_while_mapped(self):
        self.write("count", "0")
        self.write_script(
            'gate("saved"); mapping = mmap.mmap(os.open("count", os.O_RDWR), 1); mapping[0] += 1; gate("end")'
        )
        self.save_and_go_on(kill=self.kill_everything)

    def test_a_busy_file_that_is_replaced_just_after_a_kill_of_all_processes_is_refused(self):
        self.kill_everything_while_mapped()
        self.write("other", "7")
        os.rename(self.place / "other", self.place / "count")
        self.assert_refused("/count', which the job writes, has been changed")

    def test_a_busy_file_may_be_put_back_with_its_time_after_a_kill_of_all_processes(self):
        self.kill_everything_while_mapped()
        shutil.copy2(self.place / "count", self.folder / "backup")
        time.sleep(5.5)  # For so long, a change passes for the job's.
        self.write("count", "7")
        self.assert_refused("/count', which the job writes, has been changed")
        shutil.copy2(self.folder / "backup", self.place / "count")
        self.restart()
        self.finish()
        self.assertEqual(self.read("count"), "1")

    def test_a_change_beside_those_of_a_job_that_never_pauses_is_refused(self):
        self.write_script(
            """
            file = os.open("records", os.O_RDWR)
            gate("saved")
            os.pwrite(file, b"header", 0)
            mapping = mmap.mmap(file, 4096)
            gate("later")
            os.pwrite(file, b"record", int(sys.argv[1]))
            gate("end")
            """
        )
        # In the second case the log saves the other writer's bytes as if they were the checkpoint's.
        for own, foreign in ((100_000, 3_000_000), (3_000_100, 3_000_000)):
            self.write("records", "." * 4_000_000)
            self.launch(arguments=[own])
            self.reach("saved")
            self.save()
            self.open("saved")
            self.reach("later")
            with (self.place / "records").open("r+") as file:
                file.seek(foreign)
                file.write("!")
            self.open("later")
            self.reach("end")
            self.kill_everything()
            self.assert_refused("/records', which the job writes, has been changed")
            self.close("saved", "later")
            shutil.rmtree(self.directory)

    def test_a_change_while_the_job_runs_is_refused_until_the_user_accepts_it(self):
        self.leave_counter_idle()
        self.write("count", "7")
        self.open("later")
        self.reach("end")
        self.kill_launcher()
        self.assert_refused("/count', which the job writes, has been changed", "--accept-file-changes")
        self.restart("--accept-file-changes")
        self.finish()
        self.assertIn("warning: '", self.said())
        self.assertEqual((self.read("count"), self.set_aside("count")), ("3", "8"))

    def test_a_file_that_is_replaced_while_the_job_runs_is_refused(self):
        self.write_script(COUNTER)
        self.launch()
        self.reach("saved")
        self.save()
        self.open("saved")
        self.reach("later")
        self.write("edited", "7")
        os.rename(self.place / "edited", self.place / "count")
        self.kill_launcher()
        self.assert_refused("/count', which the job writes, has been changed")

    def test_a_lock_that_another_holds_is_refused_before_any_change(self):
        self.write_script(
            f'import fcntl\nheld = open("held", "w")\ngetattr(fcntl, sys.argv[1])(held, 2)\n{LOGGER}'
        )
        for kind in ("flock", "lockf"):
            self.open("later")
            self.save_and_go_on(arguments=[kind])
            with (self.place / "held").open("a") as held:
                getattr(fcntl, kind)(held, fcntl.LOCK_EX)
                self.restart()
                self.assertEqual(self.job.wait(TIME_LIMIT), 1)
            self.assertIn("/held', and another process holds that now", self.said())
            self.assertTrue(self.read("log").endswith("three\n"))
            self.restart()
            self.finish()
            self.close("saved", "end")

    def test_the_jobs_changes_to_attributes_go_and_the_users_stay(self):
        self.write("data", "")
        try:
            os.setxattr(self.place / "data", "user.count", b"1")
        except OSError as error:
            self.assertEqual(error.errno, errno.ENOTSUP)
            self.skipTest("this file system has no extended attributes for users, as tmpfs before Linux 6.6")
        (self.place / "folder").mkdir()
        self.write_script(
            """
            put("log", "one", "a")
            gate("saved")
            put("log", "two", "a")
            print(os.getxattr("data", "user.count"), os.listxattr("data"), os.stat("data").st_gid == os.getgid())
            os.setxattr("data", "user.count", b"2")
            os.setxattr("data", "user.new", b"")
            os.setxattr("folder", "user.new", b"", os.XATTR_CREATE)
            os.chown("data", -1, 7 if os.getuid() == 0 else [os.getgid(), *os.getgroups()][-1])
            gate("end")
            """
        )
        self.save_and_go_on()
        (self.place / "log").chmod(0o600)
        self.restart()
        self.assertEqual(self.finish(), "b'1' ['user.count'] True\n")
        self.assertEqual((self.read("log"), (self.place / "log").stat().st_mode & 0o777), ("onetwo", 0o600))

    def test_a_log_that_was_edited_stays_as_it_is(self):
        self.write_script(LOGGER)
        self.open("later")
        self.save_and_go_on()
        self.write("log", "a much longer text of the user's\n")
        self.restart()
        self.finish()
        self.assertIn("/log', to which the job appends, has been changed", self.said())
        self.assertTrue(self.read("log").startswith("a much longer text of the user's\n"))

    def test_input_that_is_open_for_writing_may_be_extended_again_and_again(self):
        self.write("input", "first\n" * 9999)
        self.write_script('file = os.open("input", os.O_RDWR); os.read(file, 6); gate("end")')
        self.launch()
        for _ in (1, 2):
            self.reach("end")
            self.stop()
            self.write("input", "more\n", "a")
            self.restart()
            self.eventually(lambda: "which only reads it and goes on" in self.said())
        self.finish()
        self.assertEqual(self.read("input"), "first\n" * 9999 + "more\n" * 2)

    def test_a_file_that_the_job_rewrites_is_refused_if_someone_else_has_changed_it(self):
        self.write_script(COUNTER)
        self.open("later")
        self.save_and_go_on()
        self.assertIsNone(self.inspect()[0]["obstacle"])
        self.write("count", "9")
        self.assertIn("/count', which the job writes", self.inspect()[0]["obstacle"])
        self.assert_refused("/count', which the job writes, has been changed")
        os.remove(self.place / "count")
        self.assert_refused("/count', which the job writes, has been removed")

    def test_so_is_one_that_has_changed_while_the_job_was_stopped(self):
        self.write_script(COUNTER)
        self.launch()
        self.reach("saved")
        self.stop()
        self.write("count", "9")
        self.assert_refused("/count', which the job writes, has been changed")

    def test_a_result_that_the_user_has_moved_away_is_not_touched(self):
        self.write("state.tmp", "begun")
        self.write_script(
            'gate("saved"); put("state.tmp", " and done", "a"); os.rename("state.tmp", "state"); gate("end")'
        )
        self.save_and_go_on()
        os.rename(self.place / "state", self.place / "mine")
        self.restart()
        self.reach("saved")
        self.assertEqual(self.tree(), {"state.tmp": b"begun", "mine": b"begun and done"})

    def test_a_directory_of_the_jobs_stays_for_a_file_of_the_users(self):
        self.write_script(
            'gate("saved"); os.makedirs("out", exist_ok=True); put("out/data", "1"); gate("end")'
        )
        self.save_and_go_on()
        self.write("out/plot", "mine")
        self.restart()
        self.reach("saved")
        self.assertEqual(self.tree(), {"out/plot": b"mine"})
        self.assertIn("/out' stays", self.said())

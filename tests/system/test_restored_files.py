"""What a restart does to files: its own, other people's, and those of a run directory that has moved."""

import fcntl
import os
import pathlib
import re
import resource
import shutil
import signal
import subprocess
import time

from scripted import ON_LOOPBACK, ScriptedTest
from support import DUCTILE, TIME_LIMIT, run

LOGGER = """
log = open("log", "a", buffering=1)
log.write("one\\n")
gate("saved")
log.write("two\\n")
gate("later")
log.write("three\\n")
gate("end")
log.write("four\\n")
"""

COUNTER = """
put("count", "0")
file = os.open("count", os.O_RDWR)
for name in "saved", "later", "end":
    gate(name)
    os.pwrite(file, b"%d" % (int(os.pread(file, 9, 0)) + 1), 0)
"""


class OwnChanges(ScriptedTest):
    def test_all_kinds_of_change_are_taken_back_and_kept_aside(self):
        (self.place / "folder").mkdir()
        for name in ("overwritten", "shortened", "removed", "renamed", "replaced", "folder/inner"):
            self.write(name, f"old {name}")
        self.write_script(
            """
            gate("saved")
            put("overwritten", "new", "r+")
            os.truncate("shortened", 2)
            os.remove("removed")
            os.rename("renamed", "replaced")
            put("replaced", " and more", "a")
            os.rename("folder", "moved")
            put("moved/created", "a result")
            subprocess.run(["/bin/sh", "-c", "echo by a child >> overwritten"], env={})
            gate("end")
            """
        )
        before = self.tree()
        self.save_and_go_on()
        after = self.tree()
        self.restart()
        self.reach("saved")
        self.assertEqual(self.tree(), before)
        self.assertRegex(self.said(), r"^mpiexec: taking back .* kept in '.*/set-aside-000001'\n$")
        self.assertEqual(self.set_aside("moved/created"), "a result")
        self.assertEqual(self.set_aside("overwritten"), "new overwrittenby a child\n")
        self.finish()
        self.assertEqual(self.tree(), after)

    def test_sqlite_keeps_its_locks_and_its_rows(self):
        self.write_script(
            """
            import sqlite3
            base = sqlite3.connect("base", isolation_level=None)
            base.execute("pragma journal_mode=wal")
            base.execute("create table steps (number integer primary key, text)")
            add = lambda first: [base.execute("insert into steps values (?, ?)", (step, "x" * 999))
                                 for step in range(first, first + 1500)]
            add(0)
            gate("saved")
            add(1500)
            assert f"POSIX  ADVISORY  READ {os.getpid()} " in open("/proc/locks").read()
            gate("end")
            print(*base.execute("select count(*) from steps").fetchone(),
                  *base.execute("pragma integrity_check").fetchone())
            """
        )
        self.save_and_go_on()
        self.restart()
        self.assertEqual(self.finish(), "3000 ok\n")

    def test_named_shared_memory_goes_back_whether_it_is_still_there_or_not(self):
        shared = f"/dev/shm/{self.name}"
        self.addCleanup(os.remove, shared)
        self.write_script(
            f"""
            put("{shared}", "0")
            memory = mmap.mmap(os.open("{shared}", os.O_RDWR), 1)
            gate("saved")
            memory[0] += 1
            gate("end")
            print(open("{shared}").read())
            """
        )
        self.save_and_go_on()
        for is_gone in (False, True):
            if is_gone:
                os.remove(shared)
            self.restart()
            self.assertEqual(self.finish(), "1\n")

    def test_a_mapping_that_grows_is_saved_as_it_grows(self):
        self.write("table", "." * 500_000)
        self.write_script(
            """
            libc = ctypes.CDLL(None)
            libc.mmap.restype = libc.mremap.restype = ctypes.c_void_p
            table = libc.mmap(None, 4096, 3, 1, os.open("table", os.O_RDWR), 0)
            gate("saved")
            ctypes.c_char.from_address(libc.mremap(ctypes.c_void_p(table), 4096, 500000, 1) + 400000).value = b"x"
            gate("end")
            """
        )
        self.save_and_go_on()
        self.assertIn("x", self.read("table"))
        self.restart()
        self.reach("saved")
        self.assertNotIn("x", self.read("table"))

    def test_files_on_another_file_system_come_back_from_copies(self):
        far = f"/dev/shm/{self.name}"
        os.mkdir(far)
        self.addCleanup(shutil.rmtree, far)
        self.write_script(
            f"""
            put("{far}/state", "1")
            gate("saved")
            put("{far}/new", open("{far}/state").read() + "2")
            os.rename("{far}/new", "{far}/state")
            gate("end")
            print(open("{far}/state").read())
            """
        )
        self.save_and_go_on()
        self.restart()
        self.assertEqual(self.finish(), "12\n")

    def test_a_return_to_the_start_takes_back_what_a_script_has_done(self):
        self.write("log", "earlier\n")
        self.write_script('put("log", "program\\n", "a"); gate("end")')
        flags = ("--on-failure", "restart", "sh", "-c", 'echo script >> log; "$@"; exit', "sh")
        self.launch(*flags)
        self.reach("end")
        self.kill_rank()
        self.eventually(lambda: "taking back" in self.said())
        self.finish()
        self.assertEqual(self.read("log"), "earlier\nscript\nprogram\n")

    def test_a_job_that_could_have_returned_to_its_start_leaves_nothing(self):
        self.write_script('put("result", "42")')
        self.launch("--on-failure", "restart")
        self.finish()
        self.assertEqual(os.listdir(self.place), ["result"])

    def test_a_seek_back_amid_appends_is_seen_in_any_process_that_shares_the_offset(self):
        self.write_script(
            """
            file = os.open("data", os.O_RDWR | os.O_CREAT)
            os.write(file, b"0")
            gate("saved")
            count = int(os.pread(file, 1, 0))
            for _ in range(5):
                os.write(file, b".")
            seek = lambda: os.lseek(os.dup(file), 0, os.SEEK_SET)
            seek() if sys.argv[1] == "self" else subprocess.run("true", preexec_fn=seek)
            os.write(file, b"%d" % (count + 1))
            gate("end")
            """
        )
        for seeker in ("self", "child"):
            self.save_and_go_on(arguments=[seeker])
            self.restart()
            self.finish()
            self.assertEqual(self.read("data"), "1.....")
            self.close("saved", "end")

    def test_event_counters_are_not_taken_for_the_launchers_with_the_same_numbers(self):
        self.write_script(
            """
            counters = [os.eventfd(1, 0) for _ in range(60)]
            gate("saved")
            gate("end")
            print(sum(map(os.eventfd_read, counters)))
            """
        )
        self.save_and_go_on()
        self.restart()
        self.assertEqual(self.finish(), "60\n")

    def test_appended_bytes_are_not_logged_and_overwritten_ones_only_once(self):
        self.write("table", "x" * (8 << 20))
        self.write_script(
            """
            gate("saved")
            for _ in range(3):
                put("table", "y" * (4 << 20), "r+")
                put("table", "z" * (4 << 20), "a")
            gate("end")
            """
        )
        self.save_and_go_on(ranks=2)
        logged = sum(path.stat().st_size for path in self.directory.rglob("*.log"))
        self.assertAlmostEqual(logged, 4 << 20, delta=4096)

    def test_a_static_program_is_named_and_its_changes_to_open_files_are_refused(self):
        source = 'int main() { return pwrite(open("count", 1), "7", 1, 0) != 1; }'
        self.assertEqual(
            run("cc", "-w", "-static", "-xc", "-", "-o", self.folder / "static", input=source).returncode, 0
        )
        self.write_script(
            """
            put("count", "00")
            file = os.open("count", os.O_RDWR)
            gate("saved")
            subprocess.run(["../static"], check=True)
            gate("end")
            """
        )
        self.save_and_go_on()
        self.assert_refused("/count', which the job writes, has been changed")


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
        for redirections, repeats in (((">>log", ""), 1), (("", ">>log"), 2)):
            self.save_and_go_on()
            other = self.start("-c", loop.format(*redirections), command="sh", cwd=self.place)
            self.eventually(lambda: "\n1\n" in self.read("log"))
            self.restart()
            self.finish()
            self.write("enough", "")
            count, lines = int(other.stdout.read()), self.read("log").splitlines()
            self.assertCountEqual(filter(str.isdigit, lines), map(str, range(1, count + 1)))
            self.assertEqual(lines.count("three"), repeats, self.said())
            self.assertEqual("right now" in self.said(), repeats == 2)
            for name in ("log", "enough"):
                (self.place / name).unlink()
            self.close("saved", "end")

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
        os.setxattr(self.place / "data", "user.count", b"1")
        self.write_script(
            """
            put("log", "one", "a")
            gate("saved")
            put("log", "two", "a")
            print(os.getxattr("data", "user.count"), os.listxattr("data"), os.stat("data").st_gid == os.getgid())
            os.setxattr("data", "user.count", b"2")
            os.setxattr("data", "user.new", b"")
            os.chown("data", -1, 7 if os.getuid() == 0 else os.getgroups()[-1])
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


class SeveralCheckpoints(ScriptedTest):
    def save_twice(self):
        self.launch()
        for gate in ("saved", "later"):
            self.reach(gate)
            self.save()
            self.open(gate)
        self.reach("end")
        self.kill_launcher()

    def test_from_picks_one_and_the_later_ones_are_then_of_no_use(self):
        self.write_script(COUNTER)
        self.save_twice()
        self.assert_refused("no checkpoint 7", flags=["--from", 7])
        self.restart("--from", 1)
        self.finish()
        self.assertEqual(self.read("count"), "3")
        self.assert_refused("taken back to a time before it", flags=["--from", 2])
        self.restart()
        self.finish()
        self.assertIn("skipping checkpoint 2", self.said())
        self.assertEqual(self.read("count"), "3")

    def test_the_one_before_is_tried_if_the_newest_lacks_a_file(self):
        self.write("input", "1")
        self.write_script(
            """
            gate("saved")
            file = open("input") if os.path.exists("input") else None
            gate("later")
            gate("end")
            print("done")
            """
        )
        self.save_twice()
        os.remove(self.place / "input")
        self.restart()
        self.assertEqual(self.finish(), "done\n")
        self.assertRegex(self.said(), "skipping checkpoint 2: cannot use '.*/input'")

    def test_a_damaged_or_missing_log_is_refused(self):
        self.write_script(COUNTER)
        self.save_twice()
        (log,) = self.directory.glob("job-*/000002/*.log")
        with log.open("r+b") as file:
            file.seek(log.stat().st_size // 2)
            file.write(b"bad")
        self.assert_refused("is damaged")
        shutil.rmtree(log.parents[1])
        self.assert_refused("undo log", "is missing")

    def test_the_job_outlives_a_log_that_cannot_be_written(self):
        self.write("table", "x" * (4 << 20))
        self.write_script(
            """
            gate("saved")
            put("table", "y" * (4 << 20), "r+")
            gate("later")
            put("table", "z", "a")
            gate("end")
            """
        )
        self.launch()
        self.reach("saved")
        self.save()
        recorder = self.recorder()
        resource.prlimit(recorder, resource.RLIMIT_FSIZE, (1 << 20, 1 << 20))
        self.open("saved")
        self.reach("later")
        self.assertRegex(self.said(), "undo log cannot be written.*checkpoint 1.*ulimit -f")
        self.save()
        self.open("later")
        self.reach("end")
        self.kill_launcher()
        self.assertEqual([bool(found["obstacle"]) for found in self.inspect()], [True, False])
        self.assert_refused("could not be written", flags=["--from", 1])
        self.restart()
        self.finish()
        self.assertEqual(self.read("table"), "y" * (4 << 20) + "z")

    def test_and_the_death_of_its_recorder(self):
        self.write_script(COUNTER)
        self.launch("--on-failure", "restart")
        self.reach("saved")
        self.save()
        os.kill(self.recorder(), signal.SIGKILL)
        self.open("saved")
        self.reach("later")
        self.kill_rank()
        self.finish(137)
        self.assertIn("giving up, because it cannot return", self.said())
        self.assertEqual(self.read("count"), "1")

    def test_files_go_back_after_everything_was_killed_at_once(self):
        self.write_script(LOGGER)
        self.open("later")
        self.launch()
        self.reach("saved")
        self.save()
        self.open("saved")
        self.reach("end")
        self.kill_everything()
        self.restart()
        self.finish()
        self.assertEqual(self.read("log"), "one\ntwo\nthree\nfour\n")

    def kill_everything(self):
        recorder = self.recorder()
        for pid, number in ((self.job.pid, signal.SIGSTOP), (recorder, signal.SIGKILL)):
            os.kill(pid, number)
        self.kill_launcher()

    def test_other_writers_of_a_log_keep_their_lines_then_too(self):
        self.write_script(LOGGER)
        for meanwhile in ("foreign\n", ""):
            self.write("log", "")
            self.launch()
            self.reach("saved")
            self.save()
            self.open("saved")
            self.reach("later")
            self.write("log", meanwhile, "a")
            [undo_log] = self.directory.glob("job-*/*/*.log")
            size = undo_log.stat().st_size
            self.open("later")
            self.reach("end")
            self.eventually(lambda: undo_log.stat().st_size > size)
            self.kill_everything()
            self.write("log", "afterwards\n", "a")
            if not meanwhile:
                os.utime(self.place / "log", (time.time() + 60,) * 2)
            self.restart()
            self.finish()
            self.assertEqual(self.read("log"), f"one\n{meanwhile}afterwards\ntwo\nthree\nfour\n")
            shutil.rmtree(self.directory)
            self.close("saved", "later", "end")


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


class Hosts(ScriptedTest):
    def test_a_host_that_was_given_up_changes_no_file_when_it_wakes(self):
        self.write_script(
            """
            log = os.open("log", os.O_WRONLY | os.O_CREAT | os.O_APPEND)
            gate("saved")
            while True:
                os.write(log, b"." * rank)
                time.sleep(0.001)
            """
        )
        self.open("saved")
        self.launch(
            *ON_LOOPBACK, "-H", "localhost,far", "--on-failure", "continue", "--host-timeout", "1s", ranks=2
        )
        self.eventually(lambda: (self.place / "log").exists() and self.read("log"))
        rank = self.status()["ranks"][1]["pid"]
        agent = int(pathlib.Path(f"/proc/{rank}/stat").read_text().rpartition(")")[2].split()[1])
        # The rank alone wakes, so nothing but its lease can hold it back.
        for pid in (agent, rank):
            os.kill(pid, signal.SIGSTOP)
        self.addCleanup(os.kill, agent, signal.SIGCONT)
        self.eventually(lambda: "goes on without" in self.said())
        before = self.read("log")
        os.kill(rank, signal.SIGCONT)
        status = pathlib.Path(f"/proc/{rank}/status")
        switches = lambda: int(re.search(r"\nvoluntary\S+\s+(\d+)", status.read_text())[1])
        first = switches()
        self.eventually(lambda: switches() > first + 20)
        self.assertEqual(self.read("log"), before)

"""What a restart does to the job's own files."""

import os
import pathlib
import re
import resource
import shutil
import signal
import sys
import time

from scripted import COUNTER, LOGGER, ON_LOOPBACK, ScriptedTest
from support import run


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

    def test_changes_by_the_rarer_calls_are_taken_back(self):
        for name in ("emptied", "dated"):
            self.write(name, "as it was")
        date = (self.place / "dated").stat().st_mtime_ns
        self.write_script(
            """
            libc, openat2, here = ctypes.CDLL(None), 437, -100
            gate("saved")
            how = (ctypes.c_uint64 * 3)(os.O_WRONLY | os.O_TRUNC)
            libc.syscall(openat2, here, b"emptied", how, ctypes.c_size_t(24))
            assert libc.lutimes(b"dated", (ctypes.c_long * 4)(1, 0, 1, 0)) == 0
            assert os.stat("dated").st_mtime == 1
            gate("end")
            """
        )
        self.save_and_go_on()
        self.restart()
        self.reach("saved")
        self.assertEqual(
            (self.read("emptied"), (self.place / "dated").stat().st_mtime_ns), ("as it was", date)
        )
        self.finish()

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
            assert f"POSIX  ADVISORY  READ {open('/proc/self/stat').read().split()[0]} " in open("/proc/locks").read()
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

    def test_a_return_past_a_static_program_is_refused_until_the_user_accepts_it(self):
        source = 'int main() { return pwrite(open("count", 1), "7", 1, 0) != 1; }'
        self.assertEqual(
            run("cc", "-w", "-static", "-xc", "-", "-o", self.folder / "static", input=source).returncode, 0
        )
        self.write_script(
            """
            put("count", "00")
            gate("saved")
            subprocess.run(["/sbin/ldconfig", "-p"], check=True, stdout=subprocess.DEVNULL)
            subprocess.run(["../static"], check=True)
            gate("end")
            """
        )
        self.save_and_go_on()
        self.assertIn("/static', whose changes to files cannot be followed", self.said())
        self.assert_refused("/static' since", "--accept-file-changes")
        self.restart("--accept-file-changes")
        self.finish()
        self.assertNotIn("ldconfig", self.said())

    def test_a_return_past_the_use_of_an_asynchronous_queue_is_refused(self):
        self.write_script(
            """
            gate("saved")
            io_setup, context = {"x86_64": 206, "aarch64": 0}[os.uname().machine], ctypes.c_ulong(0)
            assert ctypes.CDLL(None).syscall(io_setup, 1, ctypes.byref(context)) == 0
            gate("end")
            """
        )
        self.save_and_go_on()
        self.assertIn("whose changes to files cannot be followed", self.said())
        self.assert_refused("asynchronous I/O queues", "--accept-file-changes")

    def test_a_return_past_a_queue_of_liburing_is_refused(self):
        set_up = 'ctypes.CDLL("liburing.so.2").io_uring_queue_init(1, ctypes.create_string_buffer(512), 0)'
        if run(sys.executable, "-c", f"import ctypes; exit({set_up})").returncode != 0:
            self.skipTest("io_uring is not to be had")
        self.write_script(
            f"""
            gate("saved")
            assert {set_up} == 0
            gate("end")
            """
        )
        self.save_and_go_on()
        self.assertIn("whose changes to files cannot be followed", self.said())
        self.assert_refused("asynchronous I/O queues", "--accept-file-changes")

    def test_a_system_call_by_generated_code_on_an_open_file_is_refused(self):
        self.write_script(
            """
            # The function writes its arguments.
            code = {"x86_64": "b801000000 0f05 c3", "aarch64": "080880d2 010000d4 c0035fd6"}[os.uname().machine]
            put("../code", bytes.fromhex(code), "wb")
            rights = mmap.PROT_READ | mmap.PROT_WRITE | mmap.PROT_EXEC
            memory = mmap.mmap(os.open("../code", os.O_RDONLY), 0, mmap.MAP_PRIVATE, rights)
            write = ctypes.CFUNCTYPE(None)(ctypes.addressof(ctypes.c_char.from_buffer(memory)))
            put("count", "00")
            file = os.open("count", os.O_RDWR)
            gate("saved")
            write(file, b"7", 1)
            gate("end")
            """
        )
        self.save_and_go_on()
        self.assert_refused("/count', which the job writes, has been changed")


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

    def test_a_change_under_one_name_is_the_jobs_under_all_names(self):
        self.write_script(
            """
            put("first", "0")
            gate("saved")
            os.link("first", "second")
            second = open("second")
            gate("later")
            put("first", "12")
            gate("end")
            """
        )
        self.save_twice()
        self.close("saved", "later")
        for number, gate, files in ((2, "later", ["first", "second"]), (1, "saved", ["first"])):
            self.restart("--from", number)
            self.reach(gate)
            self.assertEqual(self.tree(), dict.fromkeys(files, b"0"))
            self.assertNotIn("warning", self.said())
            self.open(gate)
            self.reach("end" if gate == "later" else "later")
            self.kill_launcher()
            self.close(gate)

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
        self.save_and_go_on(kill=self.kill_everything)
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

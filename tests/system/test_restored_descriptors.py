"""What ranks have inherited from the launcher, and named shared memory, across restarts."""

import fcntl
import os
import pathlib
import shlex
import signal

import test_checkpoints
from support import BUILD, DUCTILE, MPIEXEC, TIME_LIMIT, run
from test_hosts import ON_LOOPBACK

PLAIN = 'exec "$@"'


class DescriptorTest(test_checkpoints.CheckpointTest):
    """A `script` is a shell's line, in which "$@" stands for Ductile's command."""

    def through(self, script, *command):
        return self.start("-c", script, "sh", *command, command="sh", cwd=self.folder)

    def begin(self, script, steps, *flags):
        program = BUILD / "tests/system/descriptor_user"
        return self.through(script, MPIEXEC, "-n", 2, "--job", self.name, *flags, program, *steps.split())

    def resume(self, script=PLAIN):
        return self.through(script, DUCTILE, "restart", self.directory)

    def restart_apart(self):
        return run(DUCTILE, "restart", self.directory, *ON_LOOPBACK, "-H", "far-a,far-b", "-ppn", 1)

    def reach(self, job, gate):
        self.eventually(lambda: (self.folder / f"{gate}.reached").exists() or job.poll() is not None)
        self.assertIsNone(job.poll(), job.poll() is not None and job.stderr.read())

    def stop_at(self, job, gate):
        self.reach(job, gate)
        self.stop(job)
        (self.folder / gate).touch()
        return sorted(job.stdout.read().splitlines())

    def output_of(self, job):
        return sorted(self.finish(job)[0])

    def return_once(self, job, gate):
        """Saves the job at one gate, and kills a rank at the gate `finish`."""
        self.reach(job, gate)
        self.save()
        (self.folder / gate).touch()
        self.reach(job, "finish")
        (self.folder / "finish.reached").unlink()
        os.kill(self.status()["ranks"][0]["pid"], signal.SIGKILL)
        self.reach(job, "finish")

    def is_locked(self):
        with open(self.folder / "lock") as file:
            try:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except BlockingIOError:
                return True
        return False


class InheritedFileTest(DescriptorTest):
    def setUp(self):
        super().setUp()
        self.input = self.folder / "input"
        self.input.write_text("aabbccddeeff")
        self.log = self.folder / "log"

    def test_ranks_share_an_offset_through_several_restarts(self):
        self.check_shared_offsets(PLAIN)

    def test_ranks_share_an_offset_where_kcmp_is_forbidden(self):
        wrapper = shlex.quote(str(BUILD / "tests/system/without_system_call"))
        self.check_shared_offsets(f'exec {wrapper} kcmp "$@"')

    def check_shared_offsets(self, script):
        steps = "read=7 write=3 wait=a read=7 read=8 write=3 wait=b read=7 read=8 write=3"
        job = self.begin(f"{script} 7<input 8<input 3>log", steps)
        self.assertEqual(self.stop_at(job, "a"), ["0 read aa", "1 read bb"])
        second = self.stop_at(self.resume(script), "b")
        self.assertEqual(second, ["0 read aa", "0 read cc", "1 read bb", "1 read dd"])
        self.assertEqual(
            self.output_of(self.resume(script)), ["0 read cc", "0 read ee", "1 read dd", "1 read ff"]
        )
        self.assertEqual(self.steps(), ["0.0", "1.0", "0.1", "1.1", "0.2", "1.2"])

    def test_a_restart_may_repeat_the_redirections(self):
        script = f"{PLAIN} 7<input 3>>log"
        self.stop_at(self.begin(script, "read=7 write=3 wait=a read=7 write=3"), "a")
        self.assertEqual(self.output_of(self.resume(script)), ["0 read cc", "1 read dd"])
        self.assertEqual(self.steps(), ["0.0", "1.0", "0.1", "1.1"])

    def test_a_removed_file_returns_with_its_shared_offset(self):
        self.stop_at(self.begin(f"exec 7<input; rm input; {PLAIN}", "read=7 wait=a read=7"), "a")
        self.assertEqual(self.output_of(self.resume()), ["0 read cc", "1 read dd"])

    def test_an_unused_file_works_if_it_is_there_and_fails_if_not(self):
        self.input.write_text("first line\naabb")
        self.stop_at(
            self.begin(f"exec 7<input 3>log; read -r line <&7; {PLAIN}", "wait=a read=7 write=3"), "a"
        )
        self.assertEqual(self.output_of(self.resume()), ["0 read aa", "1 read bb"])
        self.assertEqual(self.steps(), ["0.0", "1.0"])
        self.input.unlink()
        self.log.unlink()
        output, errors = self.finish(self.resume())
        self.assertEqual(sorted(output), ["0 read EBADF", "0 write EBADF", "1 read EBADF", "1 write EBADF"])
        self.assertEqual(errors.count(f"cannot open '{self.input}', which the job had inherited"), 1)

    def test_a_used_file_stays_needed_and_an_unused_one_does_not_become_so(self):
        self.stop_at(self.begin(f"{PLAIN} 7<input 3>log", "read=7 wait=a wait=b"), "a")
        self.stop_at(self.resume(f"{PLAIN} 3>log"), "b")
        self.log.unlink()
        self.assertIsNone(self.inspect()[-1]["obstacle"])
        self.input.unlink()
        self.assertIn(str(self.input), self.inspect()[-1]["obstacle"])

    def test_sharers_of_an_offset_stay_on_one_host(self):
        self.stop_at(self.begin(f"{PLAIN} 7<input", "read=7 wait=a"), "a")
        self.assert_fails(self.restart_apart(), 1, "must stay on one host")

    def test_an_unused_offset_goes_to_one_host_and_a_log_to_all(self):
        self.stop_at(self.begin(f"{PLAIN} 7<input 3>>log", "wait=a read=7 write=3"), "a")
        self.assert_lines(self.restart_apart(), ["0 read aa", "1 read EBADF"])
        self.assertEqual(self.steps(), ["0.0", "1.0"])

    def test_standard_input_from_a_file_goes_on(self):
        self.stop_at(self.begin(f"{PLAIN} <input", "input wait=a input wait=b input"), "a")
        self.assertEqual(self.stop_at(self.resume(f"{PLAIN} <input"), "b"), ["0 read bb"])
        self.assertEqual(self.output_of(self.resume()), ["0 read cc"])

    def test_standard_input_that_was_never_read_is_not_needed(self):
        self.stop_at(self.begin(f"{PLAIN} <input", "wait=a input"), "a")
        self.input.unlink()
        self.assertEqual(self.output_of(self.resume()), ["0 read EBADF"])

    def test_a_return_takes_back_the_offsets_that_the_shell_shares(self):
        script = 'exec 7<input 3>log; "$@" && cat <&7 >&3'
        job = self.begin(
            script, "read=7 write=3 wait=a read=7 write=3 wait=finish", "--on-failure", "restart"
        )
        self.return_once(job, "a")
        self.assertEqual(self.output_of(job).count("1 read dd"), 2)
        self.assertEqual(self.steps(), ["0.0", "1.0", "0.1", "1.1", "eeff"])

    def test_a_copy_of_the_launchers_output_leads_to_the_new_launchers(self):
        for redirection in ("3>&1", ">log 3>&1"):
            with self.subTest(redirection):
                self.stop_at(self.begin(f"{PLAIN} {redirection}", "write=3 wait=a write=3"), "a")
                self.assertEqual(self.output_of(self.resume()), ["0.1", "1.1"])
                for name in ("a", "a.reached"):
                    (self.folder / name).unlink()

    def test_pipes_never_pass_for_empty_or_swallow_output(self):
        script = f"echo aabb | {{ {PLAIN} 7<&0 3>&1 </dev/null >/dev/null; }} | cat"
        job = self.begin(script, "wait=a read=7 write=3")
        self.reach(job, "a")
        self.save("--stop")
        job.wait(TIME_LIMIT)
        (self.folder / "a").touch()
        expected = ["0 read EBADF", "0 write EBADF", "1 read EBADF", "1 write EBADF"]
        self.assertEqual(self.output_of(self.resume()), expected)
        self.assertEqual(self.output_of(self.resume(f"{PLAIN} 3>&1 >/dev/null")), ["0.0", "1.0"])


class InheritedLockTest(DescriptorTest):
    LOCKED = 'exec flock -n lock "$@"'

    def test_the_lock_is_held_again_however_the_restart_is_run(self):
        job = self.begin(self.LOCKED, "wait=a wait=b wait=c wait=d wait=e")
        scripts = [PLAIN, self.LOCKED, f"exec 9>lock; flock -n 9 && {PLAIN}", PLAIN]
        for before, after, script in zip("abcd", "bcde", scripts):
            self.stop_at(job, before)
            self.eventually(lambda: not self.is_locked())
            job = self.resume(script)
            self.reach(job, after)
            self.assertTrue(self.is_locked(), script)
        (self.folder / "e").touch()
        self.finish(job)

    def test_a_lock_that_only_a_restart_was_run_under_is_not_the_jobs(self):
        self.stop_at(self.begin(PLAIN, "wait=a wait=b"), "a")
        self.stop_at(self.resume(self.LOCKED), "b")
        self.finish(self.resume(self.LOCKED))

    def test_a_restart_refuses_while_another_process_has_the_lock(self):
        self.stop_at(self.begin(self.LOCKED, "wait=a"), "a")
        with open(self.folder / "lock") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            result = run(DUCTILE, "restart", self.directory)
        self.assert_fails(
            result, 1, f"had a lock on '{self.folder}/lock', and another process holds that now"
        )

    def test_a_job_returns_while_the_first_holder_lives(self):
        job = self.begin(self.LOCKED, "wait=a wait=finish", "--on-failure", "restart")
        self.return_once(job, "a")
        self.assertTrue(self.is_locked())
        self.finish(job)

    def test_a_restarted_job_returns_while_its_launcher_has_the_lock(self):
        self.stop_at(self.begin(self.LOCKED, "wait=a wait=b wait=finish", "--on-failure", "restart"), "a")
        job = self.resume()
        self.return_once(job, "b")
        self.assertTrue(self.is_locked())
        self.finish(job)


class SharedMemoryTest(DescriptorTest):
    def setUp(self):
        super().setUp()
        self.memory = pathlib.Path("/dev/shm") / self.name
        self.addCleanup(self.memory.unlink, missing_ok=True)

    def test_ranks_share_it_again_after_it_has_gone(self):
        job = self.begin(PLAIN, f"map={self.memory} count wait=a count wait=b count")
        self.stop_at(job, "a")
        self.memory.unlink()
        self.assertEqual(self.stop_at(self.resume(), "b"), ["0 count 3", "1 count 4"])
        self.memory.unlink()
        self.assertEqual(self.output_of(self.resume()), ["0 count 5", "1 count 6"])
        self.assertEqual(self.memory.read_bytes(), (6).to_bytes(4, "little"))

    def test_its_sharers_stay_on_one_host(self):
        self.stop_at(self.begin(PLAIN, f"map={self.memory} wait=a"), "a")
        self.assert_fails(self.restart_apart(), 1, "must stay on one host")

    def test_two_hosts_that_each_had_their_own_cannot_become_one(self):
        flags = [*ON_LOOPBACK, "-H", "far-a,far-b"]
        self.stop_at(self.begin(PLAIN, f"map={self.memory} wait=a", *flags), "a")
        self.assert_fails(run(DUCTILE, "restart", self.directory), 1, f"each had their own '{self.memory}'")

"""Signals, time limits, and that nothing outlives a job."""

import os
import pathlib
import signal
import socket

from support import MPIEXEC, TIME_LIMIT, CommandTest, mpiexec, run, state_of

# Prints the pids of the rank, of a child, of one with no environment, and of one in a session of its own.
FAMILY = "sleep 1000 & a=$!; env -i sleep 1000 & b=$!; setsid sleep 1000 & echo $$ $a $b $!"


class Signals(CommandTest):
    def start_ranks(self, script, *flags, **options):
        """Starts two ranks, and returns the job and the numbers on the first line of each."""
        job = self.start("-n", 2, *flags, "sh", "-c", script, **options)
        return job, [int(word) for _ in range(2) for word in job.stdout.readline().split()]

    def test_signals_are_forwarded(self):
        traps = "trap 'echo one' USR1; trap 'echo two' USR2; trap 'echo bye; exit 0' INT"
        job, _ = self.start_ranks(f"{traps}; echo $$; while :; do sleep 0.05; done")
        for number, answer in (
            (signal.SIGUSR1, "one\n"),
            (signal.SIGUSR2, "two\n"),
            (signal.SIGINT, "bye\n"),
        ):
            job.send_signal(number)
            self.assertEqual([job.stdout.readline(), job.stdout.readline()], [answer, answer])
        self.assertEqual(job.wait(TIME_LIMIT), 0)

    def test_ranks_that_stay_are_killed_after_the_grace_period(self):
        job, pids = self.start_ranks("trap '' TERM; echo $$; sleep 1000", "--grace-period", "0.2s")
        job.terminate()
        self.assertEqual(job.wait(TIME_LIMIT), 128 + signal.SIGTERM)
        self.assertEqual([state_of(pid) for pid in pids], [None, None])

    def test_the_job_can_be_suspended(self):
        job, pids = self.start_ranks("echo $$; exec sleep 1000", process_group=0)
        job.send_signal(signal.SIGTSTP)
        self.eventually(lambda: all(state_of(pid) == "T" for pid in [job.pid, *pids]))
        job.send_signal(signal.SIGCONT)
        self.eventually(lambda: all(state_of(pid) == "S" for pid in pids))

    def test_time_limits(self):
        self.assert_fails(mpiexec("--timeout", "0.1", "-n", 2, "sleep", 1000), 124, "time limit")
        self.assert_fails(mpiexec("sleep", 1000, variables={"MPIEXEC_TIMEOUT": "0.1"}), 124, "time limit")

    def test_nothing_outlives_a_job_that_ends(self):
        job, pids = self.start_ranks(FAMILY)
        self.assertEqual(job.wait(TIME_LIMIT), 0)
        self.assertEqual([state_of(pid) for pid in pids], [None] * 8)
        self.assertIn("warning: 'sleep' with pid", job.stderr.read())

    def test_what_a_rank_leaves_running_may_finish_its_work(self):
        late = "seq 1000 > >(sleep 1; cat >late)"
        busy = "(until [[ -e enough ]]; do :; done; echo whole >busy) >/dev/null 2>&1 &"
        job = self.start("bash", "-c", f"{late}; {busy}", cwd=self.folder)
        self.assertIn("waiting for 'bash'", job.stderr.readline())
        (self.folder / "enough").touch()
        self.assertEqual(job.wait(TIME_LIMIT), 0)
        self.assertEqual(len((self.folder / "late").read_text().split()), 1000)
        self.assertEqual((self.folder / "busy").read_text(), "whole\n")

    def test_so_may_one_that_waits_for_a_server(self):
        server = self.enterContext(socket.create_server(("127.0.0.1", 0)))
        upload = f"cat </dev/tcp/127.0.0.1/{server.getsockname()[1]} >reply &"
        job = self.start("bash", "-c", upload, cwd=self.folder)
        self.assertIn("waiting for 'cat'", job.stderr.readline())
        with server.accept()[0] as connection:
            connection.send(b"stored")
        self.assertEqual((job.wait(TIME_LIMIT), (self.folder / "reply").read_text()), (0, "stored"))

    def test_the_time_limit_ends_the_wait_for_it(self):
        self.assert_fails(mpiexec("--timeout", 1, "sh", "-c", "while :; do :; done &"), 124, "time limit")

    def test_nothing_outlives_a_killed_launcher(self):
        name = f"doomed-{os.getpid()}"
        job, pids = self.start_ranks(f"{FAMILY}; wait", "--job", name, process_group=0)
        helpers = pathlib.Path(f"/proc/{job.pid}/task/{job.pid}/children")
        pids += helpers.read_text().split() if helpers.exists() else []
        self.assertIn(name, pathlib.Path("/proc/net/unix").read_text())
        os.killpg(job.pid, signal.SIGKILL)
        job.communicate(timeout=TIME_LIMIT)
        self.eventually(lambda: not any(state_of(pid) for pid in pids))
        self.assertNotIn(name, pathlib.Path("/proc/net/unix").read_text())

    def test_a_child_of_the_shell_that_became_the_launcher_is_spared(self):
        result = run("sh", "-c", '(sleep 0.3; echo spared) & exec "$0" true', MPIEXEC)
        self.assert_lines(result, ["spared"])

"""Job names, `ductile jobs` and `ductile status`."""

import json
import os
import signal
import socket
import sys

from support import DUCTILE, MPIEXEC, TIME_LIMIT, CommandTest, build_scenarios, mpiexec, run, state_of

# A network namespace has socket names of its own, and so none of the user's other jobs.
ISOLATED = ["unshare", "--user", "--map-root-user", "--net"]


class Status(CommandTest):
    @classmethod
    def setUpClass(cls):
        cls.program = build_scenarios(cls)

    def setUp(self):
        super().setUp()
        self.name = f'a "job" {os.getpid()}'

    def status(self):
        return json.loads(run(DUCTILE, "status", self.name, "--json").stdout or "null")

    def start_stalled(self):
        """Returns once rank 0 waits for rank 1, which is outside MPI."""
        job = self.start("--job", self.name, "-n", 2, self.program, "stall")
        self.eventually(lambda: (status := self.status()) and status["ranks"][0]["waiting"])
        return job

    def test_a_blocked_rank_shows_its_call_and_peer(self):
        self.start_stalled()
        status = self.status()
        self.assertEqual((status["name"], status["size"], status["epoch"]), (self.name, 2, 0))
        waiter, sleeper = status["ranks"]
        self.assertEqual([waiter["waiting"][key] for key in ("call", "peer", "tag")], ["MPI_Recv", 1, 7])
        expected = {"rank": 1, "host": socket.gethostname(), "state": "running", "waiting": None}
        self.assertEqual(sleeper, {**expected, "pid": sleeper["pid"], "percent_in_mpi": 0})
        self.assertEqual(os.readlink(f"/proc/{sleeper['pid']}/exe"), str(self.program))
        self.assertIn("MPI_Recv, peer 1", run(DUCTILE, "status", self.name).stdout)

    def test_ranks_in_one_state_are_folded_and_the_cause_is_named(self):
        self.start("--job", self.name, "-n", 5, self.program, "stall")
        cause = "ranks 0-3 are held up by rank 4, which is not waiting in MPI"
        self.eventually(lambda: cause in run(DUCTILE, "status", self.name).stdout)
        rows = run(DUCTILE, "status", self.name).stdout.splitlines()[3:]
        self.assertEqual([row.split()[0] for row in rows], ["0-3", "4"])
        self.assertEqual(len(run(DUCTILE, "status", self.name, "--all").stdout.splitlines()[3:]), 5)

    def test_a_receive_against_a_barrier_is_a_cycle(self):
        self.start("--job", self.name, "-n", 2, self.program, "deadlock")
        self.assertEqual(self.eventually(lambda: (self.status() or {}).get("cycles")), [[0, 1]])
        self.assertIn("cycle: 0 -> 1 -> 0", run(DUCTILE, "status", self.name).stdout)

    def test_on_a_terminal_watching_draws_in_place(self):
        self.start_stalled()
        screen = self.start_on_terminal("status", self.name, "--watch", command=DUCTILE)
        self.eventually(lambda: screen().count("\x1b[Hjob ") > 1)

    def test_a_stopped_rank_does_not_hang_the_command(self):
        self.start_stalled()
        pid = self.status()["ranks"][1]["pid"]
        os.kill(pid, signal.SIGSTOP)
        self.eventually(lambda: state_of(pid) == "T")
        self.assertEqual([rank["state"] for rank in self.status()["ranks"]], ["running", "stopped"])

    def test_watching_ends_with_the_job(self):
        job = self.start_stalled()
        watcher = self.start("status", self.name, "--json", "--watch", command=DUCTILE)
        for _ in range(2):
            self.assertEqual(json.loads(watcher.stdout.readline())["pid"], job.pid)
        job.terminate()
        self.assertEqual(watcher.wait(TIME_LIMIT), 0)

    def test_a_name_belongs_to_one_job(self):
        self.assert_fails(run(DUCTILE, "status", self.name), 1, "no job named")
        self.assert_fails(run(DUCTILE, "status"), 2, "too few")
        self.start_stalled()
        self.assert_fails(mpiexec("--job", self.name, "true"), 1, "already running")

    def test_a_name_is_free_once_its_launcher_has_ended_though_a_child_still_holds_it(self):
        script = """
import os, socket, sys, time
listener = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
listener.bind(f"\\0ductile/{os.geteuid()}/job/{sys.argv[1]}")
listener.listen(4096)
if os.fork() == 0:
    time.sleep(0.5)
"""
        self.start("-c", script, self.name, command=sys.executable).wait(TIME_LIMIT)
        self.assert_lines(mpiexec("--job", self.name, "echo", "ran"), ["ran"])

    def test_jobs_are_listed_under_names_made_from_their_programs(self):
        if run(*ISOLATED, "true").returncode != 0:
            self.skipTest("needs user namespaces")
        self.assert_lines(run(*ISOLATED, DUCTILE, "jobs", "--json"), ["[]"])
        nested = [MPIEXEC, "env", MPIEXEC, "env", DUCTILE, "jobs"]
        jobs = json.loads(run(*ISOLATED, *nested, "--json").stdout)
        self.assertEqual([(job["name"], job["size"]) for job in jobs], [("env", 1), ("env-2", 1)])
        self.assertRegex(run(*ISOLATED, *nested).stdout, r"\nenv-2 +1 +0 ")

"""Two jobs that meet while they have ranks on other hosts, which a local shell stands in for."""

import os
import signal

from support import BUILD, MPIEXEC, PROGRAMS, TIME_LIMIT, CommandTest

PROGRAM = BUILD / "tests/system/visitors"
SERVICE = f"of visitors {os.getpid()}"
LOCAL_HOSTS = ("--launcher-exec", PROGRAMS.parent / "local_shell.sh", "--iface", "lo")


class VisitorsTest(CommandTest):
    def launch(self, hosts, scenario, *arguments, flags=()):
        """Without hosts it has no mpiexec."""
        words = (*LOCAL_HOSTS, *flags, "-H", hosts, PROGRAM) if hosts else ()
        command = MPIEXEC if hosts else PROGRAM
        return self.start(*words, scenario, SERVICE, *arguments, command=command, cwd=self.folder)

    def assert_says(self, job, lines):
        output, errors = job.communicate(timeout=TIME_LIMIT)
        self.assertEqual((job.returncode, sorted(output.splitlines())), (0, lines), errors)

    def test_both_have_ranks_at_home_and_elsewhere(self):
        server, client = self.launch("localhost,a:2", "serve", 1), self.launch("a,localhost", "visit")
        self.assert_says(client, ["1 of 5", "2 of 5"])
        self.assert_says(server, ["2 of 5"] * 3)

    def test_a_server_at_home_has_clients_of_every_kind(self):
        server = self.launch("localhost", "serve", 3)
        # Each has found the name and gone before the next comes.
        self.assert_says(self.launch("a", "visit"), ["1 of 2"])
        self.assert_says(self.launch("localhost", "visit"), ["2 of 2"])
        self.assert_says(self.launch("localhost,b", "visit"), ["1 of 3", "2 of 3"])
        self.assert_says(server, ["1 of 2", "2 of 2", "2 of 3"])

    def test_a_program_without_mpiexec_visits(self):
        server = self.launch("a,b", "serve", 1)
        self.assert_says(self.launch(None, "visit"), ["1 of 3"])
        self.assert_says(server, ["1 of 3"] * 2)

    def test_a_visitor_waits_for_a_rank_that_is_still_starting(self):
        script = '[ "$PMI_RANK" = 0 ] && sleep 1; exec "$@"'
        server = self.start(*LOCAL_HOSTS, "-H", "a,b", "sh", "-c", script, "sh", PROGRAM, "serve", SERVICE, 1)
        self.assert_says(self.launch("localhost", "visit"), ["1 of 3"])
        self.assert_says(server, ["1 of 3"] * 2)

    def test_two_jobs_join(self):
        for job in [self.launch(host, "join") for host in ("a", "b")]:
            self.assert_says(job, ["1 of 2"])

    def test_a_message_outlasts_its_job_while_the_receiver_computes(self):
        server = self.launch("a", "receive-late")
        self.assert_says(self.launch("b", "send-and-leave"), [])
        (self.folder / "stop").touch()
        self.assert_says(server, ["42"])

    def test_a_connected_job_grows_elsewhere_unless_it_is_wholly_at_home(self):
        server = self.launch("localhost", "serve", 2)
        self.assert_says(self.launch("a,b", "grow", "b", flags=("-n", 1)), ["1 of 2", "grown"])
        self.assert_says(self.launch("localhost,b", "grow", "b", flags=("-n", 1)), ["2 of 2", "refused"])
        self.assert_says(server, ["1 of 2", "2 of 2"])

    def lose(self, victim, flags=()):
        """Kills a part of the client, which it returns once the server has had its errors."""
        server, client = self.launch("localhost,a", "outlive"), self.launch("b,c", "idle", flags=flags)
        rank, agent = map(int, client.stdout.readline().split())
        os.kill({"rank": rank, "host": agent, "job": client.pid}[victim], signal.SIGKILL)
        self.assert_says(server, ["outlived"] * 2)
        return client

    def test_the_death_of_the_other_job_is_an_error(self):
        self.lose("job")

    def test_the_loss_of_a_host_that_ends_the_other_job_is_an_error(self):
        self.assertNotEqual(self.lose("host").wait(TIME_LIMIT), 0)

    def test_the_loss_of_a_host_that_the_other_job_outlives_is_an_error(self):
        self.assertIsNone(self.lose("host", ("--on-failure", "continue")).poll())

    def test_the_death_of_a_rank_that_the_other_job_outlives_is_an_error(self):
        self.assertIsNone(self.lose("rank", ("--on-failure", "continue")).poll())

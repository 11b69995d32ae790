"""Hosts that crash, fall silent, or only seem to."""

import os
import signal
import time

from tests.cluster.support import HOSTS, JOB, KILLED, LONG_SILENCE, SOLVER, ClusterTest, SolverTest

CUT_SECONDS = float(os.environ.get("DUCTILE_CUT_SECONDS", 12))


class RecoveryTest(SolverTest):
    def test_killed_ranks_are_replaced_on_their_hosts(self):
        self.launch_solver("-H", "n1:2,n2:1,n3:2", "-n", 3, mode="async")
        for recoveries, rank in enumerate((2, 0), 1):
            host, pid = self.ranks()[rank]
            self.hosts[host].kill(pid)
            self.await_recovery(recoveries)
        self.assertEqual((self.places(), self.events("host_lost")), (["n1", "n1", "n2"], []))
        self.finish_solver()

    def test_the_ranks_of_a_crashed_host_go_to_a_spare_in_one_recovery(self):
        self.launch_solver("-H", "n1:2,n2:2,n3:2", "-n", 4)
        before = self.ranks()
        self.rig.crash("n1")
        self.await_recovery()
        self.assertEqual((self.places()[:2], self.ranks()[2:]), (["n3", "n3"], before[2:]))
        self.finish_solver()
        kinds = [event["event"] for event in self.events()]
        told = [kind for kind in kinds if kind in ("host_lost", "recovery", "recovered")]
        self.assertEqual((told, self.hosts_in("host_lost")), (["host_lost", "recovery", "recovered"], ["n1"]))
        self.assertIn("silent for 3 s", self.events("host_lost")[0]["reason"])

    def test_without_a_spare_the_survivors_share_them(self):
        self.launch_solver("-H", "n1:2,n2:2,n3:2")
        self.rig.crash("n2")
        self.await_recovery()
        self.assertEqual(self.places(), ["n1", "n1", "n1", "n3", "n3", "n3"])
        self.finish_solver()

    def test_under_nohup_the_ssh_to_a_crashed_host_ends_too(self):
        self.job = self.home.start("nohup", "mpiexec", "--events", "events", "-H", "n1,n2", SOLVER, "sync")
        self.await_mark("saved")
        self.rig.crash("n2")
        self.await_recovery()
        self.finish_solver()
        self.await_quiet("head")

    def test_a_spare_that_is_down_is_passed_over(self):
        self.launch_solver("-H", "n1,n2,n3,n4", "-n", 2)
        self.rig.crash("n3")
        self.rig.crash("n2")
        self.await_recovery()
        self.assertEqual(self.places(), ["n1", "n4"])
        self.finish_solver()

    def test_a_region_shrinks(self):
        self.launch_solver("--on-failure", "shrink", "-H", "n1:2,n2:1,n3:1")
        self.rig.crash("n1")
        self.await_recovery()
        self.assertEqual(self.places(), ["n2", "n3"])
        self.finish_solver()

    def test_a_host_that_is_cut_off_ends_its_ranks_and_its_return_changes_nothing(self):
        self.launch_solver("-H", "n1:1,n2:2,n3:2", "-n", 3)
        self.network.cut("n2")
        self.await_recovery()
        self.await_quiet("n2")
        self.network.heal("n2")
        self.await_progress()
        self.assertEqual((self.places(), self.hosts_in("host_lost")), (["n1", "n3", "n3"], ["n2"]))
        self.finish_solver()

    def test_ranks_that_outlive_the_loss_of_their_host_are_not_heard(self):
        self.launch_solver("-H", "n1:1,n2:2,n3:2", "-n", 3)
        agent = self.agent_on("n2")
        self.hosts["n2"].kill(agent, signal.SIGSTOP)
        self.await_recovery()
        self.hosts["n2"].kill(agent, signal.SIGCONT)
        self.await_quiet("n2")
        self.await_progress()
        self.assertEqual(self.places(), ["n1", "n3", "n3"])
        self.finish_solver()

    def test_a_replacement_on_another_host_gets_the_piped_input_that_nobody_has_read(self):
        reader = '[ "$(uname -n)" != n3 ] || echo "$(wc -c) bytes"; exec "$0" keep'
        line = ("mpiexec", "-H", "n1,n2,n3", "-n", 2, "sh", "-c", reader, HOSTS)
        self.job = self.home.start("sh", "-c", 'seq 5000000 | "$@"', "feed", *line)
        self.await_line("the store has 2 parts")
        self.rig.crash("n1")
        self.await_line("the store has 2 parts", 2)
        self.assertIn("38888896 bytes", self.finish())

    def test_one_of_two_hosts_that_cannot_reach_each_other_is_given_up(self):
        self.launch_solver("-H", "n1,n2,n3", "-n", 2)
        self.network.cut("n1", "n2")
        self.await_recovery()
        self.assertIn(self.hosts_in("host_lost"), (["n1"], ["n2"]))
        self.await_quiet(*self.hosts_in("host_lost"))
        self.finish_solver()

    def test_a_host_is_lost_on_a_slow_and_lossy_network(self):
        self.network.delay("n1", 3, 2)
        self.launch_solver("--host-timeout", "8s", "-H", "n1,n2,n3,n4", "-n", 3)
        self.network.lose("n2", 1)
        self.await_progress()
        self.rig.crash("n3")
        self.await_recovery()
        self.finish_solver()
        self.assertEqual(self.hosts_in("host_lost"), ["n3"])


class PolicyTest(ClusterTest):
    def test_a_plain_job_ends_after_the_timeout_and_names_the_host(self):
        self.launch("--host-timeout", "3s", "-H", "n1,n2", HOSTS, "plain")
        self.await_line("half-way")
        self.rig.crash("n2")
        self.assert_fails(self.job.wait(), KILLED, "n2")
        self.assertEqual(self.hosts_in("host_lost"), ["n2"])

    def test_a_plain_job_that_waits_for_a_host_can_be_ended(self):
        self.launch("-H", "n1,n2", HOSTS, "plain")
        self.await_line("half-way")
        self.rig.crash("n2")
        self.eventually(lambda: "the host n2 is silent" in self.job.stderr)
        self.job.send_signal(signal.SIGTERM)
        self.assert_fails(self.job.wait(), 128 + signal.SIGTERM)

    def test_survivors_go_on_with_ulfm(self):
        self.launch("--on-failure", "continue", "-H", "n1:1,n2:2,n3:2", HOSTS, "ulfm")
        self.await_line("started")
        self.rig.crash("n2")
        self.await_line("shrunk to 3")
        self.assertEqual(self.finish(), ["started", "shrunk to 3", "their ranks add up to 7"])

    def test_a_job_that_has_lost_ranks_is_moved_saved_and_loses_more(self):
        self.launch("--on-failure", "continue", "-H", "n1:1,n2:2,n3:2", HOSTS, "ulfm")
        self.await_line("started")
        self.rig.crash("n2")
        self.await_line("shrunk to 3")
        self.ductile("evacuate", "n3", "--add-host", "n4:2")
        self.ductile("checkpoint", "--stop")
        self.job.wait()
        self.job = self.home.start("ductile", "restart", f"{JOB}.checkpoint", "-H", "n1:1,n3:2")
        self.await_event("restored", 2)
        host, pid = self.ranks()[-1]
        self.hosts[host].kill(pid)
        self.await_line("shrunk to 2")
        self.assertEqual(self.finish(), ["shrunk to 2", "their ranks add up to 3"])

    def test_with_ulfm_too_ranks_that_outlive_their_host_are_not_heard(self):
        self.launch("--on-failure", "continue", "-H", "n1:1,n2:2,n3:2", HOSTS, "ulfm")
        self.await_line("started")
        agent = self.agent_on("n2")
        self.hosts["n2"].kill(agent, signal.SIGSTOP)
        self.await_line("shrunk to 3")
        self.assertEqual(list(self.visitors("n2").values()).count([str(HOSTS), "ulfm"]), 2)
        self.assertEqual(self.finish(), ["started", "shrunk to 3", "their ranks add up to 7"])
        self.hosts["n2"].kill(agent, signal.SIGCONT)

    def test_a_return_passes_over_a_spare_that_is_down(self):
        self.launch("--on-failure", "restart", "-H", "n1,n2,n3,n4", "-n", 2, HOSTS, "plain")
        self.await_line("half-way")
        self.ductile("checkpoint")
        self.rig.crash("n3")
        self.rig.crash("n2")
        self.await_event("restart", 2)
        self.assertEqual((self.places(), self.hosts_in("host_lost")), (["n1", "n4"], ["n2", "n3"]))
        self.finish_plain(2)

    def test_the_job_returns_to_its_checkpoint(self):
        self.launch("--on-failure", "restart", "-H", "n1:2,n2:2,n3:2", "-n", 4, HOSTS, "plain")
        self.await_line("half-way")
        self.ductile("checkpoint")
        self.rig.crash("n1")
        self.await_event("restart")
        self.assertEqual(sorted(self.places()), ["n2", "n2", "n3", "n3"])
        self.finish_plain(4)
        self.assertEqual(self.job.stdout.count("half-way"), 1)


class StoreTest(ClusterTest):
    def test_lost_copies_are_rebuilt_so_the_data_outlives_all_its_first_hosts(self):
        self.launch("-H", "n1,n2,n3,n4", "-n", 2, HOSTS, "keep")
        self.await_line("the store has 2 parts")
        for losses, host in enumerate(("n1", "n2"), 1):
            rebuilt = len(self.events("store_redundant"))
            self.rig.crash(host)
            self.await_line("the store has 2 parts", losses + 1)
            self.await_event("store_redundant", rebuilt + 1)
        self.assertEqual(self.finish(), ["the store has 2 parts"] * 3)

    def test_with_both_holders_lost_it_says_so(self):
        self.launch("-H", "n1,n2,n3,n4", "-n", 2, HOSTS, "keep")
        self.await_line("the store has 2 parts")
        for host in ("n1", "n2"):
            self.network.cut(host)
        self.await_line("the store is lost")
        self.assertEqual(self.finish()[-1], "the store is lost")


class FalseAlarmTest(ClusterTest):
    """Here the time that passes is the point."""

    nodes = 2

    def check(self, disturb, flags=("--host-timeout", "3s")):
        self.launch(*flags, "-H", "n1:2,n2", HOSTS, "plain")
        self.await_line("half-way")
        disturb()
        self.finish_plain(3)
        self.assertEqual(self.events("host_lost"), [])

    def test_ctrl_z(self):
        def suspend():
            self.job.send_signal(signal.SIGTSTP)
            self.eventually(self.job.is_stopped)
            for host in ("n1", "n2"):
                self.eventually(lambda: "T hosts" in self.hosts[host].run("ps", "-A", "-o", "s,comm"))
            time.sleep(LONG_SILENCE)
            self.job.go_on()

        self.check(suspend)

    def test_a_busy_host(self):
        def hog():
            script = (
                f"for hog in $(seq 8); do timeout {LONG_SILENCE} sh -c 'while :; do :; done' & done; wait"
            )
            self.hosts["n2"].run("sh", "-c", script)

        self.check(hog)

    def test_a_stopped_rank(self):
        def stop():
            host, pid = self.ranks()[2]
            self.hosts[host].kill(pid, signal.SIGSTOP)
            time.sleep(3 * LONG_SILENCE)
            self.hosts[host].kill(pid, signal.SIGCONT)

        self.check(stop)

    def test_a_cut_that_is_shorter_than_the_timeout(self):
        def cut():
            self.network.cut("n2")
            time.sleep(LONG_SILENCE)
            self.network.heal("n2")

        self.check(cut, ("--on-failure", "continue", "--host-timeout", "30s"))

    def test_a_plain_job_rides_out_a_cut(self):
        def cut():
            self.network.cut("n2")
            time.sleep(CUT_SECONDS)
            self.network.heal("n2")
            self.eventually(lambda: "is back" in self.job.stderr, "the host's return")

        self.check(cut, ())
        self.assertEqual(
            [line.partition(": ")[2] for line in self.job.stderr.splitlines()],
            ["the host n2 is silent; waiting up to 10 min for it (--host-timeout)", "the host n2 is back"],
        )

    def test_a_plain_job_rides_out_a_cut_between_two_hosts(self):
        def cut():
            self.network.cut("n1", "n2")
            self.eventually(lambda: "cannot reach" in self.job.stderr, "the warning")
            time.sleep(LONG_SILENCE)
            self.network.heal("n1", "n2")

        self.check(cut, ())

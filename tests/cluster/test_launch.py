"""Starting and ending jobs over ssh."""

import hashlib
import re
import shutil
import signal

from tests.cluster.exactness import check_exactness
from tests.cluster.rig.cluster import USERS
from tests.cluster.rig.ssh import OTHER_PORT
from tests.cluster.support import HOSTS, KILLED, SCENARIOS, ClusterTest

WHERE = ("sh", "-c", "echo $PMI_RANK $(uname -n) $MPI_LOCALRANKID/$MPI_LOCALNRANKS")


class PlacementTest(ClusterTest):
    def check(self, flags, *places):
        self.assert_lines(
            self.mpiexec(*flags, *WHERE), [f"{rank} {place}" for rank, place in enumerate(places)]
        )

    def test_ranks_fill_the_slots_in_order_and_are_counted_within_their_host(self):
        self.check(("-H", "n2:2,head,n1:2"), "n2 0/2", "n2 1/2", "head 0/1", "n1 0/2", "n1 1/2")

    def test_flags_spread_them(self):
        self.check(("-H", "n1,n2", "-ppn", 2), "n1 0/2", "n1 1/2", "n2 0/2", "n2 1/2")
        self.check(("-H", "n1:4,n2:4", "--map-by", "node", "-n", 3), "n1 0/2", "n2 0/1", "n1 1/2")

    def test_host_files_in_either_syntax(self):
        for text in ("# MPICH\nn1:2\n\nn3\n", "n1 slots=2 max_slots=4 # Open MPI\r\nn3 slots=1\r\n"):
            (self.folder / "hosts").write_text(text)
            self.check(("-f", "hosts"), "n1 0/2", "n1 1/2", "n3 0/1")

    def test_a_host_file_names_users_and_ports(self):
        programs = self.install("ductile")
        (self.folder / "hosts").write_text(
            f"scientist@n1\nn2:1 user=scientist\nn3 slots=1 port={OTHER_PORT}\n"
        )
        script = f"echo $(uname -n) $(id -un) $(ss -Htn sport = {OTHER_PORT} | wc -l)"
        result = self.command(programs / "mpiexec", "-f", "hosts", "sh", "-c", script)
        self.assert_lines(result, ["n1 scientist 0", "n2 scientist 0", "n3 root 1"])

    def test_a_spare_runs_nothing(self):
        self.launch("-H", "n1,n2,n3", "-n", 2, HOSTS, "plain")
        self.await_line("half-way")
        self.assertEqual((self.places(), self.visitors("n3")), (["n1", "n2"], {}))
        for host, pid in self.ranks():
            self.assertEqual(self.visitors(host)[pid], [str(HOSTS), "plain"])
        self.finish_plain(2)


class StartTest(ClusterTest):
    nodes = 2

    def test_arguments_directory_and_variables_arrive_exactly(self):
        check_exactness(self, ("mpiexec", "-H", "n1,n2"), ["n1", "n2"])

    def test_an_ordinary_user_runs_an_installation_with_an_awkward_path(self):
        programs = self.install('it\'s "my" $MPI; really')
        self.job = self.home.start(
            programs / "mpiexec", "-H", "n1:2,n2", programs / "hosts", "plain", user=USERS["scientist"]
        )
        self.finish_plain(3)

    def test_another_program_stands_in_for_ssh(self):
        program = self.folder / "my ssh"
        program.write_text('#!/bin/sh\nprintf "%s\\n" "$@" >>calls\nexec ssh "$@"\n')
        program.chmod(0o755)
        result = self.mpiexec("--launcher", "ssh", "--launcher-exec", program, "-H", "n1,n2", "uname", "-n")
        self.assert_lines(result, ["n1", "n2"])
        self.assertLessEqual({"n1", "n2"}, set((self.folder / "calls").read_text().splitlines()))

    def test_hosts_may_know_their_own_names_as_loopback(self):
        for name, host in self.hosts.items():
            host.path("/tmp/hosts").write_text(
                self.network.hosts_file().replace(self.network.address(name), "127.0.1.1")
            )
            host.run("mount", "-n", "--bind", "/tmp/hosts", "/etc/hosts")
        self.launch("-H", "head,n1,n2", HOSTS, "plain")
        self.finish_plain(3)

    def test_standard_input_reaches_rank_0(self):
        text = "".join(f"line {number}\n" for number in range(300_000))
        result = self.mpiexec("-H", "n1,n2", "-l", "md5sum", stdin=text)
        sums = [hashlib.md5(given.encode()).hexdigest() for given in (text, "")]
        self.assert_lines(result, [f"[{rank}] {digest}  -" for rank, digest in enumerate(sums)])

    def test_output_comes_in_whole_lines_and_to_its_end(self):
        result = self.mpiexec("-H", "n1:2,n2", "-l", "sh", "-c", "seq 50000; echo last >&2")
        self.assertEqual(sorted(result.stderr.splitlines()), [f"[{rank}] last" for rank in range(3)])
        for rank in range(3):
            numbers = re.findall(rf"^\[{rank}\] (\d+)$", result.stdout, re.MULTILINE)
            self.assertTrue(numbers == [str(number) for number in range(1, 50001)])


class EndTest(ClusterTest):
    nodes = 2

    def test_a_failure_on_one_host_ends_the_job_on_all(self):
        flags = ("-H", "n1,n2", SCENARIOS)
        self.assert_fails(self.mpiexec(*flags, "abort"), 42, "last words", "rank 1")
        self.assert_fails(self.mpiexec(*flags, "kill"), KILLED, "rank 1", "n2")

    def test_signals_are_forwarded(self):
        script = "trap 'echo heard' USR1; echo ready; while :; do sleep 600 & wait; done"
        self.launch("-H", "n1,n2", "sh", "-c", script)
        self.await_line("ready", 2)
        self.job.send_signal(signal.SIGUSR1)
        self.await_line("heard", 2)
        self.job.send_signal(signal.SIGTERM)
        self.assertEqual(self.job.wait().returncode, 128 + signal.SIGTERM)

    def test_the_time_limit(self):
        self.assert_fails(self.mpiexec("--timeout", "1s", "-H", "n1,n2", "sleep", 600), 124)

    def launch_with_children(self, *flags):
        self.launch(*flags, "-H", "head,n1,n2", "sh", "-c", "sleep 600 & echo ready; wait")
        self.await_line("ready", 3)

    def test_nothing_outlives_a_killed_mpiexec(self):
        self.launch_with_children()
        self.job.send_signal(signal.SIGKILL)
        self.await_quiet()

    def test_nothing_outlives_the_host_of_mpiexec(self):
        self.launch_with_children("--host-timeout", "3s")
        self.rig.crash("head")
        self.await_quiet()

    def test_nothing_outlives_a_killed_agent(self):
        self.launch_with_children()
        self.hosts["n2"].kill(self.agent_on("n2"))
        self.assert_fails(self.job.wait(), KILLED, "n2")


class BadInputTest(ClusterTest):
    nodes = 2

    def check(self, arguments, status, *causes):
        self.assert_fails(self.mpiexec(*arguments), status, *causes)

    def test_an_unknown_host(self):
        self.check(("-H", "n1,nowhere", "sleep", 600), 1, "nowhere")

    def test_a_host_that_is_down(self):
        self.rig.crash("n2")
        self.check(("-H", "n1,n2", "sleep", 600), 1, "n2")

    def test_a_host_that_has_gone_silent(self):
        # After this login n2's hardware address is cached, so the cut gives silence and no routing error.
        self.home.run("ssh", "n2", "true")
        self.network.cut("n2")
        self.check(("-H", "n1,n2", "sleep", 600), 1, "n2")

    def test_a_host_that_refuses_the_login(self):
        self.check(("-H", "n1,stranger@n2", "sleep", 600), 1, "n2", "Permission denied")

    def test_a_bad_line_in_the_host_file(self):
        (self.folder / "hosts").write_text("n1:2\nn2 slots=many\n")
        result = self.mpiexec("-f", "hosts", "sleep", 600)
        self.assert_fails(result, 2, "many")
        self.assertRegex(result.stderr, "hosts(:|.*line )2|line 2.*hosts")

    def test_a_program_or_directory_that_one_host_lacks(self):
        for name in ("head", "n1"):
            self.hosts[name].path("/tmp/local").mkdir()
            shutil.copy("/bin/sleep", self.hosts[name].path("/tmp/local"))
        self.check(("-H", "n1,n2", "/tmp/local/sleep", 600), 127, "n2", "/tmp/local/sleep")
        self.check(("-H", "n1,n2", "-wdir", "/tmp/local", "sleep", 600), 1, "n2", "/tmp/local")

    def test_a_host_that_lacks_ductile(self):
        shutil.copytree(self.install("ductile").parent, self.home.path("/tmp/local"), symlinks=True)
        result = self.command("/tmp/local/bin/mpiexec", "-H", "head,n2", "sleep", 600)
        self.assert_fails(result, 1, "n2", "/tmp/local/bin/ductile")

    def test_an_unknown_interface(self):
        self.check(("--iface", "ib7", "-H", "n1,n2", HOSTS, "plain"), 1, "ib7")
        self.hosts["n2"].run("ip", "link", "delete", "eth1")
        self.check(("--iface", "eth1", "-H", "n1,n2", HOSTS, "plain"), 1, "eth1", "n2")

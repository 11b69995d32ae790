"""Jobs in which each rank has many peers on other hosts."""

from tests.cluster.support import HOSTS, ClusterTest
from tests.cluster.test_fabric import CONNECTED, CONNECTIONLESS


class ScaleTest(ClusterTest):
    nodes = 16

    def test_256_ranks_on_16_hosts_meet_and_recover(self):
        self.launch(
            "--host-timeout", "30s", "-H", ",".join(self.rig.node_names), "-ppn", 16, "-n", 256, HOSTS, "meet"
        )
        self.await_line("all have met in epoch 0")
        host, pid = self.ranks()[100]
        self.hosts[host].kill(pid)
        self.await_line("all have met in epoch 1")
        self.finish()

    def test_a_rank_with_over_a_thousand_peers_holds_under_100_descriptors(self):
        hosts = ",".join(["head", *(f"{name}:65" for name in self.rig.node_names)])
        self.assertLess(int(self.home.run("mpiexec", "-H", hosts, HOSTS, "star")), 100)

    def test_over_libfabric_a_lack_of_descriptors_is_overcome_or_named(self):
        script = '[ $PMI_RANK = 0 ] && ulimit -n 32; exec "$@"'
        (self.folder / "stop").touch()
        for variables in (CONNECTED, CONNECTIONLESS):
            result = self.mpiexec(
                "-H", "n1,n2:24", "bash", "-c", script, "bash", HOSTS, "meet", variables=variables
            )
            self.assertTrue("all have met" in result.stdout or "ulimit -n" in result.stderr, result.stderr)

    def test_a_limit_of_40_descriptors_serves_45_peers(self):
        line = ("bash", "-c", 'ulimit -n 40; exec "$@"', "bash", HOSTS, "meet")
        self.launch("--host-timeout", "30s", "-H", ",".join(self.rig.node_names), "-ppn", 3, *line)
        self.await_line("all have met in epoch 0")
        self.finish()

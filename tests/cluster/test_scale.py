"""Jobs in which each rank has many peers on other hosts."""

from tests.cluster.support import HOSTS, ClusterTest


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

    def test_a_limit_of_40_descriptors_serves_45_peers(self):
        line = ("bash", "-c", 'ulimit -n 40; exec "$@"', "bash", HOSTS, "meet")
        self.launch("--host-timeout", "30s", "-H", ",".join(self.rig.node_names), "-ppn", 3, *line)
        self.await_line("all have met in epoch 0")
        self.finish()

"""Jobs on hosts that have an RDMA device."""

import re
import subprocess
from pathlib import Path

from tests.cluster import test_fabric, test_failures
from tests.cluster.support import BUILD, HOSTS
from tests.guest.rigs import RDMA_SUBNET, RdmaRig

# For its default of 1,024 peers, ofi_rxm wants a longer completion queue than soft-RoCE has.
FEW_PEERS = {"FI_UNIVERSE_SIZE": "16"}
# These hosts share one network, so none can be cut off.
ESSENTIALS = test_fabric.ESSENTIALS | {
    test_failures.RecoveryTest: (
        "without_a_spare_the_survivors_share_them",
        "killed_ranks_are_replaced_on_their_hosts",
    )
}
globals().update(test_fabric.variants_of(ESSENTIALS, "Verbs", __name__, rig_class=RdmaRig))
globals().update(
    test_fabric.variants_of(
        ESSENTIALS, "Rxm", __name__, rig_class=RdmaRig, variables=test_fabric.CONNECTIONLESS | FEW_PEERS
    )
)


def packets_sent():
    return int(Path("/sys/class/infiniband/rxe0/ports/1/hw_counters/sent_pkts").read_text())


class RdmaTest(test_fabric.NetworkTest):
    nodes = 2
    rig_class = RdmaRig

    def test_the_transport_passes_its_unit_tests(self):
        command = [BUILD / "tests/unit/unit_transport", "--gtest_brief=1", "--gtest_filter=All/*"]
        variables = {"DUCTILE_TEST_ADDRESS": f"{RDMA_SUBNET}.1", **FEW_PEERS}
        result = subprocess.run(
            command, env=variables, capture_output=True, text=True, timeout=900, check=False
        )
        self.assertEqual(result.returncode, 0, result.stdout)
        self.assertRegex(result.stdout, r"PASSED  \] [1-9]")

    def test_a_job_takes_the_device_unasked_and_is_saved_and_goes_on_over_tcp(self):
        before = packets_sent()
        self.launch_plain("-H", "n1,n2")
        self.assertIn("network verbs on rxe0", self.ductile("status"))
        self.assertGreater(packets_sent() - before, 20 * 2 * 800_000 // 4096)
        self.ductile("checkpoint")
        self.stop()
        self.assertNotIn("TCP", self.job.stderr)
        self.rig.hide_device("n2")
        self.restart("-H", "n1,n2")
        self.finish_plain(2)
        (warning,) = re.findall(".*TCP.*", self.job.stderr)
        self.assertIn("although n1 has the RDMA device rxe0: n2 has none", warning)

    def test_a_job_saved_over_tcp_goes_on_over_the_device(self):
        self.launch_plain("-H", "n1,n2", variables={"FI_PROVIDER": "tcp"})
        self.stop()
        self.assertNotIn("TCP", self.job.stderr)
        before = packets_sent()
        self.restart("-H", "n1,n2")
        self.finish_plain(2)
        self.assertGreater(packets_sent() - before, 19 * 2 * 800_000 // 4096)

    def test_too_little_locked_memory_is_named(self):
        (self.folder / "stop").touch()
        line = ("setpriv", "--bounding-set=-ipc_lock", "prlimit", "--memlock=65536", HOSTS, "plain")
        self.launch("-H", "n1,n2", *line)
        self.finish_plain(2)
        (warning,) = re.findall(".*TCP.*", self.job.stderr)
        self.assertIn("ulimit -l", warning)
        self.assert_fails(
            self.mpiexec("-H", "n1,n2", *line, variables={"FI_PROVIDER": "verbs"}), 1, "ulimit -l"
        )

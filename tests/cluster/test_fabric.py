"""How a job chooses its network, and that all works over each kind."""

import json
import re

from tests.cluster import test_checkpoints, test_conformance, test_failures, test_resize
from tests.cluster.support import HOSTS, LIBFABRIC

CONNECTED = {"DUCTILE_FABRIC_ENDPOINTS": "connected"}
CONNECTIONLESS = {"DUCTILE_FABRIC_ENDPOINTS": "connectionless"}

# What must hold over each kind of network.
ESSENTIALS = {
    test_conformance.ConformanceTest: (
        "point_to_point",
        "window_transfers_reattached",
        "collective_movements",
    ),
    test_conformance.SystemTest: ("ulfm", "a_window_loses_a_member"),
    test_failures.RecoveryTest: (
        "the_ranks_of_a_crashed_host_go_to_a_spare_in_one_recovery",
        "killed_ranks_are_replaced_on_their_hosts",
        "ranks_that_outlive_the_loss_of_their_host_are_not_heard",
    ),
    test_resize.ResizeTest: ("a_program_that_follows_the_job",),
    test_checkpoints.RestartTest: ("traffic_goes_on_on_other_more_and_fewer_hosts",),
    test_checkpoints.EvacuationTest: ("only_the_hosts_ranks_move",),
}


def variants_of(tests, prefix, module, **attributes):
    """Classes for that module which run the named tests of each class, and no others, with these attributes."""
    classes = {}
    for base, names in tests.items():
        others = {name: None for name in dir(base) if name.startswith("test_")}
        chosen = {f"test_{name}": getattr(base, f"test_{name}") for name in names}
        members = {**others, **chosen, **attributes, "__module__": module}
        classes[prefix + base.__name__] = type(prefix + base.__name__, (base,), members)
    return classes


globals().update(variants_of(ESSENTIALS, "Connected", __name__, variables=CONNECTED))
globals().update(variants_of(ESSENTIALS, "Connectionless", __name__, variables=CONNECTIONLESS))


class NetworkTest(test_checkpoints.MovingTest):
    nodes = 3

    def chosen(self):
        return json.loads(self.ductile("status", "--json"))["network"]

    def libraries_of_first_rank(self):
        host, pid = self.ranks()[0]
        return set(re.findall(r"/\S*/libfabric\.so\S*", self.hosts[host].run("cat", f"/proc/{pid}/maps")))

    def launch_plain(self, *flags, **options):
        (self.folder / "stop").unlink(missing_ok=True)
        self.launch(*flags, HOSTS, "plain", **options)
        self.await_line("half-way")


class FabricTest(NetworkTest):
    def peers_of(self, name):
        """The addresses to which a host's ranks are connected."""
        sockets = self.hosts[name].run("ss", "-Htnp", "state", "established").splitlines()
        return {re.findall(r"([\d.]+)\]?:\d+", line)[1] for line in sockets if f'"{HOSTS.name}"' in line}

    def test_libfabric_is_loaded_only_for_a_job_that_spans_hosts_over_it(self):
        self.launch_plain("-H", "n1:2,n2", "-n", 2, variables=CONNECTED)
        self.assertEqual((self.libraries_of_first_rank(), self.chosen()), (set(), None))
        self.finish_plain(2)
        self.launch_plain("-H", "n1,n2")
        self.assertEqual(self.libraries_of_first_rank(), set())
        self.assertIn("network tcp on eth0", self.ductile("status"))
        self.finish_plain(2)
        self.launch_plain("-H", "n1,n2", variables=CONNECTED)
        (library,) = self.libraries_of_first_rank()
        self.assertIn(LIBFABRIC or "/", library)
        self.finish_plain(2)

    def test_ranks_connect_on_first_use(self):
        self.launch("-H", "n1,n2,n3", HOSTS, "pair")
        self.await_line("ready", 3)
        self.assertEqual((self.peers_of("n1"), self.peers_of("n3")), ({self.network.address("n2")}, set()))
        self.finish()

    def test_a_flag_picks_the_interface(self):
        for variables in ({}, CONNECTED):
            for network, interface in enumerate(("eth0", "eth1")):
                self.launch_plain("--iface", interface, "-H", "n1,n2", variables=variables)
                self.assertEqual(self.peers_of("n1"), {self.network.address("n2", network)})
                self.finish_plain(2)

    def test_a_provider_that_is_not_there_gives_the_cure(self):
        for provider in ("pigeon", "efa"):
            result = self.mpiexec("-H", "n1,n2", HOSTS, "plain", variables={"FI_PROVIDER": provider})
            self.assert_fails(result, 1, provider, "unset FI_PROVIDER")

    def test_a_host_that_lacks_libfabric_is_named(self):
        self.hosts["n2"].path("/tmp/libfabric.so.1").touch()
        line = ("-H", "n1,n2", "-genv", "LD_LIBRARY_PATH", "/tmp", HOSTS, "plain")
        self.assert_fails(self.mpiexec(*line, variables=CONNECTED), 1, "n2", "libfabric")

    def test_a_job_saved_on_one_network_restarts_on_another(self):
        self.launch_traffic("-H", "n1:2,n2:1")
        own = self.home.variables
        for kind, variables in (
            ("connected", CONNECTED),
            ("connectionless", CONNECTIONLESS),
            ("sockets", {}),
        ):
            self.stop()
            self.home.variables = {**own, **variables}
            self.restart("-H", "n3:1,n2:2")
            self.await_steps()
            self.assertEqual(self.chosen()["kind"], kind)
        self.finish_traffic(3)

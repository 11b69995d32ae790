"""Jobs whose directory is on NFS, with and without locks that hold between hosts."""

import signal

from tests.cluster import test_checkpoints, test_conformance, test_fabric, test_failures
from tests.cluster.support import BUILD, HOSTS, ClusterTest
from tests.guest.rigs import NfsRig

SHARED_FILES = BUILD / "tests/cluster/shared_files"

ON_NFS = {
    test_conformance.ConformanceTest: ("files",),
    test_checkpoints.RestartTest: (
        "traffic_goes_on_on_other_more_and_fewer_hosts",
        "the_store_comes_back_with_its_copies",
    ),
    test_checkpoints.EvacuationTest: ("only_the_hosts_ranks_move",),
    test_failures.PolicyTest: ("the_job_returns_to_its_checkpoint",),
}
globals().update(test_fabric.variants_of(ON_NFS, "Nfs", __name__, rig_class=NfsRig))


class _RigWithUsualLease(NfsRig):
    lease_seconds = 90


class NfsAccessTest(ClusterTest):
    nodes = 1
    rig_class = _RigWithUsualLease

    def test_the_chapter_on_file_access(self):
        """Two ranks share a client. With more, the ranks wait minutes for each other's locks."""
        placement = ("-H", "n1:2,head:1", "--map-by", "node")
        test_conformance.ConformanceTest.check(self, "file_access", placement, CONFORMANCE_SLOW_FILES="1")


class NfsTest(test_checkpoints.MovingTest):
    nodes = 2
    rig_class = NfsRig
    atomic_mode = "atomic"

    def test_a_file_that_a_host_has_just_missed_is_opened(self):
        for name in self.rig.node_names:
            self.rig.mount(name, self.rig.options + ",actimeo=600")
        self.home.run("mpiexec", "-H", "n1,n2", SHARED_FILES, "looking")

    def run_past_a_late_kill(self, scenario):
        self.launch("-H", "n1,n2", SHARED_FILES, scenario)
        self.await_line("save")
        self.ductile("checkpoint")
        (self.folder / "save").touch()
        self.await_line("stop")
        self.job.send_signal(signal.SIGKILL)
        self.job.wait()
        self.await_quiet()
        self.restart("-H", "n2,n1")
        self.finish()

    def test_a_file_that_hosts_have_outdated_pages_of_goes_back_right(self):
        self.run_past_a_late_kill("outdated")
        self.assertEqual((self.folder / "records").read_text()[::4096], "ab" + "." * 1021 + "z")

    def test_a_file_that_hosts_write_in_turn_goes_back_with_the_job(self):
        self.run_past_a_late_kill("turns")
        found = {name: (self.folder / name).read_text() for name in ("log", "count", "latest", "pages")}
        log = "".join(f"{step}\n" for step in range(12))
        pages = "".join(letter * 4096 for letter in "abcdefghijkl")
        self.assertEqual(found, {"log": log, "count": "12", "latest": "11", "pages": pages})

    def test_interleaved_bytes_all_arrive(self):
        printed = self.home.run("mpiexec", "-H", "n1,n2", SHARED_FILES, "interleave")
        self.assertEqual(printed, self.atomic_mode + "\n")
        self.assertEqual((self.folder / "woven").read_text(), "ab" * 2000)

    def test_a_job_on_another_host_is_kept_out_of_the_directory(self):
        line = ("--resume", "--checkpoint-dir", "saved", "-n", 1, HOSTS, "plain")
        self.launch(*line)
        self.await_line("half-way")
        self.ductile("checkpoint")
        self.assert_fails(self.hosts["n1"].start("mpiexec", *line).wait(), 1, "in use")
        self.rig.crash("head")
        self.home = self.hosts["n1"]
        self.launch(*line)
        self.finish()
        self.assertNotIn("half-way", self.job.stdout)


class _RigWithoutLocks(NfsRig):
    options = "vers=3,nolock,acdirmin=2,acdirmax=2"


class NoLockTest(NfsTest):
    rig_class = _RigWithoutLocks
    atomic_mode = "not atomic"

"""Jobs that are saved on some hosts and go on on others, whole or in part."""

import signal
import sys

from tests.cluster.support import BUILD, HOSTS, JOB, STOPPED, SYSTEM, ClusterTest

DIRECTORY = f"{JOB}.checkpoint"


class MovingTest(ClusterTest):
    def stop(self):
        self.ductile("checkpoint", "--stop")
        self.assertEqual(self.job.wait().returncode, STOPPED)

    def restart(self, *flags):
        restarts = len(self.events("restart"))
        self.job = self.home.start("ductile", "restart", DIRECTORY, *flags)
        self.await_event("restart", restarts + 1)

    def launch_traffic(self, *flags):
        """The program checks its messages, of which many are always on their way, and logs its steps."""
        self.launch(*flags, SYSTEM / "checkpointed", "traffic")
        self.await_steps()

    def steps(self):
        log = self.folder / "log"
        return log.read_text().split() if log.exists() else []

    def await_steps(self):
        before = len(self.steps())
        self.eventually(lambda: len(self.steps()) > before + 1, "more steps")

    def finish_traffic(self, size):
        self.await_steps()
        (self.folder / "finish").touch()
        self.assertEqual(self.finish(), ["done"] * size)
        self.assertEqual(self.steps(), [str(step) for step in range(len(self.steps()))])


class RestartTest(MovingTest):
    def test_traffic_goes_on_on_other_more_and_fewer_hosts(self):
        self.launch_traffic("-H", "n1:2,n2:1")
        for hosts, places in (
            ("n3:1,n4:2", "n3 n4 n4"),
            # A rank stays on its host if it can.
            ("n2,n1,n3", "n3 n2 n1"),
            ("head:3", "head head head"),
        ):
            self.stop()
            self.restart("-H", hosts)
            self.await_steps()
            self.assertEqual(self.places(), places.split())
        self.finish_traffic(3)

    def test_a_job_of_one_host_spreads_over_several(self):
        self.launch("-n", 4, HOSTS, "plain")
        self.await_line("half-way")
        self.stop()
        self.restart("-H", "n1:2,n2:2")
        self.assertEqual(self.places(), ["n1", "n1", "n2", "n2"])
        self.finish_plain(4)

    def test_the_last_checkpoint_resumes_when_the_host_of_mpiexec_is_lost(self):
        line = ("--resume", "--host-timeout", "3s", "-H", "n1:1,n2:2", HOSTS, "plain")
        self.launch(*line)
        self.await_line("half-way")
        self.ductile("checkpoint")
        self.rig.crash("head")
        self.await_quiet()
        self.home = self.hosts["n2"]
        self.launch(*line)
        self.finish_plain(3)
        self.assertNotIn("half-way", self.job.stdout)

    def test_checkpoints_on_a_slow_and_lossy_network(self):
        self.network.delay("n2", 3, 2)
        self.launch_traffic("--host-timeout", "20s", "-H", "n1:1,n2:2")
        self.network.lose("n1", 1)
        for _ in range(2):
            self.ductile("checkpoint")
            self.await_steps()
        self.stop()
        self.restart("-H", "n2:1,n3:2")
        self.finish_traffic(3)

    def test_a_checkpoint_that_loses_a_host_is_made_after_the_return(self):
        self.launch_traffic("--on-failure", "restart", "-H", "n1,n2,n3", "-n", 2)
        self.ductile("checkpoint")
        self.rig.crash("n2")
        self.ductile("checkpoint")
        numbered = [(event["event"], event["number"]) for event in self.events() if "number" in event]
        self.assertEqual(numbered, [("checkpoint", 1), ("restart", 1), ("checkpoint", 2)])
        self.finish_traffic(2)

    def test_the_store_comes_back_with_its_copies(self):
        self.launch("-H", "n1,n2", HOSTS, "keep")
        self.await_line("the store has 2 parts")
        self.stop()
        self.restart("-H", "n3,n4")
        self.await_event("store_redundant")
        self.rig.crash("n3")
        self.await_line("the store has 2 parts")
        self.finish()

    def test_ranks_that_share_a_window_stay_together_or_are_named(self):
        self.launch("-H", "n1:2,n2:2", "--map-by", "node", HOSTS, "windows")
        self.await_line("started")
        self.stop()
        refusal = self.command("ductile", "restart", DIRECTORY, "-H", "n1,n2,n3,n4", "-ppn", 1)
        self.assert_fails(refusal, 1, "window")
        self.assertRegex(refusal.stderr, r"ranks (0\D+2|1\D+3)")
        self.restart("-H", "n3:2,n4:2", "--map-by", "core")
        self.assertIn(self.places(), (["n3", "n4"] * 2, ["n4", "n3"] * 2))
        self.assertEqual(sorted(self.finish()), ["0 sees 4", "1 sees 6", "2 sees 4", "3 sees 6"])

    def test_an_allocated_window_is_direct_within_each_host(self):
        self.launch("-H", "n1:2,n2:2", HOSTS, "counter")
        self.await_line("started")
        self.stop()
        self.restart("-H", "n3:4")
        self.assertEqual(self.finish(), ["the count is 9000"])

    def test_open_files_and_an_active_partitioned_request(self):
        (self.folder / "end").touch()
        for scenario in ("files", "partitions"):
            self.launch("-H", "n1:3,n2:1", SYSTEM / "saved_objects", scenario)
            self.await_line(scenario, 4)
            self.stop()
            self.restart("-H", "n3:2,n4:2")
            (self.folder / scenario).touch()
            self.assertEqual(self.finish(), ["end"] * 4)

    def test_a_change_to_a_local_file_of_a_host_that_is_left_out_is_refused(self):
        script = (
            "import ctypes, os, sys, time\n"
            "mpi = ctypes.CDLL(sys.argv[1]); mpi.MPI_Init(None, None)\n"
            "for step in 'save', 'crash':\n"
            "    with open('/tmp/tally', 'a') as file: file.write(step)\n"
            "    print(step, flush=True)\n"
            "    while not os.path.exists(step): time.sleep(0.01)\n"
            "mpi.MPI_Finalize()"
        )
        self.launch("-H", "n1", sys.executable, "-ISc", script, BUILD / "lib/libmpi_abi.so.1")
        self.await_line("save")
        self.ductile("checkpoint")
        (self.folder / "save").touch()
        self.await_line("crash")
        self.rig.crash("n1")
        self.job.send_signal(signal.SIGKILL)
        self.job.wait()
        refusal = self.command("ductile", "restart", DIRECTORY, "-H", "n2")
        self.assert_fails(refusal, 1, "'/tmp/tally' on n1")
        self.restart("-H", "n2", "--accept-file-changes")
        (self.folder / "crash").touch()
        self.assertEqual(self.finish(), ["crash"])

    def test_a_directory_that_the_hosts_do_not_share_is_named_and_the_job_goes_on(self):
        self.launch("--checkpoint-dir", "/tmp/local", "-H", "n1,n2", HOSTS, "plain")
        self.await_line("half-way")
        self.assert_fails(self.command("ductile", "checkpoint", JOB, "--stop"), 1, "/tmp/local")
        self.finish_plain(2)


class EvacuationTest(MovingTest):
    def evacuate(self, host):
        self.ductile("evacuate", host)
        self.eventually(lambda: host in self.hosts_in("host_released"), f"the release of {host}")
        self.await_quiet(host)
        self.rig.crash(host)

    def test_only_the_hosts_ranks_move(self):
        self.launch_traffic("-H", "n1:2,n2:1,n3:2", "-n", 3)
        before = self.ranks()
        self.evacuate("n1")
        self.assertEqual((self.places()[:2], self.ranks()[2]), (["n3", "n3"], before[2]))
        self.await_steps()
        self.evacuate("n2")
        self.assertEqual(self.places(), ["n3"] * 3)
        self.finish_traffic(3)
        self.assertEqual((self.hosts_in("evacuated"), self.events("host_lost")), (["n1", "n2"], []))

    def test_most_memory_is_copied_before_the_job_is_held(self):
        self.launch("-H", "n1,n2,n3", "-n", 2, HOSTS, "large")
        self.await_line("filled")
        self.evacuate("n2")
        first, *_, last = self.events("checkpoint")
        self.assertGreater(first["written_bytes"], 256 << 20)
        self.assertLess(last["written_bytes"], last["bytes"] / 10)
        self.assertEqual((self.places(), self.finish()), (["n1", "n3"], ["filled"]))

    def test_the_store_and_its_copies_move_too(self):
        self.launch("-H", "n1,n2,n3,n4", "-n", 2, HOSTS, "keep")
        self.await_line("the store has 2 parts")
        self.evacuate("n1")
        self.rig.crash("n2")
        self.await_line("the store has 2 parts", 2)
        self.finish()

    def test_ranks_that_share_a_window_move_together(self):
        self.launch("-H", "n1:2,n2:2,n3:1,n4:1", "-n", 4, HOSTS, "windows")
        self.await_line("started")
        self.evacuate("n2")
        self.assertEqual(sorted(self.finish()[1:]), ["0 sees 3", "1 sees 3", "2 sees 7", "3 sees 7"])

    def test_a_job_of_one_host_moves_to_one_that_is_named_then(self):
        self.launch_traffic("-n", 2)
        self.ductile("evacuate", "head", "--add-host", "n1:2")
        self.assertEqual(self.places(), ["n1", "n1"])
        self.finish_traffic(2)

    def test_what_a_rank_writes_on_a_host_that_was_named_then_is_taken_back(self):
        self.launch_traffic("-H", "n1")
        self.ductile("evacuate", "n1", "--add-host", "n2")
        self.await_steps()
        self.job.send_signal(signal.SIGTERM)
        self.job.wait()
        self.restart("-H", "n3")
        self.finish_traffic(1)
        self.assertIn("taking back 'log'", self.job.stderr)

    def test_bad_requests_harm_nothing(self):
        self.launch("-H", "n1:2", HOSTS, "plain")
        self.await_line("half-way")
        for host in ("n1", "n4"):
            self.assert_fails(self.command("ductile", "evacuate", JOB, host), 1, host)
        self.finish_plain(2)

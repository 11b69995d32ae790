"""Everything at once: a job with threads, endpoints, a window and files meets every fault and request.

Each job is saved in the background all the while. The tests differ in the ABI, the network, the launcher, and in
how the job recovers."""

import collections
import os
import random
import shutil
import time

from tests.cluster import test_direct_launch
from tests.cluster.medley import Medley
from tests.cluster.support import BUILD, JOB, STOPPED
from tests.cluster.test_fabric import CONNECTIONLESS

SEED = int(os.environ.get("DUCTILE_CHAOS_SEED", 1))
SECONDS = int(os.environ.get("DUCTILE_CHAOS_SECONDS", 0))
LEAST_STEPS = 10
STEPS_BETWEEN_RESTARTS = 5
INTERVAL = "1.5s"


class Chaos(Medley):
    has_region = True
    abi = "standard"
    flags = ()

    @property
    def program(self):
        return BUILD / f"tests/cluster/chaos_{self.abi}"

    def blows_to_hosts(self):
        return [self.kill_agent, self.crash_host]

    def crash_host(self, host, _):
        self.rig.crash(host)
        self.rig.boot(host)

    def some_hosts(self):
        """The first has two ranks."""
        return ",".join(self.random.sample(self.rig.node_names, self.random.randint(3, self.nodes))).replace(
            ",", ":2,", 1
        )

    def words(self):
        return [self.program, "region"]

    def begin(self):
        flags = ["--max-recoveries", 1_000_000, "--checkpoint-every", INTERVAL, *self.flags]
        self.launch(*flags, "-H", self.some_hosts(), "-n", 3, *self.words())

    def stop_job(self):
        self.ductile("checkpoint", "--stop")
        self.assertEqual(self.job.wait().returncode, STOPPED)

    def kill_launcher(self):
        self.home.kill(
            min(pid for pid, line in self.visitors("head").items() if line[0] in ("mpiexec", "ductile"))
        )
        self.job.wait()

    def resume(self):
        hosts = self.some_hosts()
        self.steps[-1] += f" on {hosts}"
        self.job = self.home.start("ductile", "restart", f"{JOB}.checkpoint", "-H", hosts)

    def restart(self):
        end = self.random.choice((self.stop_job, self.kill_launcher))
        self.steps.append(f"{end.__name__} restart")
        end()
        self.await_quiet()
        shutil.rmtree(self.folder / "saved", ignore_errors=True)
        self.resume()
        self.await_progress()

    def check(self):
        """Returns the number of rounds."""
        self.random = random.Random(SEED)
        self.steps.append(f"seed {SEED}")
        self.begin()
        self.await_progress()
        end = time.monotonic() + SECONDS
        while len(self.steps) <= LEAST_STEPS or time.monotonic() < end:
            self.restart() if len(self.steps) % STEPS_BETWEEN_RESTARTS == 0 else self.step()
        (answer,) = self.finish()
        rounds = int(answer.split()[0])
        self.home = self.rig.head
        self.assertEqual(answer, self.undisturbed("-n", 1, self.program, "serial", rounds))
        if SECONDS:
            counts = collections.Counter(event["event"] for event in self.events())
            print(
                f"{type(self).__name__}, seed {SEED}: the right answer after {rounds} rounds and {dict(counts)}"
            )
        return rounds


class RegionTest(Chaos):
    def test_the_answer_is_that_of_a_serial_run(self):
        self.check()


class ConnectionlessTest(RegionTest):
    abi = "openmpi"
    variables = CONNECTIONLESS


class ScriptTest(Chaos):
    """The program knows nothing of failures, and runs in a pipeline."""

    abi = "mpich"
    has_region = False
    flags = ("--on-failure", "restart")

    def words(self):
        script = 'set -o pipefail; "$0" plain | tee "output-$PMI_RANK" && echo "$PMI_RANK" >>ended'
        return ["bash", "-c", script, self.program]

    def requests(self):
        return [self.evacuate, self.checkpoint]

    def await_progress(self):
        self.eventually(lambda: self.command("ductile", "checkpoint", JOB).returncode == 0, "a checkpoint")

    def test_the_answer_and_the_files_are_those_of_a_serial_run(self):
        rounds = self.check()
        read = lambda name: (self.folder / name).read_text().split()
        self.assertEqual(read("journal"), [str(number + 1) for number in range(rounds)])
        self.assertEqual((read("count"), sorted(read("ended"))), ([str(rounds)], ["0", "1", "2"]))
        self.assertEqual(read("output-0")[0], str(rounds))


class SrunTest(RegionTest):
    """A job under another launcher has only the hosts of its tasks."""

    nodes = 2
    with_slurm = True
    launcher = test_direct_launch.PMI2

    def begin(self):
        settings = {"resume": 1, "max_recoveries": 1_000_000, "checkpoint_every": INTERVAL}
        test_direct_launch.DirectTest.start_tasks(self, *self.words(), **settings)

    resume = begin

    def requests(self):
        return [self.checkpoint]

    def blows_to_hosts(self):
        return []

    def kill_launcher(self):
        self.rig.head.run("scancel", "--signal=KILL", "--user=root")
        self.job.wait()

"""What the tests across hosts share."""

import json
import os
import re
import shutil
from pathlib import Path

from tests.cluster.rig.cluster import Rig
from tests.cluster.rig.host import eventually
from tests.launcher.support import BUILD, CommandTest
from tools.outside.commands import Failure

HOSTS = BUILD / "tests/cluster/hosts"
SCENARIOS = BUILD / "tests/cluster/scenarios"
SYSTEM = BUILD / "tests/system"
SOLVER = SYSTEM / "solver"
LIBFABRIC = os.environ.get("DUCTILE_LIBFABRIC")
# For every command, as "FI_PROVIDER=net", so that any test can run over another network.
VARIABLES = dict(word.split("=") for word in os.environ.get("DUCTILE_RIG_VARIABLES", "").split())

JOB = "job"
KILLED = 137
STOPPED = 75
# Longer than a host may be silent in a job that can recover.
LONG_SILENCE = 4.5
RIGS_OWN = re.compile(r"(/usr/sbin/)?sshd|munged|slurmctld|slurmd|.*slurmscriptd")


class ClusterTest(CommandTest):
    """A test has one job at a time. When it ends, no host may run anything but the rig's own servers."""

    nodes = 4
    with_slurm = False
    variables = {}
    rig_class = Rig

    def setUp(self):
        self.rig = self.enterContext(
            self.rig_class(BUILD, self.nodes, self.with_slurm, [Path(LIBFABRIC or BUILD)])
        )
        library = {"LD_LIBRARY_PATH": LIBFABRIC} if LIBFABRIC else {}
        for host in self.rig.hosts.values():
            host.variables = {**host.variables, **library, **VARIABLES, **self.variables}
        self.folder = self.rig.shared
        self.hosts = self.rig.hosts
        self.network = self.rig.network
        # Where mpiexec and ductile run.
        self.home = self.rig.head
        self.job = None

    def _callTestMethod(self, method):
        try:
            method()
            self.await_quiet()
        except Exception as error:
            error.add_note(self.story())
            raise

    def story(self):
        running = {name: self.visitors(name) for name in self.hosts}
        lines = [f"Running: {str(running)[:3000]}", *map(json.dumps, self.events()[-30:])]
        if self.job:
            lines += [
                f"The job's status: {self.job.returncode}",
                self.job.stdout[-2000:],
                self.job.stderr[-4000:],
            ]
        return "\n".join(lines)

    # Commands

    def command(self, *words, **options):
        return self.home.start(*words, **options).wait()

    def mpiexec(self, *arguments, **options):
        return self.command("mpiexec", *arguments, **options)

    def ductile(self, verb, *arguments):
        """Runs a ductile command on the job, and requires it to succeed."""
        return self.home.run("ductile", verb, JOB, *arguments)

    def launch(self, *arguments, **options):
        self.job = self.home.start("mpiexec", "--job", JOB, "--events", "events", *arguments, **options)

    def install(self, name):
        """Copies Ductile and a program to where every user can reach them."""
        prefix = self.folder / name
        for part in ("bin", "lib"):
            shutil.copytree(BUILD / part, prefix / part, symlinks=True)
        shutil.copy(HOSTS, prefix / "bin")
        return prefix / "bin"

    # Watching

    def eventually(self, probe, what="a condition", pause=0.02):
        """Polls until the probe finds something, and fails as soon as the job has ended."""

        def probe_while_running():
            has_ended = self.job.returncode is not None
            if not (found := probe()) and has_ended:
                raise Failure(f"the job has ended before {what}")
            return found

        return eventually(probe_while_running, what, pause)

    def await_line(self, line, count=1):
        self.eventually(lambda: self.job.stdout.splitlines().count(line) >= count, f"the line '{line}'")

    def events(self, kind=None):
        file = self.folder / "events"
        lines = file.read_text().split("\n")[:-1] if file.exists() else []
        return [event for event in map(json.loads, lines) if kind in (None, event["event"])]

    def await_event(self, kind, count=1):
        self.eventually(lambda: len(self.events(kind)) >= count, f"'{kind}' number {count}")

    def hosts_in(self, kind):
        return [event["host"] for event in self.events(kind)]

    def ranks(self):
        """The host and the pid of each rank."""
        return [(rank["host"], rank["pid"]) for rank in json.loads(self.ductile("status", "--json"))["ranks"]]

    def places(self):
        return [host for host, _ in self.ranks()]

    def visitors(self, name):
        """The processes of a host that are not the rig's own."""
        processes = self.hosts[name].processes() if self.hosts[name].is_up else {}
        return {pid: line for pid, line in processes.items() if pid != 1 and not RIGS_OWN.match(line[0])}

    def agent_on(self, name):
        """The agent's pid. The agent's keeper process has the same command line, but a higher pid."""
        return min(pid for pid, line in self.visitors(name).items() if line[1:2] == ["agent"])

    def await_quiet(self, *names):
        for name in names or self.hosts:
            eventually(lambda: not self.visitors(name), f"the end of all on {name}")

    # Ending

    def finish(self):
        """Returns what the job has printed, as lines."""
        (self.folder / "stop").touch()
        return self.job.succeed().splitlines()

    def undisturbed(self, *arguments):
        """The last line of a job on one host that is told to stop from the start."""
        calm = self.folder / "calm"
        calm.mkdir(exist_ok=True)
        (calm / "stop").touch()
        return self.home.start("mpiexec", *arguments, directory=calm).succeed().splitlines()[-1]

    def finish_plain(self, size):
        self.assertEqual(self.finish()[-1], self.undisturbed("-n", size, HOSTS, "plain"))


class SolverTest(ClusterTest):
    """For the soak test's solver, in which one wrong message or stored byte spoils the answer."""

    def launch_solver(self, *flags, mode="sync"):
        self.launch(*flags, SOLVER, mode)
        self.await_mark("started" if mode == "elastic" else "saved")

    def await_mark(self, name):
        self.eventually((self.folder / name).exists, f"the solver has {name}")

    def await_progress(self):
        """Waits until the solver has committed once more."""
        self.await_mark("saved")
        os.rmdir(self.folder / "saved")
        self.await_mark("saved")

    def await_recovery(self, count=1):
        self.await_event("recovered", count)
        self.await_progress()

    def finish_solver(self):
        (answer,) = self.finish()
        self.assertEqual(answer, self.undisturbed("-n", 1, SOLVER, "serial", answer.split()[0]))

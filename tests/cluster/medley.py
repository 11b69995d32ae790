"""Faults and requests of all kinds in a seeded order, some of them at the same time."""

import contextlib
import time

from tests.cluster.support import JOB, SolverTest


class Medley(SolverTest):
    """A test sets `random` and `has_region`, launches a solver, and takes steps."""

    nodes = 5

    def setUp(self):
        super().setUp()
        self.steps = []

    def requests(self):
        return [self.resize, self.evacuate, self.checkpoint]

    def blows_to_hosts(self):
        return [self.kill_agent]

    def request(self, verb, *arguments):
        """Starts a ductile command. A fault may make it fail, but it must end."""
        return self.home.start("ductile", verb, JOB, *arguments)

    def idle_node(self):
        return self.random.choice([name for name in self.rig.node_names if name not in self.places()])

    def resize(self):
        flags = ["--force"] if self.has_region else []
        return self.request("resize", self.random.randint(2, 4), *flags, "--add-host", self.idle_node())

    def evacuate(self):
        return self.request("evacuate", self.random.choice(self.places()), "--add-host", self.idle_node())

    def checkpoint(self):
        return self.request("checkpoint")

    def kill_rank(self, host, pid):
        # A request may have ended it.
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            self.hosts[host].kill(pid)

    def kill_agent(self, host, _):
        with contextlib.suppress(ValueError):
            self.kill_rank(host, self.agent_on(host))

    def inject_nothing(self, *_):
        pass

    def count_hosts(self):
        """Counts the hosts that run an agent."""
        return sum(
            any(line[1:2] == ["agent"] for line in self.visitors(name).values()) for name in self.hosts
        )

    def step(self):
        victim = self.random.choice(self.ranks())
        start_request = self.random.choice(self.requests())
        inject_fault = self.random.choice((self.kill_rank, *self.blows_to_hosts(), self.inject_nothing))
        # With fewer hosts, the store would have nowhere to keep its copy.
        if inject_fault in self.blows_to_hosts() and self.count_hosts() < 3:
            inject_fault = self.kill_rank
        self.steps.append(f"{start_request.__name__} {inject_fault.__name__} {victim}")
        request = start_request()
        time.sleep(self.random.expovariate(5))
        inject_fault(*victim)
        self.steps[-1] += f": {request.wait().stderr}"
        if inject_fault == self.inject_nothing:
            request.succeed()
        # A checkpoint that succeeds shows that the job has recovered from the fault.
        self.ductile("checkpoint")
        if self.has_region:
            self.await_progress()

    def story(self):
        return "\n".join([*self.steps[-30:], super().story()])

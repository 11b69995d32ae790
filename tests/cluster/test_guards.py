"""A job heeds only those who know its secret, and only its own user."""

import re
from pathlib import Path

from tests.cluster.rig.cluster import NOBODY, USERS
from tests.cluster.rig.host import eventually
from tests.cluster.support import HOSTS, JOB, ClusterTest

STRANGER = Path(__file__).with_name("programs") / "stranger.py"
JOBS_HOSTS = ("head", "n1", "n2")


class GuardTest(ClusterTest):
    nodes = 3

    def ports_on(self, name):
        """Where the job listens, with the name of the program that does."""
        found = {}
        for line in self.hosts[name].run("ss", "-Hltnp").splitlines():
            address, _, port = line.split()[3].rpartition(":")
            if (program := re.search(r'"(.*?)"', line)[1]) != "sshd":
                found[
                    f"{self.network.address(name) if address in ('*', '0.0.0.0', '[::]') else address}:{port}"
                ] = program
        return found

    def meet_strangers(self, at_ranks):
        self.launch("-H", "n1:2,n2:1", HOSTS, "keep")
        self.await_line("the store has 3 parts")
        ports = {place: program for name in JOBS_HOSTS for place, program in self.ports_on(name).items()}
        places = [place for place, program in ports.items() if (program == HOSTS.name) == at_ranks]
        # A rank listens only once it has invited another.
        self.assertGreaterEqual(len(places), 1 if at_ranks else 3)
        stranger = self.hosts["n3"].start("/usr/bin/python3", STRANGER, *places)
        eventually(lambda: stranger.stdout or stranger.returncode is not None, "the stranger's connections")
        return stranger

    def recover_and_finish(self):
        host, pid = self.ranks()[2]
        self.hosts[host].kill(pid)
        self.await_line("the store has 3 parts", 2)
        self.assertEqual((self.finish(), self.events("host_lost")), (["the store has 3 parts"] * 2, []))

    def test_strangers_at_the_ports_of_mpiexec_and_agents_are_dropped(self):
        self.meet_strangers(at_ranks=False).succeed()
        self.recover_and_finish()

    def test_strangers_at_the_ports_of_ranks_are_dropped(self):
        self.meet_strangers(at_ranks=True).succeed()
        self.recover_and_finish()

    def test_connections_that_stay_half_open_hold_up_nobody(self):
        self.launch("-H", "n1:2,n2:1", HOSTS, "plain")
        self.await_line("half-way")
        places = [place for name in JOBS_HOSTS for place in self.ports_on(name)]
        stranger = self.hosts["n3"].start("/usr/bin/python3", STRANGER, *places)
        eventually(lambda: stranger.stdout, "the stranger's connections")
        self.rig.crash("n3")
        self.ductile("checkpoint")
        self.finish_plain(3)

    def test_command_lines_hold_no_secret(self):
        """Two jobs have different secrets. Their command lines may differ only in the likes of a port's number."""
        seen = []
        for _ in range(2):
            self.launch("-H", "n1,n2", HOSTS, "plain")
            self.await_line("half-way")
            lines = [" ".join(line) for name in JOBS_HOSTS for line in self.visitors(name).values()]
            seen.append(sorted(re.sub(r"\b\d{1,5}\b", "N", line) for line in lines))
            self.finish()
            (self.folder / "stop").unlink()
            self.await_quiet()
        self.assertEqual(*seen)

    def test_another_user_can_neither_steer_the_job_nor_open_its_memory(self):
        programs = self.install("ductile")
        line = (programs / "mpiexec", "--job", JOB, "-H", "head,n1", programs / "hosts", "keep")
        self.job = self.home.start(*line, user=USERS["scientist"])
        self.await_line("the store has 2 parts")
        self.home.start(programs / "ductile", "status", JOB, user=USERS["scientist"]).succeed()
        listing = self.command(programs / "ductile", "jobs", "--json", user=NOBODY)
        self.assert_lines(listing, ["[]"])
        self.assertIn("squeue has failed", listing.stderr)
        for verb, *rest in (
            ["status"],
            ["checkpoint", "--stop"],
            ["resize", 1, "--force"],
            ["evacuate", "n1"],
        ):
            self.assert_fails(self.command(programs / "ductile", verb, JOB, *rest, user=NOBODY), 1, JOB)
        for name in ("head", "n1"):
            host = self.hosts[name]
            files = [
                f"/proc/{pid}/{part}" for pid in self.visitors(name) for part in ("mem", "environ", "fd")
            ]
            script = 'for file; do if (: <"$file") 2>&-; then echo "$file"; fi; done; find /dev/shm /tmp -maxdepth 1 -type f'
            self.assert_lines(host.start("sh", "-c", script, "try", *files, user=NOBODY).wait(), [])
        self.assertEqual(self.finish(), ["the store has 2 parts"])

"""Jobs on several hosts, all of which are this machine. They need no privilege, and run under sanitizers too."""

import json
import os
import pathlib
import signal
import time

from support import DUCTILE, TIME_LIMIT, CommandTest, build_scenarios, mpiexec, run, state_of

ON_LOOPBACK = [
    "--launcher-exec",
    pathlib.Path(__file__).resolve().with_name("local_shell.sh"),
    "--iface",
    "lo",
]


def spread(hosts, *arguments, **options):
    return mpiexec(*ON_LOOPBACK, "-H", hosts, *arguments, **options)


class Hosts(CommandTest):
    @classmethod
    def setUpClass(cls):
        cls.program = build_scenarios(cls)

    def test_ranks_know_their_places(self):
        show = ["sh", "-c", "echo $MPI_LOCALRANKID/$MPI_LOCALNRANKS"]
        result = spread("far-a:2,far-b", "-prepend-pattern", "%r %h ", *show)
        self.assert_lines(result, ["0 far-a 0/2", "1 far-a 1/2", "2 far-b 0/1"])

    def test_arguments_directory_and_variables_arrive_exactly(self):
        odd = "a 'b' \"c\" $HOME `id` \\ é*;"
        (self.folder / odd).mkdir()
        show = ["sh", "-c", 'printf "<%s>\\n" "$(pwd -P)" "$ODD" "$@"', "sh", odd, ""]
        result = spread("far-a", *show, variables={"ODD": odd}, cwd=self.folder / odd)
        self.assert_lines(result, [f"<{self.folder / odd}>", f"<{odd}>", f"<{odd}>", "<>"])

    def test_input_and_output_come_whole(self):
        text = "".join(f"line {number}\n" for number in range(200_000))
        result = spread("far-a,far-b", "cat", input=text)
        self.assertEqual(result.returncode, 0, result.stderr)
        self.assertTrue(result.stdout == text)

    def test_messages_cross_hosts(self):
        result = spread("localhost,far-a,far-b:2", self.program)
        self.assert_lines(result, [f"{rank} of 4" for rank in range(4)])

    def test_a_failure_on_one_host_ends_the_job_on_all(self):
        self.assert_fails(spread("far-a,far-b", self.program, "abort"), 42, "last words", "rank 1")
        self.assert_fails(spread("far-a,far-b", self.program, "kill"), 137, "rank 1 on far-b", "SIGKILL")

    def test_bad_input_is_named(self):
        self.assert_fails(
            spread("far-a,unreachable", "sleep", 1000), 1, "host unreachable", "No route to host"
        )
        self.assert_fails(spread("far-a", "no-such-program"), 127, "far-a", "no-such-program")
        self.assert_fails(spread("far-a", "-wdir", "/no/such/place", "true"), 1, "far-a", "/no/such/place")
        self.assert_fails(spread("far-a", "--iface", "no-such", "true"), 1, "no interface 'no-such'")

    def start_waiting(self, *flags):
        """Returns a job that runs until the file `go` exists, and the pid of its agent."""
        script = "echo $PPID; until [ -e go ]; do sleep 0.05; done"
        job = self.start(*ON_LOOPBACK, *flags, "-H", "far-a", "sh", "-c", script, cwd=self.folder)
        return job, int(job.stdout.readline())

    def stop(self, pid):
        os.kill(pid, signal.SIGSTOP)
        self.addCleanup(lambda: state_of(pid) == "T" and os.kill(pid, signal.SIGCONT))

    def test_a_plain_job_rides_out_a_stall_of_a_host_and_of_mpiexec(self):
        job, agent = self.start_waiting()
        self.stop(agent)
        self.assertIn("the host far-a is silent; waiting up to 10 min", job.stderr.readline())
        os.kill(agent, signal.SIGCONT)
        self.assertIn("the host far-a is back", job.stderr.readline())
        self.stop(job.pid)
        time.sleep(4)
        job.send_signal(signal.SIGCONT)
        (self.folder / "go").touch()
        self.assertEqual((job.wait(TIME_LIMIT), job.stderr.read()), (0, ""))

    def test_a_stalled_host_is_given_up_soon_if_the_job_can_recover_or_the_user_says_so(self):
        for flags, seconds in ((("--on-failure", "continue"), 3), (("--host-timeout", "2"), 2)):
            job, agent = self.start_waiting(*flags)
            self.stop(agent)
            self.assertIn(f"far-a is lost: it has been silent for {seconds} s", job.stderr.readline())
            os.kill(agent, signal.SIGCONT)
            self.assertNotEqual(job.wait(TIME_LIMIT), 0)

    def start_stalled(self):
        """Returns the job and its ranks' pids, once rank 0 waits for rank 1."""
        self.name = f"hosts-{os.getpid()}"
        job = self.start(*ON_LOOPBACK, "-H", "far-a,far-b", "--job", self.name, self.program, "stall")

        def ranks():
            found = json.loads(run(DUCTILE, "status", self.name, "--json").stdout or "{}").get("ranks")
            return found and found[0]["waiting"] and found[1]["pid"] and found

        found = self.eventually(ranks)
        self.assertEqual([rank["host"] for rank in found], ["far-a", "far-b"])
        return job, [rank["pid"] for rank in found]

    def test_no_rank_outlives_mpiexec(self):
        job, pids = self.start_stalled()
        job.kill()
        self.eventually(lambda: not any(map(state_of, pids)))

    def test_a_lost_agent_takes_its_ranks_with_it(self):
        job, pids = self.start_stalled()
        self.assert_fails(run(DUCTILE, "evacuate", self.name, "far-c"), 1, "does not use that host")
        agent = int(pathlib.Path(f"/proc/{pids[1]}/stat").read_text().rpartition(")")[2].split()[1])
        os.kill(agent, signal.SIGKILL)
        self.assertEqual(job.wait(TIME_LIMIT), 137)
        self.assertIn("the host far-b is lost", job.stderr.read())
        self.eventually(lambda: not any(map(state_of, pids)))

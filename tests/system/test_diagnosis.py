"""Why a job is slow, stuck or dead: the status, backtraces, the time limit and the profile."""

import json
import os
import pathlib
import re
import resource
import signal
import xml.etree.ElementTree

from support import BUILD, DUCTILE, CommandTest, mpiexec, run

PROGRAM = BUILD / "tests/system/diagnosed"


class Status(CommandTest):
    def launch(self, scenario, ranks):
        self.name = f"diagnosed-{os.getpid()}-{scenario}"
        self.job = self.start("-n", ranks, "--job", self.name, PROGRAM, scenario)

    def await_status(self, condition):
        def probe():
            result = run(DUCTILE, "status", self.name, "--json")
            return result.returncode == 0 and condition(status := json.loads(result.stdout)) and status

        return self.eventually(probe)

    def test_ranks_that_poll_for_each_other_are_a_cycle(self):
        for scenario, call, tag in (("poll_request", "MPI_Test", 7), ("poll_probe", "MPI_Iprobe", 8)):
            with self.subTest(scenario):
                self.launch(scenario, 3)
                status = self.await_status(lambda status: status["cycles"])
                self.assertEqual(status["cycles"], [[0, 1, 2]])
                waits = [(rank["waiting"]["call"], rank["waiting"]["tag"]) for rank in status["ranks"]]
                self.assertEqual(waits, [(call, tag)] * 3)
                self.job.kill()

    def test_a_rank_that_has_stopped_polling_does_not_wait(self):
        self.launch("stop_polling", 1)
        self.assertEqual(self.job.stdout.readline(), "computing\n")
        self.assertIsNone(self.await_status(bool)["ranks"][0]["waiting"])

    def test_the_end_of_a_region_is_not_shown_as_the_last_call_in_it(self):
        self.launch("leave_region_early", 2)
        status = self.await_status(
            lambda status: (status["ranks"][1]["waiting"] or {}).get("seconds", 0) > 0.5
        )
        self.assertEqual(status["ranks"][1]["waiting"]["call"], "MPIX_Reinit")

    def test_the_rank_that_the_others_wait_for_is_named(self):
        self.launch("straggle", 4)
        status = self.await_status(lambda status: status["seconds"] > 1.5 and status["stragglers"] == [2])
        self.assertEqual([rank["percent_in_mpi"] > 50 for rank in status["ranks"]], [True, True, False, True])
        self.assertRegex(
            run(DUCTILE, "status", self.name).stdout, r"(?s)the others wait for rank 2: .* IN MPI "
        )

    def test_stacks_are_folded_and_disturb_no_sleep(self):
        self.launch("stuck", 4)
        self.await_status(lambda status: all(rank["waiting"] for rank in status["ranks"][1:]))
        for _ in range(3):
            self.assertRegex(
                run(DUCTILE, "status", self.name, "--stacks").stdout,
                r"^ranks 1-3;_start;.*;main;.*receive_in_vain;MPI_Recv 3\nrank 0;_start;.*;main;.*sleep_for_long;.* 1\n$",
            )
        self.assertIsNone(self.job.poll())

    def test_the_time_limit_says_who_waited_where(self):
        result = mpiexec("-n", 3, "--timeout", 3, PROGRAM, "stuck")
        self.assert_fails(
            result, 124, "ranks 1-2 are held up by rank 0", "MPI_Recv, peer 0, tag 7", "time limit"
        )


class Crashes(CommandTest):
    def crash(self, *words, ranks=1):
        return mpiexec("-n", ranks, "prlimit", "--core=0", PROGRAM, *words)

    def test_the_backtrace_is_printed_once_for_ranks_that_crash_alike(self):
        result = self.crash("crash", ranks=4)
        self.assert_fails(result, 128 + signal.SIGSEGV, "was killed by signal 11")
        frames = re.findall(
            r"got signal 11 \(SIGSEGV\) at address 0x10, in:\nmpiexec:   (\w+) \((.*)\+(\w+)\)", result.stderr
        )
        self.assertEqual([frame[:2] for frame in frames], [("store_to_nowhere", str(PROGRAM))])
        self.assertIn("store_to_nowhere", run("addr2line", "-fe", PROGRAM, frames[0][2]).stdout)

    def test_an_overflow_of_the_stack_and_an_abort_have_one_too(self):
        self.assertRegex(self.crash("overflow").stderr, r"recurse_for_ever .*, \d+ times")
        self.assert_fails(self.crash("abort"), 128 + signal.SIGABRT, "got signal 6 (SIGABRT), in:", "abort (")

    def test_a_call_to_nowhere_and_a_ruined_stack_have_what_is_left(self):
        self.assert_fails(
            self.crash("call_nowhere"), 128 + signal.SIGSEGV, "at address 0x0, in:", "call_nowhere ("
        )
        self.assert_fails(self.crash("ruin_stack"), 128 + signal.SIGSEGV, "ruin_stack (")

    def test_the_programs_own_handler_is_left_alone(self):
        for words, status in ((["own_handler"], 42), (["crash", "with a handler before MPI_Init"], 43)):
            result = self.crash(*words)
            self.assertEqual(result.returncode, status)
            self.assertNotIn("SIGSEGV", result.stderr)

    def test_the_core_file_shows_the_fault(self):
        pattern = pathlib.Path("/proc/sys/kernel/core_pattern").read_text()
        if not re.fullmatch(r"core[^/]*", pattern) or resource.getrlimit(resource.RLIMIT_CORE)[1] == 0:
            self.skipTest("this system puts no core file into the working directory")
        mpiexec("prlimit", "--core=1000000000:", PROGRAM, "crash", cwd=self.folder)
        (core,) = self.folder.glob("core*")
        said = run(
            "gdb", "-nx", "-batch", "-ex", "print $_siginfo._sifields._sigfault.si_addr", PROGRAM, core
        ).stdout
        self.assertRegex(said, r"(?s)#0 .* in store_to_nowhere .*= \(void \*\) 0x10\n")


class Profile(CommandTest):
    def profiles(self, name="profile.events"):
        events = map(json.loads, (self.folder / name).read_text().splitlines())
        return [event for event in events if event["event"] == "profile"]

    def test_it_counts_calls_sizes_and_receivers(self):
        result = mpiexec("-n", 3, "--profile", PROGRAM, "exchange", cwd=self.folder)
        self.assert_lines(result, [])
        self.assertRegex(result.stderr, r"profile: 3 ranks ran for ")
        self.assertRegex(result.stderr, r"MPI_Sendrecv_replace +[\d.]+% .* 30 +29.3 KiB\n")
        self.assertIn("imbalance: outside MPI, rank 1 took", result.stderr)
        self.assertIn("messages: 9 under 64 B, 30 under 1 KiB, 6 under 1 MiB\n", result.stderr)
        for rank, profile in enumerate(self.profiles()):
            sent = [[peer, 1, 8 + (10_000 + (2 << 16)) * (peer == (rank + 1) % 3)] for peer in range(3)]
            self.assertEqual((profile["rank"], profile["sent"]), (rank, sent))
            self.assertEqual(profile["calls"]["MPI_Barrier"][0], 10)
        page = run(DUCTILE, "report", self.folder / "profile.events").stdout
        self.assertIn("rank 2 to rank 0: 137.8 KiB", page)
        self.assertIn("rank 1, outside MPI: ", page)

    def test_it_is_off_unless_it_is_asked_for(self):
        result = mpiexec("-n", 2, PROGRAM, "exchange", cwd=self.folder)
        self.assertEqual((result.returncode, result.stderr, list(self.folder.iterdir())), (0, "", []))

    def test_a_job_that_reaches_its_time_limit_has_one(self):
        flags = ["--timeout", 2, "--events", "own"]
        result = mpiexec(
            "-n", 3, *flags, PROGRAM, "straggle", cwd=self.folder, variables={"DUCTILE_PROFILE": "1"}
        )
        self.assert_fails(result, 124, "imbalance: outside MPI, rank 2 took", "ductile report 'own'")
        self.assertEqual(len(self.profiles("own")), 3)

    def test_a_call_that_is_under_way_at_the_time_limit_counts(self):
        result = mpiexec("-n", 2, "--timeout", 2, "--profile", PROGRAM, "stuck", cwd=self.folder)
        self.assert_fails(result, 124, "imbalance: outside MPI, rank 0 took")
        self.assertGreater(self.profiles()[1]["calls"]["MPI_Recv"][1], 10**9)

    def test_the_page_of_many_ranks_stays_small_and_keeps_the_busiest_and_odd_names(self):
        def event(rank):
            calls = {"<b>&": [1, 10**9 * (1 if rank == 777 else 5), 0]}
            fields = {
                "rank": rank,
                "nanoseconds": 10**10,
                "nanoseconds_in_mpi": calls["<b>&"][1],
                "calls": calls,
                "sizes": [0, 5],
                "sent": [[0, 5000, 10**6]],
            }
            return json.dumps({"event": "profile", "time": 1, "seconds": 0, "job": "wide", **fields}) + "\n"

        (self.folder / "events").write_text("".join(map(event, range(5000))))
        page = run(DUCTILE, "report", self.folder / "events").stdout
        self.assertLess(len(page), 2_000_000)
        pictures = [xml.etree.ElementTree.fromstring(svg) for svg in re.findall(r"(?s)<svg.*?</svg>", page)]
        self.assertIn("rank 777, <b>&: 1.0 s", [title.text for title in pictures[0].iter("title")])
        (self.folder / "events").write_text(event(0).replace("5000", "-1"))
        self.assert_fails(run(DUCTILE, "report", self.folder / "events"), 1, "line 1", "-1")

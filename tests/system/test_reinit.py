"""Reinit recovery, with real processes and real kills."""

import json
import os
import resource
import signal

from support import BUILD, CommandTest, mpiexec, run

PROGRAM = BUILD / "tests/system/reinit"
ROLLBACK = BUILD / "tests/system/rollback"


class ReinitTest(CommandTest):
    def test_a_region_without_failures_runs_once(self):
        self.assert_lines(mpiexec("-n", 2, PROGRAM, "calm"), ["0 new 0", "1 new 0"])
        self.assert_lines(run(PROGRAM, "calm"), ["0 new 0"])

    def test_every_call_returns_the_failure(self):
        survivors = [f"{rank} survivor 1" for rank in range(1, 6)]
        self.assert_lines(mpiexec("-n", 6, PROGRAM, "blocked"), ["0 replacement 1", *survivors])

    def test_nothing_of_the_old_epoch_is_left(self):
        lines = ["0 survivor 1", "1 replacement 1", "2 survivor 1"]
        self.assert_lines(mpiexec("-n", 3, PROGRAM, "cleanup"), lines)

    def test_threads_callbacks_and_early_duplicates_do_not_spoil_a_recovery(self):
        for scenario in ("thread", "callback", "early"):
            self.assert_lines(mpiexec("-n", 2, PROGRAM, scenario), ["0 survivor 1", "1 replacement 1"])

    def test_all_ranks_may_die_at_once(self):
        result = mpiexec("-n", 4, PROGRAM, "all")
        self.assertEqual(result.returncode, 0, result.stderr)
        self.assertEqual(len({line.split()[2] for line in result.stdout.splitlines()}), 1)

    def test_many_recoveries_leak_no_descriptor(self):
        result = mpiexec("-n", 4, PROGRAM, "in-turn")
        self.assertEqual(result.returncode, 0, result.stderr)
        self.assertIn("0 survivor 60", result.stdout)

    def test_a_failure_after_the_region_ends_the_job(self):
        self.assert_fails(mpiexec("-n", 2, PROGRAM, "after"), 128 + signal.SIGKILL, "rank 1")

    def test_an_exit_is_no_failure(self):
        self.assert_fails(mpiexec("-n", 2, PROGRAM, "exit"), 5, "rank 1")

    def test_misuse_is_refused(self):
        self.assert_lines(mpiexec("-n", 2, PROGRAM, "misuse"), [])

    def test_a_declared_fault_rolls_everybody_back(self):
        self.assert_lines(mpiexec("-n", 2, PROGRAM, "fault"), ["0 survivor 1", "1 survivor 1"])
        self.assert_lines(run(PROGRAM, "fault"), ["0 survivor 1"])
        self.assert_fails(mpiexec("--max-recoveries", 0, "-n", 2, PROGRAM, "fault"), 1, "--max-recoveries")

    def test_a_rank_that_keeps_crashing_ends_the_job_unless_it_commits(self):
        options = {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_CORE, (0, 0))}
        self.assert_fails(mpiexec("-n", 2, PROGRAM, "crash", **options), 128 + signal.SIGILL, "3 times")
        result = mpiexec("-n", 2, PROGRAM, "crash-and-commit", **options)
        self.assert_lines(result, ["0 survivor 5", "1 replacement 5"])

    def test_a_region_can_shrink_and_the_events_tell_of_it(self):
        file = self.folder / "events"
        flags = ("--on-failure", "shrink", "--events", file, "--job", f'a "job" {os.getpid()}')
        self.assert_lines(mpiexec(*flags, "-n", 4, PROGRAM, "shrink"), ["0 survivor 2", "1 survivor 2"])
        events = [json.loads(line) for line in file.read_text().splitlines()]
        shrinking = ["failure", "resize", "recovery", "recovered"]
        self.assertEqual([event["event"] for event in events], ["start", *shrinking, *shrinking, "end"])
        self.assertEqual([event["rank"] for event in events if event["event"] == "failure"], [1, 0])
        self.assertEqual([event["failed"] for event in events if event["event"] == "recovery"], ["1", "0"])
        self.assertEqual([event["size"] for event in events if event["event"] == "recovered"], [3, 2])
        self.assertEqual({event["job"] for event in events}, {flags[-1]})
        self.assertEqual(events, sorted(events, key=lambda event: event["seconds"]))

    def test_an_events_file_that_cannot_be_written_is_reported(self):
        self.assert_fails(mpiexec("--events", self.folder / "no/file", "true"), 1, "no/file")
        self.assert_fails(mpiexec("--events", "/dev/full", "true"), 0, "later events are lost")

    def test_a_call_that_only_replacements_repeat_fails_and_names_the_cure(self):
        result = mpiexec("-n", 2, PROGRAM, "stall")
        self.assert_lines(result, ["0 survivor 1", "1 replacement 1"])
        self.assertIn("warning: an MPI call before MPIX_Reinit", result.stderr)
        for scenario in ("sync-stall", "async-stall"):
            result = mpiexec("-n", 2, PROGRAM, scenario)
            self.assert_fails(result, 1, "MPI_Bcast", "after_cleanup", "MPIX_ERR_REINIT")

    def test_replacements_that_die_early_are_started_afresh(self):
        result = mpiexec("-n", 2, PROGRAM, "replacements", cwd=self.folder)
        self.assert_lines(result, ["0 survivor 3", "1 replacement 3"])

    def test_a_program_with_reinit_cannot_meet_other_processes(self):
        self.assert_lines(mpiexec("-n", 2, PROGRAM, "ban"), [])


class RollbackTest(CommandTest):
    def check(self, scenario, size=3):
        lines = [f"{rank} {'replacement' if rank == 1 else 'survivor'} 1" for rank in range(size)]
        self.assert_lines(mpiexec("-n", size, ROLLBACK, scenario), lines)

    def test_the_asynchronous_jump_comes_from_mpi_and_from_computation(self):
        for scenario in ("wait", "compute", "library", "rounding", "reinit++"):
            with self.subTest(scenario):
                self.check(scenario)

    def test_it_waits_until_the_c_library_is_left(self):
        for scenario in ("sleep", "allocate", "sort"):
            with self.subTest(scenario):
                self.check(scenario)

    def test_beside_other_threads_it_waits_for_the_next_call(self):
        self.check("thread", 2)

    def test_other_errors_are_fatal_in_the_asynchronous_mode(self):
        self.assert_fails(mpiexec(ROLLBACK, "mistake"), 1, "MPI_ERR_RANK")

    def test_the_cxx_helper_runs_destructors(self):
        self.check("throw")

    def test_callbacks_run_in_order_and_start_again_after_another_failure(self):
        for scenario in ("sync-callbacks", "async-callbacks"):
            lines = ["0 survivor 2", "1 replacement 2", "2 replacement 2"]
            self.assert_lines(mpiexec("-n", 3, ROLLBACK, scenario), lines)

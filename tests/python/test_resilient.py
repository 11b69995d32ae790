"""ductile.resilient."""

import signal

from support import DUCTILE, TIME_LIMIT

from tests.python.jobs import PROGRAMS, PYTHON, PythonTest


class Rollbacks(PythonTest):
    def test_rollback_passes_handlers_of_errors_and_runs_finally_and_with(self):
        self.assert_passes("rollbacks.unwinds_past_handlers", 3)

    def test_calls_on_objects_work_after_replacements(self):
        self.assertIn("epoch 6", self.assert_passes("rollbacks.object_calls", 3).stderr)

    def test_calls_on_objects_work_in_a_smaller_world(self):
        self.assert_passes("rollbacks.object_calls", 4, "--on-failure", "shrink", finishers=2)

    def test_a_rank_that_has_returned_runs_again(self):
        self.assert_passes("rollbacks.returned_rank", 2)

    def test_freed_objects_give_errors_and_alias_nothing(self):
        self.assert_passes("rollbacks.stale_objects", 2)

    def test_a_computation_asks_for_failures(self):
        self.assert_passes("rollbacks.long_computation", 2)

    def test_a_disguised_or_swallowed_failure_still_rolls_back(self):
        self.assert_passes("rollbacks.disguised_failure", 2)

    def test_threads_get_rollback_too(self):
        self.assert_passes("rollbacks.threads", 2)

    def test_other_errors_stay_mpi_exceptions(self):
        self.assert_passes("rollbacks.ordinary_errors", 2)

    def test_a_restarted_job_recovers(self):
        result = self.run_scenario("rollbacks.checkpoint_in_region", 2, "--checkpoint-dir", "saved")
        self.assert_lines(result, ["epochs 0", "passed"] * 2)
        self.assert_lines(self.run_in_environment(DUCTILE, "restart", "saved"), ["epochs 2", "passed"] * 2)


class OtherExceptions(PythonTest):
    def test_an_uncaught_one_ends_all_ranks_with_its_traceback(self):
        result = self.run_scenario("exceptions.uncaught", 3)
        self.assert_fails(
            result, 1, "in solve\n    raise error", "rank 1 has raised ValueError: the mesh is torn"
        )
        self.assertEqual(result.stdout, "finally\n" * 3)

    def test_the_traceback_shows_in_a_job_that_may_not_roll_back(self):
        result = self.run_scenario("exceptions.uncaught", 3, "--max-recoveries", 0)
        self.assert_fails(result, 1, "in solve\n    raise error", "ValueError: the mesh is torn")

    def test_all_ranks_catch_it_and_go_on(self):
        self.assert_passes("exceptions.caught", 3)
        self.assert_passes("exceptions.caught_at_all_ranks", 3)

    def test_one_that_cannot_be_pickled_is_a_peer_error_elsewhere(self):
        self.assert_passes("exceptions.not_copyable", 3)

    def test_exit_gives_its_status(self):
        result = self.run_scenario("exceptions.exit_with_3", 3)
        self.assert_fails(result, 3)
        self.assertNotIn("Traceback", result.stderr)

    def test_exit_with_0_does_not_hide_that_ranks_were_cut_short(self):
        self.assert_fails(self.run_scenario("exceptions.exit_with_0", 3), 1, "rank 1 has called sys.exit")

    def start_waiting(self):
        self.start_job(3, PYTHON, PROGRAMS / "exceptions.py", "wait_for_interrupt")
        self.eventually(lambda: self.log.read_text().count("waiting") == 3)
        self.eventually(lambda: [bool(rank["waiting"]) for rank in self.ranks()] == [True, False, True])

    def assert_all_were_interrupted(self):
        output, _ = self.job.communicate(timeout=TIME_LIMIT)
        log = self.log.read_text()
        self.assertEqual(sorted(output.splitlines()), ["interrupted 3"] * 3 + ["passed"] * 3, log)
        self.assertIn("KeyboardInterrupt", log)
        self.assertNotIn("Exception ignored", log)

    def test_ctrl_c_reaches_ranks_wherever_they_wait(self):
        self.start_waiting()
        self.job.send_signal(signal.SIGINT)
        self.assert_all_were_interrupted()

    def test_an_interrupt_that_comes_in_the_library_is_not_lost_in_a_rollback(self):
        self.start_waiting()
        self.kill_rank(2, signal.SIGINT)
        self.kill_rank(1)
        self.assert_all_were_interrupted()

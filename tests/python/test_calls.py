"""The store, dictionaries, endpoints, ULFM and checkpoints, from Python."""

from support import DUCTILE

from tests.python.jobs import PythonTest

CONTINUE = ("--on-failure", "continue")


class Calls(PythonTest):
    def test_the_constants_are_those_of_the_header(self):
        self.assert_passes("calls.constants", 1)

    def test_the_store_takes_any_buffer_and_counts_its_elements(self):
        self.assert_passes("calls.store_buffers", 2)

    def test_the_store_refuses_what_it_would_get_wrong(self):
        self.assert_passes("calls.store_refusals", 1)

    def test_a_dictionary_is_a_mapping(self):
        self.assert_passes("calls.dictionary", 3)

    def test_a_wait_with_a_time_limit_is_no_stall_while_others_stand_at_the_region(self):
        self.assert_passes("calls.timed_wait_before_region", 2)

    def test_a_dictionary_lists_the_entries_of_all_processes(self):
        self.assert_passes("calls.dictionary_listing", 3)

    def test_endpoints_reduce_objects(self):
        self.assert_passes("calls.endpoints", 4)

    def test_endpoints_that_would_deadlock_are_refused_with_a_cure_that_works(self):
        self.assert_fails(self.run_scenario("calls.endpoints", 3, *CONTINUE), 1, "fast_reduce = False")
        self.assert_passes("calls.endpoints", 3, *CONTINUE, "-x", "NO_FAST_REDUCE=1")

    def test_survivors_repair_a_communicator(self):
        self.assert_passes("calls.ulfm_repair", 3, *CONTINUE, finishers=2)

    def test_a_revocation_ends_a_reduction_of_objects(self):
        self.assert_passes("calls.ulfm_revoke_reduction", 4, *CONTINUE, finishers=3)

    def test_checkpoint_returns_again_after_a_restart(self):
        result = self.run_scenario("calls.checkpoint", 2, "--checkpoint-dir", "saved")
        self.assert_lines(result, ["saved", "passed"] * 2)
        self.assert_lines(self.run_in_environment(DUCTILE, "restart", "saved"), ["restarted", "passed"] * 2)

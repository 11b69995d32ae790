"""ULFM, with real processes and real kills."""

import signal

from support import BUILD, CommandTest, mpiexec

PROGRAM = BUILD / "tests/system/ulfm"


class UlfmTest(CommandTest):
    def check(self, scenario, size, survivors, flags=("--on-failure", "continue")):
        self.assert_lines(mpiexec(*flags, "-n", size, PROGRAM, scenario), map(str, survivors))

    def test_only_what_needs_a_dead_rank_fails(self):
        self.check("dead", 3, [1, 2])

    def test_wildcard_receives_wait_for_an_acknowledgement(self):
        self.check("wildcards", 3, [0, 1])

    def test_handlers_hear_the_cause_and_a_lone_duplicate_fails(self):
        self.check("handler", 3, [1, 2])

    def test_agreement_is_uniform(self):
        self.check("agree", 4, [0, 2, 3], ("--with-ft", "ulfm"))

    def test_revocation_ends_every_call(self):
        self.check("revoke", 6, range(6))

    def test_a_job_shrinks_again_and_again(self):
        self.check("shrink", 12, [11])

    def test_an_intercommunicator_shrinks(self):
        self.check("intercommunicator", 6, range(1, 6))

    def test_endpoints_fail_with_their_process(self):
        self.check("endpoints", 3, [0, 2])

    def test_a_commit_that_lacks_a_rank_changes_nothing(self):
        self.check("store", 3, [1, 2])

    def test_partitions_that_cannot_come_are_reported(self):
        self.check("partitions", 3, [1, 2])

    def test_a_collective_whose_messages_have_arrived_succeeds(self):
        self.check("late-after-death", 4, [0, 1, 3])
        self.check("late-after-revocation", 4, range(4))
        self.check("duplicate", 2, range(2))

    def test_a_spawn_that_fails_says_so_in_its_codes(self):
        self.check("spawn", 2, [0])

    def test_finalize_does_not_wait_for_the_dead(self):
        self.check("finalize", 3, [1, 2], ("--with-ft", "mpi"))

    def test_the_others_outlive_an_exit_and_the_status_tells_of_it(self):
        result = mpiexec("--on-failure", "continue", "-n", 2, PROGRAM, "exit")
        self.assertEqual((result.returncode, result.stdout), (5, "1\n"), result.stderr)

    def test_a_job_that_loses_every_rank_has_failed(self):
        result = mpiexec("--on-failure", "continue", "-n", 2, PROGRAM, "all")
        self.assert_fails(result, 128 + signal.SIGKILL, "no rank is left")

    def test_without_the_flag_a_death_ends_the_job(self):
        self.assert_fails(mpiexec("-n", 3, PROGRAM, "finalize"), 128 + signal.SIGKILL, "rank 0")

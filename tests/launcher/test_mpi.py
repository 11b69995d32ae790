"""How jobs of real MPI programs end."""

import re

from support import CommandTest, build_scenarios, mpiexec

PAIR = ["0 of 2", "1 of 2"]


class Endings(CommandTest):
    @classmethod
    def setUpClass(cls):
        cls.program = build_scenarios(cls)

    def wrapped(self, script):
        return mpiexec("-n", 2, "sh", "-c", script, self.program)

    def test_programs_on_one_command_line_are_one_world(self):
        self.assert_lines(mpiexec(self.program, ":", self.program), PAIR)

    def test_abort_is_reported_after_what_the_rank_printed(self):
        result = mpiexec("-n", 3, self.program, "abort")
        self.assertEqual(result.returncode, 42)
        self.assertRegex(result.stderr, "^last words\nmpiexec: rank 2 .*MPI_Abort")

    def test_leaving_without_finalizing(self):
        self.assert_fails(mpiexec("-n", 2, self.program, "exit", 0), 1, "rank 1", "without finalizing")
        self.assert_fails(mpiexec("-n", 2, self.program, "exit", 5), 5, "rank 1")

    def test_a_killed_rank(self):
        self.assert_fails(mpiexec("-n", 2, self.program, "kill"), 137, "rank 1", "SIGKILL")

    def test_an_error_after_finalizing_lets_the_others_finish(self):
        result = mpiexec("-n", 2, self.program, "fail-late")
        self.assertEqual((result.returncode, result.stdout), (3, "0 of 2\n"))

    def test_a_rank_that_never_uses_mpi_cannot_hang_the_others(self):
        self.assert_fails(mpiexec(self.program, ":", "false"), 1, "rank 1", "without initializing")
        self.assert_fails(mpiexec(self.program, ":", "true"), 1, "rank 1", "without initializing")

    def test_a_wrapper_runs_programs_in_turn(self):
        self.assert_lines(self.wrapped('"$0" && "$0" && "$0"'), PAIR * 3)

    def test_a_program_that_is_killed_under_a_wrapper(self):
        self.assert_fails(self.wrapped('"$0" kill; exit $?'), 137, "killed by signal 9")
        self.assert_fails(self.wrapped('"$0" kill; sleep 1000'), 137, "killed by signal 9")

    def test_a_program_that_a_rank_runs_is_a_job_of_its_own(self):
        self.assert_lines(mpiexec("-n", 2, self.program, "system", self.program), [*PAIR, "0 of 1"])

    def test_an_identity_that_the_job_did_not_give_is_refused(self):
        result = mpiexec("env", "DUCTILE_PROCESS=0.7", self.program)
        self.assertNotEqual(result.returncode, 0)
        self.assertIn("is not in the job", result.stderr)

    def test_rounds_of_reattachment_are_counted_on_request(self):
        result = mpiexec("-n", 2, self.program, variables={"DUCTILE_TEST_REATTACH": "1"})
        self.assert_lines(result, PAIR)
        self.assertTrue(re.search(r"completed \d+ rounds of reattachment", result.stderr), result.stderr)

"""Spawning and connecting, with real processes."""

import os
import socket

from support import BUILD, MPIEXEC, TIME_LIMIT, CommandTest, mpiexec, run

PROGRAM = BUILD / "tests/system/spawn"
SERVICE = f"of test {os.getpid()}"


class SpawnTest(CommandTest):
    def test_parents_and_children_talk(self):
        self.assert_lines(mpiexec("-n", 2, PROGRAM, "spawn"), [])
        self.assert_lines(mpiexec("-n", 2, PROGRAM, "spawn", variables={"DUCTILE_TEST_REATTACH": "3"}), [])

    def test_a_program_without_mpiexec_spawns(self):
        self.assert_lines(run(PROGRAM, "spawn"), [])
        self.assert_fails(run(PROGRAM, "abort"), 7, "MPI_Abort")

    def test_each_program_gets_its_own_arguments_directory_and_variables(self):
        (self.folder / "inner").mkdir()
        result = mpiexec("--max-procs", 9, "-n", 2, PROGRAM, "several", cwd=self.folder)
        plain = [f"{rank} of 3, program 1, [] in {self.folder.name}, plain, universe 9" for rank in (1, 2)]
        self.assert_lines(
            result, ["0 of 3, program 0, [two  words; $HOME] in inner, red, universe 9", *plain]
        )

    def test_a_failed_spawn_leaves_the_job_as_it_was(self):
        self.assert_lines(mpiexec("--max-procs", 4, "-n", 2, PROGRAM, "fail"), [])

    def test_ten_ranks_spawn_at_once(self):
        self.assert_lines(mpiexec("-n", 10, PROGRAM, "again", 4), [])

    def test_many_rounds_leak_nothing(self):
        self.assert_lines(mpiexec(PROGRAM, "again", os.environ.get("SPAWN_ROUNDS", 120)), [])

    def test_ulfm_repairs_in_the_dead_ranks_slots(self):
        result = mpiexec("--on-failure", "continue", "--max-procs", 3, "-n", 3, PROGRAM, "repair")
        self.assert_lines(result, ["0", "1", "2"])

    def test_children_that_have_disconnected_fail_by_themselves(self):
        for scenario, status in (("part-and-die", 137), ("part-and-abort", 7)):
            result = mpiexec(PROGRAM, "part", scenario)
            self.assert_fails(result, status, "they have disconnected")
            self.assertEqual(result.stdout, "the parent went on\n")

    def test_each_world_is_revoked_by_itself(self):
        self.assert_lines(mpiexec("-n", 2, PROGRAM, "revoke"), [])


class ConnectTest(CommandTest):
    def assert_succeeds(self, job):
        errors = job.communicate(timeout=TIME_LIMIT)[1]
        self.assertEqual(job.returncode, 0, errors)

    def test_two_halves_of_a_job_connect(self):
        self.assert_lines(mpiexec("-n", 5, PROGRAM, "halves", SERVICE), [])

    def test_two_jobs_connect(self):
        for client in ((MPIEXEC, "-n", 3, PROGRAM), (PROGRAM,)):
            server = self.start("-n", 2, PROGRAM, "serve", SERVICE)
            self.assert_lines(run(*client, "visit", SERVICE), [])
            self.assert_succeeds(server)

    def test_the_death_of_the_other_job_is_an_error_and_no_hang(self):
        server = self.start(PROGRAM, "outlive", SERVICE)
        self.assertEqual(mpiexec(PROGRAM, "die", SERVICE).returncode, 137)
        self.assert_succeeds(server)

    def test_two_programs_join_over_a_socket(self):
        jobs = []
        for end in socket.socketpair():
            with end:
                jobs.append(self.start("join", end.fileno(), command=PROGRAM, pass_fds=[end.fileno()]))
        for job in jobs:
            self.assert_succeeds(job)

    def test_bad_ports_and_names_are_refused(self):
        self.assert_lines(
            mpiexec(PROGRAM, "ports", SERVICE, variables={"DUCTILE_CONNECT_TIMEOUT": "0.01"}), []
        )

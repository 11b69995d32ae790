"""Process sets, dictionaries and `ductile resize`, with real processes."""

import json
import os

from support import BUILD, DUCTILE, TIME_LIMIT, CommandTest, mpiexec, run, state_of

SETS = BUILD / "tests/system/process_sets"
DICTIONARY = BUILD / "tests/system/dictionary"
SOLVER = BUILD / "tests/system/solver"
JOB = f"resized-{os.getpid()}"


class ProcessSetTest(CommandTest):
    def check(self, scenario, size, *lines):
        self.assert_lines(mpiexec("-n", size, SETS, scenario), lines)

    def test_sets_combine_in_order(self):
        self.check("combine", 4)

    def test_bad_and_declined_requests_change_nothing(self):
        self.assert_lines(mpiexec("--max-procs", 3, SETS, "bad"), [])

    def test_a_job_grows_and_shrinks(self):
        self.check("grow-and-shrink", 2, "stayed")

    def test_newcomers_see_the_last_commit_of_those_whom_they_replace(self):
        self.check("replace", 2, "generation 4")

    def test_a_shrink_overtakes_a_grow(self):
        self.check("overtake", 1)

    def test_a_job_ends_with_a_grow_outstanding(self):
        self.check("outstanding", 1)

    def test_the_old_set_outlives_its_newcomers(self):
        self.check("lose", 2)

    def test_one_process_wins_the_race_to_advance(self):
        self.check("advance", 3)

    def test_mismatched_versions_do_not_deadlock(self):
        self.check("mismatch", 2)

    def test_nobody_waits_for_a_group_that_will_not_come(self):
        self.check("meet", 1, "released")

    def test_the_prototypes_calls_grow_a_job(self):
        self.check("prototype", 2, *["joined"] * 4)

    def test_the_prototypes_leavers_need_not_read_the_data(self):
        self.check("prototype-leavers", 4, *["parted"] * 4)


class DictionaryTest(CommandTest):
    def test_an_operation_that_fails_changes_nothing(self):
        self.assert_lines(run(DICTIONARY, "whole"), [])

    def test_a_waiting_lookup_ends_in_four_ways(self):
        self.assert_lines(mpiexec(DICTIONARY, "waiting"), [])

    def test_one_operation_carries_many_keys(self):
        self.assert_lines(mpiexec(DICTIONARY, "much"), [])

    def test_keys_outlive_their_publishers_and_rollbacks(self):
        self.assert_lines(mpiexec(DICTIONARY, "outlive"), [])
        self.assert_lines(mpiexec("-n", 2, DICTIONARY, "rollback"), [])

    def test_nobody_waits_for_a_key_when_all_others_have_ended(self):
        self.assert_lines(mpiexec(DICTIONARY, "strand"), ["released"])


class CommandTests(CommandTest):
    def resize(self, *arguments):
        return run(DUCTILE, "resize", JOB, *arguments)

    def pids(self):
        result = run(DUCTILE, "status", JOB, "--json")
        return [rank["pid"] for rank in json.loads(result.stdout)["ranks"]] if result.returncode == 0 else []

    def stop(self, job):
        (self.folder / "stop").touch()
        errors = job.communicate(timeout=TIME_LIMIT)[1]
        self.assertEqual(job.returncode, 0, errors)

    def test_leavers_exit_and_a_late_request_is_withdrawn(self):
        (self.folder / "busy").touch()
        job = self.start("--job", JOB, "--max-procs", 5, "-n", 3, SETS, "follow", cwd=self.folder)
        self.eventually((self.folder / "is busy").exists)
        before = self.pids()
        for size in (5, 1):
            self.assert_fails(self.resize(size, "--timeout", "0.05"), 1, "withdrawn")
            self.assertEqual(self.pids(), before)
        self.assert_fails(self.resize(6), 1, "--max-procs")
        self.assert_fails(self.resize(2, "--force"), 1, "Reinit region", "--on-failure continue")
        (self.folder / "busy").unlink()
        self.assert_lines(self.resize(5), [])
        grown = self.pids()
        self.assertEqual((len(grown), grown[:3]), (5, before))
        self.assert_lines(self.resize(2), [])
        self.assertEqual(self.pids(), before[:2])
        self.eventually(lambda: not any(map(state_of, grown[2:])))
        self.stop(job)

    def test_a_job_that_would_not_notice_is_refused_at_once(self):
        self.start("--job", JOB, "-n", 2, "sleep", 1000)
        self.eventually(self.pids)
        self.assert_fails(self.resize(3), 1, "MPIX_Comm_create_from_pset")

    def test_force_removes_ranks_from_a_job_that_tolerates_failures(self):
        self.start("--job", JOB, "--on-failure", "continue", "-n", 3, "sleep", 1000)
        before = self.eventually(self.pids)
        self.assert_lines(self.resize(1, "--force"), [])
        self.assertEqual(self.pids(), before[:1])
        self.eventually(lambda: not any(map(state_of, before[1:])))

    def test_a_region_needs_force_and_outlives_ranks_that_cannot_be_added(self):
        program = self.folder / "solver"
        program.symlink_to(SOLVER)
        job = self.start("--job", JOB, "-n", 2, program, "sync", cwd=self.folder)
        self.eventually((self.folder / "started").exists)
        self.assert_fails(self.resize(3), 1, "--force")
        program.unlink()
        self.assert_fails(self.resize(4, "--force"), 1, "does not exist")
        self.assertEqual(len(self.pids()), 2)
        self.stop(job)

    def test_bad_requests_name_their_cause(self):
        self.assert_fails(self.resize(2), 1, f"no job named '{JOB}'")
        for size in ("0", "-1", "many"):
            self.assert_fails(self.resize(size), 2, size)

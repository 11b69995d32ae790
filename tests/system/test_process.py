"""How a process starts, ends and waits."""

import pathlib
import re
import subprocess
import time

from support import BUILD, TIME_LIMIT, CommandTest, mpiexec, run

PROGRAM = BUILD / "tests/system/process"


def times_scheduled(pid):
    tasks = pathlib.Path(f"/proc/{pid}/task").iterdir()
    return [re.findall(r"ctxt_switches:\s+(\d+)", (task / "status").read_text()) for task in tasks]


class ProcessTest(CommandTest):
    def test_without_mpiexec_a_program_is_a_job_of_one(self):
        self.assert_lines(run(PROGRAM, "size"), ["0 of 1"])
        self.assert_lines(run(PROGRAM, "token"), [])

    def test_another_launcher_is_refused(self):
        for name in ("PMI_SIZE", "OMPI_COMM_WORLD_SIZE", "SLURM_STEP_NUM_TASKS", "PMIX_RANK"):
            self.assert_fails(run(PROGRAM, "size", variables={name: "2"}), 1, "--mpi=pmi2", name)
        self.assert_lines(run(PROGRAM, "size", variables={"SLURM_STEP_NUM_TASKS": "1"}), ["0 of 1"])

    def test_each_thread_level_is_granted(self):
        for level in ("single", "funneled", "serialized", "multiple"):
            self.assert_lines(mpiexec("-n", 2, PROGRAM, level), [])

    def test_calls_out_of_turn_are_explained(self):
        self.assert_fails(mpiexec(PROGRAM, "init-twice"), 1, "MPI_Init can be called once")
        for scenario in ("too-early", "too-late"):
            self.assert_fails(
                mpiexec(PROGRAM, scenario), 1, "MPI_Comm_rank", "between MPI_Init and MPI_Finalize"
            )

    def test_an_exit_handler_may_call_mpi(self):
        self.assert_lines(mpiexec("-n", 2, PROGRAM, "at-exit"), [])

    def test_finalize_delivers_what_is_wanted_and_waits_for_nothing_else(self):
        self.assert_lines(mpiexec("-n", 2, PROGRAM, "pending"), [])

    def test_cancelling_a_send_needs_no_call_by_the_receiver(self):
        variables = {"SIGNAL_FILE": str(self.folder / "signal")}
        self.assert_lines(mpiexec("-n", 2, PROGRAM, "cancel", variables=variables), [])
        self.assert_lines(run(PROGRAM, "cancel-alone"), [])

    def test_an_abort_keeps_what_was_written_and_is_never_a_success(self):
        log = self.folder / "log"
        for launch in (run, mpiexec):
            self.assert_fails(launch(PROGRAM, "abort", variables={"LOG_FILE": str(log)}), 1, "code 256")
            self.assertEqual(log.read_text(), "last words")

    def test_a_reduction_that_throws_ends_the_job(self):
        self.assert_fails(mpiexec("-n", 2, PROGRAM, "throw"), 1, "MPI_Allreduce", "no sum")

    def test_a_process_cannot_start_both_abis(self):
        variables = {"SECOND_LIBRARY": str(BUILD / "lib/libmpi.so.12")}
        self.assert_fails(mpiexec("-n", 2, PROGRAM, "both-abis", variables=variables), 1, "mixes MPI's ABIs")

    def test_a_rank_that_waits_for_long_stops_running(self):
        job = self.start("-n", 3, PROGRAM, "wait", stdin=subprocess.PIPE)
        waiters = {int(job.stdout.readline()) for _ in range(3)} - {0}

        def all_sleep():
            before = [times_scheduled(pid) for pid in waiters]
            time.sleep(0.2)
            return before == [times_scheduled(pid) for pid in waiters]

        self.eventually(all_sleep)
        job.stdin.close()
        self.assertEqual(job.wait(TIME_LIMIT), 0)

    def test_the_reattach_mode_really_reattaches(self):
        result = mpiexec("-n", 4, PROGRAM, "token", variables={"DUCTILE_TEST_REATTACH": "10"})
        self.assertEqual(result.returncode, 0, result.stderr)
        self.assertGreater(int(re.search(r"(\d+) rounds", result.stderr)[1]), 4)

"""Job scripts and programs that were written for MPICH, Open MPI and Intel MPI."""

import os
import subprocess
import unittest

from support import BUILD, MPIEXEC, PROGRAMS, SANITIZE, TIME_LIMIT, CommandTest, mpiexec, run

PROCESSORS = ("sh", "-c", "echo $PMI_RANK $(sed -n 's/Cpus_allowed_list:.//p' /proc/self/status)")
ALLOWED = sorted(os.sched_getaffinity(0))


class Placement(CommandTest):
    def assert_bound(self, expected, *flags, **options):
        lines = [f"{rank} {processor}" for rank, processor in enumerate(expected)]
        self.assert_lines(mpiexec(*flags, *PROCESSORS, **options), lines)

    def test_lists_of_processors(self):
        first, last = ALLOWED[0], ALLOWED[-1]
        self.assert_bound([last, first, last], "-n", 3, "-bind-to", f"user:{last},{first}")
        self.assert_bound([last, first], "-n", 2, variables={"I_MPI_PIN_PROCESSOR_LIST": f"{last},{first}"})
        self.assert_bound([first] * 2, "-n", 2, "--use-hwthread-cpus", "--cpu-set", 0)
        self.assert_fails(mpiexec("-bind-to", "user:8000", "true"), 2, "processor 8000", "may use")

    @unittest.skipIf(
        len(ALLOWED) != os.cpu_count() or len(ALLOWED) != 2, "it needs a machine of two processors"
    )
    def test_a_rank_file_from_windows(self):
        (self.folder / "ranks").write_bytes(
            b"\xef\xbb\xbf# swapped\r\nrank 1 = localhost slot=0\r\nrank 0=+n0 slot=1\r\n"
        )
        self.assert_bound([1, 0], "--use-hwthread-cpus", "--rankfile", self.folder / "ranks")

    def test_a_refusal_says_what_to_use(self):
        self.assert_fails(mpiexec("-membind", "interleave", "true"), 2, "-membind", "numactl")
        self.assert_fails(
            mpiexec("true", variables={"I_MPI_PIN_DOMAIN": "4:scatter"}), 2, "I_MPI_PIN_DOMAIN", "--map-by"
        )


class Streams(CommandTest):
    def test_time_stamps(self):
        for flags in (["--timestamp-output", "-l"], ["--output", "timestamp,rank:raw"]):
            result = mpiexec(*flags, "printf", "a\\nb")
            self.assertRegex(result.stdout, r"^(\[\d{4}-\d\d-\d\d \d\d:\d\d:\d\d\] \[0\]\S* [ab]\n?){2}$")

    def test_every_rank_reads_an_input_file(self):
        (self.folder / "input").write_text("skipped\nread\n")
        with open(self.folder / "input", "rb", buffering=0) as file:
            file.seek(len("skipped\n"))
            command = [MPIEXEC, "-n", "3", "--stdin", "all", "cat"]
            result = subprocess.run(command, stdin=file, capture_output=True, text=True, timeout=TIME_LIMIT)
        self.assert_lines(result, ["read"] * 3)
        self.assert_fails(mpiexec("-s", "all", "cat", input="piped"), 2, "< FILE")


class Habits(CommandTest):
    def setUp(self):
        super().setUp()
        self.program = self.folder / "habits"
        self.assert_lines(run(BUILD / "bin/mpicc", PROGRAMS / "peer_habits.c", "-o", self.program), [])

    def test_the_initial_error_handler(self):
        self.assert_lines(
            mpiexec("--initial-errhandler", "mpi_errors_return", self.program, "return"), ["done"]
        )
        self.assert_lines(mpiexec(self.program, "spawn"), ["done"] * 2)
        self.assert_fails(mpiexec(self.program, "return"), 1, "MPI_Barrier")

    def test_a_disconnect_matches_no_other_collective(self):
        self.assert_lines(mpiexec("-n", 2, self.program, "stray"), ["done"] * 2)

    @unittest.skipIf(SANITIZE or run("unshare", "-Upfr", "true").returncode != 0, "it needs user namespaces")
    def test_ranks_in_containers_share_a_window(self):
        for namespaces in ("-Ur", "-Upfr"):
            self.assert_lines(mpiexec("-n", 3, "unshare", namespaces, self.program, "window"), ["done"] * 3)

"""Jobs whose tasks srun, MPICH's Hydra or Open MPI's mpirun has started."""

import json
import signal

from tests.cluster.exactness import DIRECTORY, TEXTS, VARIABLES
from tests.cluster.rig.cluster import CHECKOUT
from tests.cluster.support import HOSTS, JOB, KILLED, SCENARIOS, SOLVER, STOPPED, SolverTest
from tests.launcher.support import BUILD

PYTHON = (
    "/usr/bin/python3",
    "-IS",
    CHECKOUT / "tests/cluster/programs/task.py",
    BUILD / "lib/libmpi_abi.so.1",
)
SRUN = ("srun", "--nodes=2", "--ntasks=4")
PMI2 = (*SRUN, "--mpi=pmi2")
HYDRA = ("mpiexec.hydra", "-hosts", "n1:2,n2:2", "-n", 4)
OPEN_MPI = ("mpirun.openmpi", "--allow-run-as-root", "--oversubscribe", "-H", "n1:2,n2:2", "-n", 4)
FOUR_RANKS = [f"{rank} of 4" for rank in range(4)]


class DirectTest(SolverTest):
    nodes = 2
    with_slurm = True
    launcher = PMI2

    def start_tasks(self, *words, stdin="", **settings):
        """`settings` are as resume=1 for DUCTILE_RESUME."""
        settings = {"job": JOB, "events": "events", **settings}
        variables = {f"DUCTILE_{name.upper()}": str(value) for name, value in settings.items()}
        self.job = self.rig.head.start(*self.launcher, *words, variables=variables, stdin=stdin)
        self.home = self.hosts["n1"]
        return self.job

    def run_tasks(self, *words, **settings):
        return self.start_tasks(*words, **settings).wait()

    def kill_rank(self, rank):
        host, pid = self.ranks()[rank]
        self.hosts[host].kill(pid)

    def stop(self):
        self.ductile("checkpoint", "--stop")
        self.assertEqual(self.job.wait().returncode, STOPPED, self.job.stderr)


class LauncherChecks:
    """What must hold under each launcher."""

    def test_the_tasks_are_one_job_with_its_status(self):
        self.assert_lines(self.run_tasks(SCENARIOS), FOUR_RANKS)
        self.assert_fails(self.run_tasks(SCENARIOS, "abort"), 42, "last words")
        self.assert_fails(self.run_tasks(SCENARIOS, "fail-late"), 3)

    def test_a_program_that_loads_mpi_late_runs_once_and_to_its_end(self):
        self.assert_lines(self.run_tasks(*PYTHON, "linger"), FOUR_RANKS)
        self.assertEqual([path.read_text() for path in self.folder.glob("started-*")], ["once\n"] * 4)

    def test_the_same_line_resumes_a_job_that_was_stopped(self):
        self.start_tasks(HOSTS, "plain", resume=1)
        self.await_line("half-way")
        self.assertEqual(self.places(), ["n1", "n1", "n2", "n2"])
        self.stop()
        self.start_tasks(HOSTS, "plain", resume=1)
        self.finish_plain(4)
        self.assertIn("resuming from checkpoint 1", self.job.stderr)
        self.assertNotIn("half-way", self.job.stdout)

    def test_a_reinit_region_gets_a_replacement(self):
        self.start_tasks(SOLVER, "sync")
        self.await_mark("saved")
        for count, rank in enumerate((0, 3), 1):
            self.kill_rank(rank)
            self.await_recovery(count)
        self.finish_solver()


class Pmi2Test(LauncherChecks, DirectTest):
    pass


class PmixTest(LauncherChecks, DirectTest):
    launcher = (*SRUN, "--mpi=pmix")

    def test_a_missing_library_is_named(self):
        result = self.run_tasks(SCENARIOS, pmix_library="/nowhere/libpmix.so")
        self.assert_fails(result, 1, "/nowhere/libpmix.so", "DUCTILE_PMIX_LIBRARY")

    def test_the_library_beside_open_mpi_comes_before_the_loaders(self):
        (self.folder / "libpmix.so.2").touch()
        result = self.run_tasks("env", f"OMPI_LIBDIR_LOC={self.folder}", SCENARIOS)
        self.assert_fails(result, 1, f"{self.folder}/libpmix.so.2")


class HydraTest(LauncherChecks, DirectTest):
    with_slurm = False
    launcher = HYDRA

    def test_the_status_of_a_job_that_a_warning_has_stopped_arrives(self):
        for sent in (signal.SIGUSR1, signal.SIGTERM):
            self.start_tasks(HOSTS, "plain", checkpoint_on=sent.name, checkpoint_dir=sent.name)
            self.await_line("half-way")
            self.job.send_signal(sent)
            self.assertEqual(self.job.wait().returncode, STOPPED, self.job.stderr)
            self.assertIn("stopping after checkpoint 1", self.job.stderr)
            self.await_quiet()

    def test_pmi_may_be_on_a_port(self):
        self.assert_lines(self.run_tasks("-pmi-port", SCENARIOS), FOUR_RANKS)


class OpenMpiTest(LauncherChecks, DirectTest):
    with_slurm = False
    launcher = OPEN_MPI

    def start_tasks(self, *words, **settings):
        names = [f"DUCTILE_{name.upper()}" for name in ("job", "events", *settings)]
        return super().start_tasks(*(word for name in names for word in ("-x", name)), *words, **settings)

    def test_a_warning_by_sigterm_is_refused(self):
        job = self.run_tasks(SCENARIOS, checkpoint_on="TERM")
        self.assertNotEqual(job.returncode, 0)
        self.assertIn("DUCTILE_CHECKPOINT_ON=TERM cannot work under Open MPI's mpirun", job.stderr)


class TaskTest(DirectTest):
    def facts(self, folder=None):
        return [json.loads(((folder or self.folder) / f"facts-{rank}").read_text()) for rank in range(4)]

    def test_without_pmi_the_error_names_the_flag(self):
        self.launcher = SRUN
        self.assert_fails(self.run_tasks(SCENARIOS), 1, "--mpi=pmi2")
        self.assert_fails(self.run_tasks("ductile", "task", SCENARIOS), 1, "--mpi=pmi2")

    def test_a_rank_keeps_what_its_task_was_given(self):
        script = 'OWN=$SLURM_PROCID exec taskset -c $((SLURM_LOCALID % $(nproc))) "$@"'
        directory = self.folder / DIRECTORY
        directory.mkdir()
        line = ("--distribution=cyclic", "--gpus-per-task=1", "sh", "-c", script, "sh")
        for prefix in (("ductile", "task"), ()):
            words = (*PMI2, *line, *prefix, *PYTHON, "describe", *TEXTS)
            self.home.start(
                *words, variables={**VARIABLES, "DUCTILE_JOB": JOB}, directory=directory
            ).succeed()
            for rank, (found, host, arguments, place, processors, variables) in enumerate(
                self.facts(directory)
            ):
                self.assertEqual((found, host, tuple(arguments)), (rank, f"n{1 + rank % 2}", TEXTS))
                self.assertEqual((place, len(processors)), (str(directory), 1))
                self.assertEqual((variables["OWN"], variables["LONG"]), (str(rank), VARIABLES["LONG"]))
                self.assertEqual(variables["CUDA_VISIBLE_DEVICES"], str(rank // 2))
                # Python has copied its environment before it is adopted.
                self.assertEqual("DUCTILE_JOB" in variables, not prefix)

    def test_each_task_has_its_own_output_also_after_a_restart(self):
        self.assert_lines(self.run_tasks("--label", SCENARIOS), [f"{line[0]}: {line}" for line in FOUR_RANKS])
        self.start_tasks("--output=first-%t", HOSTS, "plain", resume=1)
        self.eventually(
            lambda: [path for path in self.folder.glob("first-0") if "half-way" in path.read_text()]
        )
        self.stop()
        self.start_tasks("--output=second-%t", HOSTS, "plain", resume=1)
        self.finish()
        self.assertEqual(
            (self.folder / "second-0").read_text().splitlines()[-1], self.undisturbed("-n", 4, HOSTS, "plain")
        )

    def test_every_rank_reads_its_input_whole_across_a_return_and_a_restart(self):
        numbers = "".join(f"{number}\n" for number in range(1000, 6000))
        line = ("ductile", "task", *PYTHON, "read")
        self.start_tasks(*line, stdin=numbers, resume=1, on_failure="restart")
        self.await_line("half-way")
        self.ductile("checkpoint")
        self.kill_rank(2)
        self.await_event("restored")
        self.stop()
        self.assert_fails(self.command("ductile", "restart", f"{JOB}.checkpoint"), 1, "standard input")
        self.start_tasks(*line, stdin=numbers, resume=1, on_failure="restart")
        total = f"{len(numbers)} {sum(range(1000, 6000))}"
        self.assertEqual(sorted(self.finish()), [f"{rank} {total}" for rank in range(4)])

    def test_tasks_may_run_different_commands(self):
        (self.folder / "programs").write_text(f"0-1 {SCENARIOS} plain\n2-3 {SCENARIOS} other %t\n")
        self.assert_lines(self.run_tasks("--multi-prog", "programs"), FOUR_RANKS)

    def test_a_script_may_run_the_program_and_sees_the_jobs_status(self):
        script = ("sh", "-c", '"$@" >/dev/null; echo $?', "sh")
        self.assert_lines(self.run_tasks(*script, SCENARIOS), ["0"] * 4)
        self.assert_lines(self.run_tasks(*script, "ductile", "task", SCENARIOS, "abort"), ["42"] * 4)
        self.assert_lines(self.run_tasks(*script, SCENARIOS, "fail-late"), ["3"] * 4)
        twice = self.run_tasks("sh", "-c", '"$0" && exec "$0"', SCENARIOS)
        self.assert_fails(twice, 1, "only one MPI program")

    def test_a_failure_of_an_adopted_rank_ends_the_job(self):
        self.assert_fails(self.run_tasks(*PYTHON, "abort"), 42, "rank 1")
        self.assert_fails(self.run_tasks(*PYTHON, "leave"), 1, "rank 1")
        self.start_tasks(*PYTHON, "wait")
        self.await_line("half-way")
        self.kill_rank(3)
        self.assertEqual(self.job.wait().returncode, KILLED)

    def test_what_an_adopted_rank_cannot_do_is_refused_with_the_cure(self):
        self.assert_fails(self.run_tasks(*PYTHON, "wait", resume=1), 2, "DUCTILE_RESUME", "`ductile task`")
        self.start_tasks(*PYTHON, "wait")
        self.await_line("half-way")
        self.assert_fails(self.command("ductile", "checkpoint", JOB), 1, "`ductile task`")
        self.finish()

    def test_the_login_node_finds_the_jobs_of_all_steps(self):
        steps = "for n in 1 2; do DUCTILE_JOB=on-$n srun --mpi=pmi2 -N1 -n2 -w n$n $0 plain & done; wait"
        self.job = self.home.start("salloc", "--nodes=2", "--ntasks=4", "sh", "-c", steps, HOSTS)
        self.await_line("half-way", 2)
        self.assertIn("n2", self.home.run("ductile", "status", "on-2", "--all"))
        self.assert_fails(self.command("ductile", "checkpoint", 1), 1, "on-1", "on-2")
        self.finish()

    def test_a_bad_variable_is_named_once(self):
        result = self.run_tasks(SCENARIOS, on_failure="panic")
        self.assert_fails(result, 2, "DUCTILE_ON_FAILURE")
        self.assertEqual(result.stderr.count("panic"), 1)

    def test_survivors_go_on_with_ulfm(self):
        self.start_tasks(HOSTS, "ulfm", on_failure="continue")
        self.await_line("started")
        self.kill_rank(2)
        self.await_line("shrunk to 3")
        self.assertEqual(self.finish(), ["started", "shrunk to 3", "their ranks add up to 4"])

    def test_slurms_warning_saves_the_job_and_mpiexec_can_continue_it(self):
        self.start_tasks(HOSTS, "plain", checkpoint_on="USR1")
        self.await_line("half-way")
        self.assertIn("n2", self.rig.head.run("ductile", "status", 1, "--all"))
        self.home.run("scancel", "--signal=USR1", 1)
        self.assertEqual((self.job.wait().returncode, len(self.events("checkpoint"))), (STOPPED, 1))
        self.job = self.home.start("ductile", "restart", f"{JOB}.checkpoint")
        self.finish_plain(4)

    def test_ranks_move_to_a_host_where_they_have_no_task(self):
        self.start_tasks(HOSTS, "plain")
        self.await_line("half-way")
        self.ductile("evacuate", "n2")
        self.assertEqual(self.places(), ["n1"] * 4)
        self.finish_plain(4)

    def test_nothing_is_left_however_the_job_is_ended(self):
        for ending in ("cancel", "first task", "other task"):
            self.start_tasks(HOSTS, "plain")
            self.await_line("half-way")
            if ending == "cancel":
                self.home.run("scancel", "--me")
            else:
                host = "n1" if ending == "first task" else "n2"
                for pid in [pid for pid, line in self.visitors(host).items() if line[1:2] == ["task"]]:
                    self.hosts[host].kill(pid, signal.SIGKILL)
            self.assertNotEqual(self.job.wait().returncode, 0)
            self.await_quiet()

    def test_a_prebuilt_program_uses_ductile_after_ductile_env_or_its_module(self):
        source = CHECKOUT / "tests/launcher/programs/scenarios.c"
        include = f"-I{BUILD}/include/ductile/openmpi"
        self.home.run("cc", include, source, "-l:libmpi.so.40", "-o", "prebuilt")
        module = f'eval "$(tclsh8.6 /usr/lib/modulecmd.tcl sh load "{BUILD}/share/modulefiles/ductile")"'
        for setting in ('eval "$(ductile env)"', module):
            self.launcher = ("sh", "-c", f'{setting}; exec "$@"', "sh", *PMI2)
            self.assert_lines(self.run_tasks("./prebuilt"), FOUR_RANKS)
            self.assertEqual(self.events()[-1]["event"], "end")
            (self.folder / "events").unlink()
            self.assertEqual(self.home.run("sh", "-c", f"{setting}; ductile env"), "")

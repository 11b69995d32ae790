"""Jobs in allocations of a real Slurm, whose nodes have two processors each."""

import contextlib
import json
import os
import re
import shlex
import signal

from tests.cluster.exactness import check_exactness
from tests.cluster.rig.cluster import CHECKOUT
from tests.cluster.rig.host import eventually
from tests.cluster.support import HOSTS, JOB, SOLVER, STOPPED, SolverTest

WHERE = ("sh", "-c", "echo $PMI_RANK $(uname -n)")
FIRST_JOB = 1


class SlurmTest(SolverTest):
    with_slurm = True

    def queue(self):
        """The nodes of each job that Slurm has, by its id. One that waits has none."""
        lines = self.rig.head.run("squeue", "--noheader", "--format=%i %N").splitlines()
        return {int(line.split()[0]): "".join(line.split()[1:]) for line in lines}

    def await_queue(self, wanted):
        eventually(
            lambda: list(dict(sorted(self.queue().items())).values()) == wanted, f"the queue {wanted}", 0.2
        )

    def submit(self, resources, *arguments):
        """Runs mpiexec in a batch job on n1, and follows it through pipes as if it were a command."""
        line = shlex.join(map(str, ("mpiexec", "--job", JOB, "--events", "events", *arguments)))
        follower = (
            'mkfifo out err status; sbatch --quiet "$@"; cat err >&2 & cat out; wait; exit "$(cat status)"'
        )
        batch = f"{line} >out 2>err; echo $? >status"
        self.job = self.rig.head.start("sh", "-c", follower, "follow", *resources.split(), "--wrap", batch)
        self.home = self.hosts["n1"]

    def logins(self):
        return [log.stem for log in self.rig.folder.glob("logs/*.sshd") if "Accepted" in log.read_text()]


class AllocationTest(SlurmTest):
    def test_ranks_fill_the_allocation_and_their_agents_start_by_srun(self):
        result = self.command("salloc", "--nodes=3", "--ntasks=5", "mpiexec", *WHERE)
        self.assert_lines(result, ["0 n1", "1 n1", "2 n2", "3 n2", "4 n3"])
        result = self.command("salloc", "--nodelist=n2,n4", "--ntasks=4", "mpiexec", "-ppn", 1, *WHERE)
        self.assert_lines(result, ["0 n2", "1 n4"])
        self.assertEqual(self.logins(), [])

    def test_ssh_may_be_asked_for(self):
        result = self.command("salloc", "--nodes=2", "mpiexec", "--launcher", "ssh", *WHERE)
        self.assert_lines(result, ["0 n1", "1 n2"])
        self.assertEqual(sorted(self.logins()), ["n1", "n2"])

    def test_arguments_directory_and_variables_arrive_exactly(self):
        check_exactness(self, ("salloc", "--nodes=2", "mpiexec"), ["n1", "n2"])

    def test_a_variable_of_the_node_yields_to_a_flag(self):
        allocated = ("salloc", "--nodes=2", "mpiexec")
        show = ("printenv", "SLURMD_NODENAME")
        self.assert_lines(self.command(*allocated, *show), ["n1", "n2"])
        self.assert_lines(self.command(*allocated, "-genv", "SLURMD_NODENAME", "mine", *show), ["mine"] * 2)

    def test_standard_input_reaches_rank_0(self):
        self.assert_lines(
            self.command("salloc", "--nodes=2", "mpiexec", "-l", "cat", stdin="words\n"), ["[0] words"]
        )

    def test_bad_input_is_named(self):
        allocated = ("salloc", "--nodes=2", "mpiexec")
        self.assert_fails(self.command(*allocated, "-H", "n1,n4", "sleep", 600), 1, "n4")
        self.hosts["n1"].path("/tmp/sleep").symlink_to("/bin/sleep")
        self.assert_fails(self.command(*allocated, "/tmp/sleep", 600), 127, "n2", "/tmp/sleep")

    def test_a_batch_job_with_several_processors_for_each_task(self):
        self.submit("--ntasks=3 --cpus-per-task=2", HOSTS, "plain")
        self.await_line("half-way")
        self.assertEqual(self.places(), ["n1", "n2", "n3"])
        self.home = self.rig.head
        self.finish_plain(3)

    def test_a_warning_that_slurm_sends_to_the_steps_saves_the_job(self):
        self.submit("--nodes=3", "--checkpoint-on", "USR1", HOSTS, "plain")
        self.await_line("half-way")
        self.home.run("scancel", "--signal=USR1", FIRST_JOB)
        self.assertEqual((self.job.wait().returncode, len(self.events("checkpoint"))), (STOPPED, 1))

    def test_a_cancelled_job_leaves_nothing(self):
        self.submit("--nodes=3", HOSTS, "plain")
        self.await_line("half-way")
        self.home.run("scancel", FIRST_JOB)
        self.await_quiet(*self.rig.node_names)
        self.await_queue([])

        def release_follower():
            """The follower may wait for the status of a script that has been killed."""
            with contextlib.suppress(OSError):
                os.close(os.open(self.folder / "status", os.O_WRONLY | os.O_NONBLOCK))
            return self.job.returncode is not None

        eventually(release_follower, "the end of the follower")

    def test_a_crashed_node_is_replaced_by_a_spare(self):
        self.submit("--no-kill --nodes=3 --ntasks=6", "-n", 4, SOLVER, "sync")
        self.await_mark("saved")
        self.rig.crash("n2")
        self.await_recovery()
        self.assertEqual(self.places(), ["n1", "n1", "n3", "n3"])
        # Slurm would take minutes to find out.
        self.home.run("scontrol", "update", "NodeName=n2", "State=DOWN", "Reason=crashed")
        self.await_progress()
        self.finish_solver()
        self.assertEqual(self.hosts_in("host_lost"), ["n2"])


class StepTest(SlurmTest):
    def await_empty_queue(self):
        eventually(lambda: not self.home.run("squeue", "--noheader"), "the end of all jobs", 0.2)

    def batch(self, resources, script):
        """What the script has printed, once it has ended."""
        self.home.run("sbatch", "--output=batch.out", *resources.split(), "--wrap", script)
        self.await_empty_queue()
        lines = (self.folder / "batch.out").read_text().splitlines()
        (self.folder / "batch.out").unlink()
        return sorted(lines)

    def test_one_step_has_all_agents_and_ranks_get_their_own_numbers(self):
        self.submit(
            "--nodes=4 --ntasks=8", "sh", "-c", "echo $SLURM_PROCID $SLURM_LOCALID; exec $0 plain", HOSTS
        )
        self.await_line("half-way")
        self.assertEqual(
            sorted(self.job.stdout.splitlines()[:8]), [f"{rank} {rank % 2}" for rank in range(8)]
        )
        steps = self.rig.head.run("squeue", "--noheader", "--steps", "--format=%i %N").splitlines()
        self.assertEqual(sorted(steps), ["1.0 n[2-4]", "1.batch n1"])
        self.finish()

    def test_a_node_on_which_the_agent_fails_is_named_at_once(self):
        script = 'mount --bind /bin/false "$(command -v ductile)"'
        self.hosts["n3"].run("sh", "-c", script)
        self.assert_fails(self.command("salloc", "--nodes=3", "mpiexec", "sleep", 600), 1, "host n3")

    def test_each_node_has_its_gpus_however_they_were_asked_for(self):
        show = "mpiexec -ppn 1 sh -c 'echo $(uname -n) $CUDA_VISIBLE_DEVICES'"
        for request in ("--gres=gpu:2", "--ntasks=6 --gpus-per-task=1"):
            self.assertEqual(
                self.batch(f"--nodes=3 {request}", show), ["n1 0,1", "n2 0,1", "n3 0,1"], request
            )
        for gpus in (7, 9, 10):
            counts = [len(line.split(",")) for line in self.batch(f"--nodes=4 --gpus={gpus}", show)]
            self.assertEqual((len(counts), sum(counts)), (4, gpus))

    def test_if_slurm_refuses_a_common_step_each_node_gets_its_own(self):
        stand_in = self.rig.folder / "bin/srun"
        stand_in.write_text('#!/bin/sh\ncase "$*" in *--nodes=1*) exec /usr/bin/srun "$@"; esac\nexit 1\n')
        stand_in.chmod(0o755)
        self.assert_lines(self.command("salloc", "--nodes=3", "mpiexec", *WHERE), ["0 n1", "1 n2", "2 n3"])

    def test_an_added_node_has_gpus_too(self):
        line = ("sh", "-c", 'echo $(uname -n) $CUDA_VISIBLE_DEVICES; exec "$0" keep', HOSTS)
        self.submit("--nodes=2 --time=30 --gpus-per-task=2 --ntasks=2", *line)
        self.await_line("the store has 2 parts")
        self.ductile("resize", 3, "--force", "--add-nodes", 1)
        self.assertIn("n3 0,1", self.finish())

    def test_a_heterogeneous_job_has_all_its_components(self):
        script = f"mpiexec {shlex.join(WHERE)}"
        (self.folder / "het").write_text(
            f"#!/bin/sh\n#SBATCH -N2 -n2 -o out\n#SBATCH hetjob\n#SBATCH -N1 -n2\n{script}\n"
        )
        self.command("sbatch", "het")
        self.await_empty_queue()
        self.assertEqual(
            sorted((self.folder / "out").read_text().splitlines()), ["0 n1", "1 n2", "2 n3", "3 n3"]
        )

    def test_a_task_of_an_array_gives_back_only_its_own_node(self):
        line = f"mpiexec --job {JOB} {HOSTS} keep"
        self.home.run(
            "sbatch", "--array=0-1", "--nodes=2", "--cpus-per-task=2", "--output=task-%a", "--wrap", line
        )
        for log in (self.folder / "task-0", self.folder / "task-1"):
            eventually(lambda: log.exists() and "2 parts" in log.read_text(), "the tasks' start")
        self.assert_fails(self.command("ductile", "status", JOB), 1, "job in 1_0", "job in 1_1")
        # The last task has the array's own id.
        self.home.run("ductile", "resize", f"{FIRST_JOB}_1", 1, "--force")
        eventually(
            lambda: sorted(self.home.run("squeue", "--noheader", "--format=%i:%D").split())
            == ["1_0:2", "1_1:1"],
            "the return of a node",
            0.2,
        )
        (self.folder / "stop").touch()

    def test_srun_does_not_run_the_job_twice(self):
        self.assert_fails(self.command("srun", "--ntasks=2", "mpiexec", "true"), 2, "leave srun out")
        farm = ("srun", "--nodes=2", "mpiexec", "-H", "localhost", "-n", 1, *WHERE)
        self.assert_lines(self.command(*farm), ["0 n1", "0 n2"])

    def test_ranks_leave_the_core_of_an_interactive_shell(self):
        # The rig's Slurm binds nothing, so taskset stands in for that.
        cores = sorted(os.sched_getaffinity(0))
        show = "taskset -c %d mpiexec grep Cpus_allowed_list /proc/self/status" % cores[0]
        printed = self.home.run(
            "script", "-qec", f"srun --ntasks=2 --pty sh -c '[ $SLURM_PROCID = 1 ] || {show}'", "/dev/null"
        )
        self.assertEqual(len(set(re.findall(r"Cpus_allowed_list:\s*(\S+)", printed))), 2, printed)

    def test_commands_reach_a_job_from_the_login_node(self):
        self.submit("--nodes=2", HOSTS, "plain")
        self.await_line("half-way")
        self.home = self.rig.head
        self.assertRegex(self.home.run("ductile", "jobs"), r"job +2 .* 1 on n1 ")
        (listed,) = json.loads(self.home.run("ductile", "jobs", "--json"))
        self.assertEqual((listed["name"], listed["slurm_job"], listed["host"]), (JOB, "1", "n1"))
        self.assertEqual(self.places(), ["n1", "n2"])
        self.assertIn("checkpoint 1 is in", self.home.run("ductile", "checkpoint", FIRST_JOB))
        self.assert_fails(self.command("ductile", "status", "other"), 1, "no job named 'other'")
        self.assert_fails(self.command("ductile", "resize", FIRST_JOB, 3, "--force"), 1, "Reinit")
        self.finish()


class ChangeTest(SlurmTest):
    def submit_store_job(self, nodes):
        self.submit(f"--nodes={nodes} --time=30", HOSTS, "keep")
        self.await_line(f"the store has {nodes} parts")

    def test_emptied_nodes_go_back_together(self):
        self.submit_store_job(4)
        self.ductile("resize", 2, "--force")
        # Without an accounting database Slurm may shrink a job only once. Then the user must hear of it.
        self.eventually(
            lambda: self.queue() == {FIRST_JOB: "n[1-2]"} or "take back" in self.job.stderr, pause=0.2
        )
        self.assertIn(self.queue()[FIRST_JOB], ("n[1-2]", "n[1-3]", "n[1-2,4]"))
        self.assertEqual(self.finish(), ["the store has 4 parts"] * 2)

    def test_an_evacuated_node_goes_back_but_never_the_batch_host(self):
        self.submit_store_job(3)
        self.ductile("evacuate", "n1")
        self.ductile("evacuate", "n2")
        self.await_queue(["n[1,3]"])
        self.assertEqual(self.places(), ["n3"] * 3)
        self.assertEqual(self.finish(), ["the store has 3 parts"])
        self.assertEqual((self.events("host_lost"), self.job.stderr), ([], ""))

    def start_step(self, job, node):
        """A step of the user's, which has the name that any other program might give one."""
        script = "echo started; until [ -e step-may-end ]; do sleep 0.1; done; echo ended"
        flags = (f"--jobid={job}", f"--nodelist={node}", "--nodes=1", "--overlap", "--job-name=ductile")
        step = self.rig.head.start("srun", *flags, "--ntasks=1", "sh", "-c", script)
        eventually(lambda: "started" in step.stdout, "the start of the step")
        return step

    def finish_step(self, step):
        (self.folder / "step-may-end").touch()
        result = step.wait()
        self.assertEqual((result.returncode, result.stdout), (0, "started\nended\n"))

    def test_a_node_on_which_another_step_runs_stays(self):
        self.submit_store_job(3)
        step = self.start_step(FIRST_JOB, "n2")
        self.ductile("resize", 1, "--force")
        self.eventually(lambda: self.queue() != {FIRST_JOB: "n[1-3]"}, pause=0.2)
        self.eventually(
            lambda: "n2 stays in the allocation 1" in self.job.stderr or step.returncode is not None
        )
        self.finish_step(step)
        self.assertRegex(self.job.stderr, r"n2 stays in the allocation 1, .* step 1\.\d+ \(ductile\)")
        self.assertEqual(self.queue(), {FIRST_JOB: "n[1-2]"})
        self.ductile("resize", 2, "--force", "--add-host", "n2")
        self.assertEqual((self.places(), self.logins()), (["n1", "n2"], []))
        self.finish()

    def test_a_second_allocation_in_which_another_step_runs_stays(self):
        self.submit_store_job(2)
        self.ductile("resize", 3, "--force", "--add-nodes", 1)
        step = self.start_step(2, "n3")
        self.ductile("resize", 2, "--force")
        self.eventually(
            lambda: "n3 stays in the allocation 2" in self.job.stderr or step.returncode is not None
        )
        self.finish_step(step)
        self.finish()
        self.await_queue([])

    def test_a_node_stays_if_slurm_does_not_list_the_steps(self):
        self.submit_store_job(2)
        stand_in = self.rig.folder / "bin/squeue"
        stand_in.write_text(
            '#!/bin/sh\ncase "$*" in *--steps*) echo Busy >&2; exit 1; esac\nexec /usr/bin/squeue "$@"\n'
        )
        stand_in.chmod(0o755)
        self.ductile("resize", 1, "--force")
        self.eventually(
            lambda: "n2 stays in the allocation 1" in self.job.stderr and "Busy" in self.job.stderr
        )
        self.assertEqual(self.queue(), {FIRST_JOB: "n[1-2]"})
        self.finish()

    def test_a_refusal_to_take_a_node_back_is_told(self):
        self.submit_store_job(2)
        stand_in = self.rig.folder / "bin/scontrol"
        stand_in.write_text(
            '#!/bin/sh\n[ "$1" != update ] && exec /usr/bin/scontrol "$@"\necho Denied >&2\nexit 1\n'
        )
        stand_in.chmod(0o755)
        self.ductile("resize", 1, "--force")
        self.eventually(lambda: "take back n2 from the allocation 1: Denied" in self.job.stderr)
        self.ductile("resize", 2, "--force", "--add-host", "n2")
        self.assertEqual((self.places(), self.logins()), (["n1", "n2"], []))
        self.finish()

    def test_a_refused_resize_leaves_a_named_node_in_the_allocation(self):
        self.submit("--nodes=3", "-H", "n1,n2", HOSTS, "keep")
        self.await_line("the store has 2 parts")
        self.assert_fails(self.command("ductile", "resize", JOB, 3, "--add-host", "n3"), 1, "--force")
        self.ductile("resize", 3, "--force")
        self.assertEqual((self.places(), self.queue()), (["n1", "n2", "n3"], {FIRST_JOB: "n[1-3]"}))
        self.assertEqual(self.events("host_released"), [])
        self.finish()

    def test_a_named_node_of_the_allocation_starts_by_srun(self):
        self.submit("--nodes=3", "-H", "n1,n2", HOSTS, "keep")
        self.await_line("the store has 2 parts")
        self.ductile("resize", 3, "--force", "--add-host", "n3")
        self.assertEqual((self.places(), self.logins()), (["n1", "n2", "n3"], []))
        self.finish()

    def test_a_spare_starts_after_a_node_has_gone_back(self):
        self.submit("--nodes=4", "-n", 3, HOSTS, "keep")
        self.await_line("the store has 3 parts")
        self.ductile("resize", 2, "--force")
        self.await_queue(["n[1-2,4]"])
        self.ductile("resize", 3, "--force")
        self.assertEqual(self.places(), ["n1", "n2", "n4"])
        self.finish()

    def test_a_job_grows_onto_a_second_allocation_and_gives_it_back(self):
        self.submit("--nodes=2 --time=30", SOLVER, "elastic")
        self.await_mark("started")
        self.ductile("resize", 4, "--add-nodes", 2)
        self.assertEqual(self.places(), ["n1", "n2", "n3", "n4"])
        self.assertEqual(sorted(self.hosts_in("host_added")), ["n3", "n4"])
        self.assertRegex(self.home.run("squeue", "--noheader", "--jobs=2", "--format=%l"), "^(29|30):")
        self.ductile("resize", 3)
        self.await_queue(["n[1-2]", "n3"])
        self.ductile("resize", 2)
        self.await_queue(["n[1-2]"])
        self.ductile("resize", 3, "--add-nodes", 1)
        self.await_queue(["n[1-2]", "n3"])
        self.finish_solver()
        self.await_queue([])
        self.assertEqual(self.events("host_lost"), [])

    def test_a_second_allocation_ends_with_a_killed_mpiexec(self):
        self.submit_store_job(2)
        self.ductile("resize", 3, "--force", "--add-nodes", 1)
        self.home.kill(min(pid for pid, line in self.visitors("n1").items() if line[0] == "mpiexec"))
        self.await_queue([])

    def test_the_wait_for_nodes_can_be_cancelled(self):
        self.submit_store_job(3)
        self.rig.head.run("scontrol", "update", "NodeName=n4", "State=DRAIN", "Reason=repair")
        request = ("ductile", "resize", JOB, 4, "--force", "--add-nodes", 1)
        self.assert_fails(self.command(*request, "--timeout", "1s"), 1, "withdrawn")
        self.await_queue(["n[1-3]"])
        resizer = self.home.start(*request, "--timeout", 0)
        self.await_queue(["n[1-3]", ""])
        resizer.send_signal(signal.SIGINT)
        self.await_queue(["n[1-3]"])
        self.assert_fails(self.command(*request[:-1], 9), 1, "salloc")
        self.home.start(*request, "--timeout", 0)
        self.await_queue(["n[1-3]", ""])
        self.assertEqual(self.finish(), ["the store has 3 parts"])
        self.await_queue([])


class BatchScriptTest(SlurmTest):
    def test_the_example_carries_a_program_across_a_requeue_onto_other_nodes(self):
        def update(*settings):
            self.home.run("scontrol", "update", f"JobId={FIRST_JOB}", *settings)

        def lines():
            log = self.folder / f"slurm-{FIRST_JOB}.out"
            return log.read_text().splitlines() if log.exists() else []

        script = CHECKOUT / "examples/requeue.sbatch"
        self.home.run("sbatch", "--nodes=2", "--ntasks=4", "--time=60", script, HOSTS, "plain")
        eventually(lambda: "half-way" in lines(), "the first half")
        self.assertEqual(self.queue(), {FIRST_JOB: "n[1-2]"})
        # Slurm sends its warning when it next looks at the time, within 30 s.
        update("TimeLimit=4")
        self.await_queue([""])
        self.await_quiet()
        (self.folder / "stop").touch()
        update("TimeLimit=60", "StartTime=now", "ExcNodeList=n[1-2]")
        self.await_queue([])
        report = self.home.run("scontrol", "show", "job", FIRST_JOB).split()
        self.assertLessEqual({"JobState=COMPLETED", "Restarts=1", "NodeList=n[3-4]"}, set(report), lines())
        self.assertEqual(lines().count("half-way"), 1)
        self.assertIn(self.undisturbed("-n", 4, HOSTS, "plain"), lines())

    def test_the_example_requeues_only_its_own_task_of_an_array(self):
        def restarts(task):
            report = self.home.run("scontrol", "show", "job", f"{FIRST_JOB}_{task}")
            return int(report.partition("Restarts=")[2].split()[0])

        script = CHECKOUT / "examples/requeue.sbatch"
        self.home.run("sbatch", "--array=0-1", "--ntasks=2", "--output=task-%a", script, HOSTS, "plain")
        for log in (self.folder / "task-0", self.folder / "task-1"):
            eventually(lambda: log.exists() and "half-way" in log.read_text(), "the first half")
        # The last task has the array's own id.
        self.home.run("scancel", "--batch", "--signal=USR1", f"{FIRST_JOB}_1")
        eventually(lambda: restarts(1) == 1, "the requeue", 0.2)
        self.assertEqual(restarts(0), 0)
        self.home.run("scancel", FIRST_JOB)

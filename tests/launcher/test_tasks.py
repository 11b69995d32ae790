"""Direct launch on one host, under a small launcher of the test's own, and the variables that stand for flags."""

import concurrent.futures
import contextlib
import json
import os
import shlex
import shutil
import socket
import sys
import threading
import unittest

from support import BUILD, DUCTILE, SANITIZE, TIME_LIMIT, CommandTest, build_scenarios, mpiexec, run


class Launcher:
    """Starts tasks, and answers their PMI-1."""

    def __init__(self, size):
        self.size = size
        self.values = {}
        self.barrier = threading.Barrier(size, timeout=TIME_LIMIT)

    def answer(self, request):
        if request["cmd"] == "put":
            self.values[request["key"]] = request["value"]
        elif request["cmd"] == "barrier_in":
            with contextlib.suppress(threading.BrokenBarrierError):
                self.barrier.wait()
        return f"cmd=answer rc=0 kvsname=space value={self.values.get(request.get('key'))}\n"

    def serve(self, connection):
        with contextlib.suppress(ConnectionError), connection, connection.makefile("rw") as stream:
            for line in stream:
                stream.write(self.answer(dict(word.split("=", 1) for word in line.split())))
                stream.flush()

    def run_task(self, rank, command, variables, **options):
        near, far = socket.socketpair()
        threading.Thread(target=self.serve, args=[near], daemon=True).start()
        own = {"PMI_FD": str(far.fileno()), "PMI_RANK": str(rank), "PMI_SIZE": str(self.size)}
        with far:
            return run(*command, variables={**own, **variables}, pass_fds=[far.fileno()], **options)

    def run(self, *command, variables=None, **options):
        with concurrent.futures.ThreadPoolExecutor(self.size) as pool:
            tasks = [
                pool.submit(self.run_task, rank, command, variables or {}, **options)
                for rank in range(self.size)
            ]
            return [task.result() for task in tasks]


class Tasks(CommandTest):
    @classmethod
    def setUpClass(cls):
        cls.scenarios = build_scenarios(cls)

    def test_each_rank_prints_through_its_own_task(self):
        for prefix in ([], ["sh", "-c", '"$0"; true']):
            for rank, task in enumerate(Launcher(3).run(*prefix, self.scenarios)):
                self.assert_lines(task, [f"{rank} of 3"])

    def test_the_first_task_has_the_jobs_status(self):
        tasks = Launcher(3).run(self.scenarios, "abort")
        self.assertEqual([task.returncode for task in tasks], [42, 0, 0])
        self.assertIn("last words", tasks[2].stderr)

    def test_the_time_limit_ends_a_deadlock(self):
        tasks = Launcher(2).run(self.scenarios, "deadlock", variables={"DUCTILE_TIMEOUT": "0.3"})
        self.assertEqual(tasks[0].returncode, 124, tasks[0].stderr)

    def test_every_task_passes_on_a_long_input(self):
        text = "0123456789abcde\n" * (20 << 16)
        for task in Launcher(2).run(DUCTILE, "task", "wc", "-c", input=text):
            self.assert_lines(task, [str(len(text))])

    def test_a_long_command_line_arrives(self):
        words = [f"argument-{number}" for number in range(20_000)]
        for task in Launcher(2).run(DUCTILE, "task", "sh", "-c", "echo $#", "sh", *words):
            self.assert_lines(task, [str(len(words))])

    def test_what_a_rank_leaves_behind_may_finish(self):
        script = "(sleep 0.3; echo done >late-$PMI_RANK) >/dev/null 2>&1 &"
        Launcher(2).run(DUCTILE, "task", "sh", "-c", script, cwd=self.folder)
        self.assertEqual([path.read_text() for path in self.folder.glob("late-*")], ["done\n"] * 2)

    def test_a_task_that_has_inherited_a_file_is_not_saved(self):
        (self.folder / "input").write_text("text")
        saving = shlex.join([str(DUCTILE), "checkpoint", f"tasks-{os.getpid()}"])
        tasks = Launcher(2).run(
            *(
                "sh",
                "-c",
                'exec "$@" 9<input',
                "sh",
                self.scenarios,
                "system",
                f"({saving} 2>said &); sleep 1",
            ),
            variables={"DUCTILE_JOB": f"tasks-{os.getpid()}"},
            cwd=self.folder,
        )
        self.assertEqual(tasks[0].returncode, 0, tasks[0].stderr)
        self.assertIn("/input' open, as descriptor 9", (self.folder / "said").read_text())

    @unittest.skipIf(SANITIZE, "a process under a sanitizer cannot be saved")
    def test_a_rank_that_is_restored_without_its_task_sees_no_false_end_of_input(self):
        script = (
            "import ctypes, os, sys\n"
            f"mpi = ctypes.CDLL('{BUILD}/lib/libmpi_abi.so.1')\n"
            "mpi.MPI_Init(None, None)\n"
            "if os.environ['PMI_RANK'] == '1':\n"
            "    mpi.MPIX_Checkpoint(ctypes.byref(ctypes.c_int()))\n"
            "    print('read', len(sys.stdin.read()))\n"
            "mpi.MPI_Finalize()\n"
        )
        line = (DUCTILE, "task", sys.executable, "-ISc", script)
        tasks = Launcher(2).run(
            *line, variables={"DUCTILE_CHECKPOINT_DIR": "saved"}, input="text", cwd=self.folder
        )
        self.assert_lines(tasks[1], ["read 4"])
        result = run(DUCTILE, "restart", "saved", cwd=self.folder)
        self.assert_fails(result, 1, "rank 1 waits for its task's standard input")
        self.assertEqual(result.stdout, "")

    def test_the_time_limit_holds_while_a_task_is_missing(self):
        task = Launcher(2).run_task(0, [self.scenarios], {"DUCTILE_TIMEOUT": "0.2"})
        self.assert_fails(task, 124, "not all tasks")

    def test_resuming_is_refused_if_it_would_empty_the_output(self):
        for redirection, status in ((">", 2), (">>", 0)):
            line = ("sh", "-c", f'exec "$0" {redirection}log-$PMI_RANK', self.scenarios)
            first, _ = Launcher(2).run(*line, variables={"DUCTILE_RESUME": "1"}, cwd=self.folder)
            self.assertEqual((first.returncode, "/log-0'" in first.stderr), (status, status != 0))
        self.assertEqual((self.folder / "log-1").read_text(), "1 of 2\n")

    def test_bad_input_is_named(self):
        self.assert_fails(mpiexec("srun", "true"), 2, "leave one of them out")
        self.assert_fails(Launcher(2).run(DUCTILE, "task", "./absent")[0], 127, "./absent")
        self.assert_fails(run(DUCTILE, "task", "--resume", "true"), 2, "DUCTILE_RESUME")
        closed = {"PMI_FD": "77", "PMI_RANK": "0", "PMI_SIZE": "2"}
        self.assert_fails(run(self.scenarios, variables=closed), 1, "PMI_FD")

    def test_a_program_that_runs_alone_says_that_it_is_not_saved(self):
        result = run(self.scenarios, variables={"DUCTILE_CHECKPOINT_EVERY": "1h"})
        self.assert_lines(result, ["0 of 1"])
        self.assertIn("DUCTILE_CHECKPOINT_EVERY has no effect", result.stderr)


class Variables(CommandTest):
    def test_a_variable_is_a_default_that_ranks_do_not_inherit(self):
        events = self.folder / "events"
        variables = {"DUCTILE_JOB": "by-variable", "DUCTILE_EVENTS": str(events), "DUCTILE_RESUME": "0"}
        for flags in ([], ["--job", "by-flag"]):
            self.assert_lines(mpiexec(*flags, "sh", "-c", "echo [$DUCTILE_JOB]", variables=variables), ["[]"])
        names = [event["job"] for event in map(json.loads, events.read_text().splitlines())]
        self.assertEqual(names, ["by-variable"] * 2 + ["by-flag"] * 2)

    def test_each_stands_for_a_flag_and_a_bad_value_names_it(self):
        settings = json.loads(run(DUCTILE, "settings", "--json").stdout)
        flags = {
            name
            for group in settings["mpiexec"]["groups"]
            for flag in group["flags"]
            for name in flag["names"]
        }
        meanings = [one["meaning"].split() for one in settings["variables"]]
        self.assertLessEqual(
            {words[3] for words in meanings if words[:3] == ["the", "default", "of"]} - {"the"}, flags
        )
        for name in ("DUCTILE_RESUME", "DUCTILE_CHECKPOINT_EVERY", "DUCTILE_ON_FAILURE"):
            self.assert_fails(mpiexec("true", variables={name: "often"}), 2, name, "often")

    def test_ductile_env_keeps_what_is_set_and_adds_nothing_twice(self):
        script = 'eval "$("$0" env)"; "$0" env; echo "$VALGRIND_OPTS"; command -v mpiexec'
        result = run("sh", "-c", script, DUCTILE, variables={"VALGRIND_OPTS": "it's $HOME"})
        self.assert_lines(result, ["--run-libc-freeres=no it's $HOME", str(DUCTILE.with_name("mpiexec"))])

    def test_the_eval_of_a_failed_ductile_env_fails(self):
        without_libraries = shutil.copy(DUCTILE, self.folder)
        result = run("sh", "-ec", 'eval "$("$0" env)"; echo went on', without_libraries)
        self.assertEqual((result.returncode, result.stdout), (1, ""))

    def test_ductile_env_puts_the_python_package_first_and_adds_no_empty_entry(self):
        script = 'eval "$("$0" env)"; echo "$PYTHONPATH"'
        folder = DUCTILE.parents[1] / "lib/python"
        for before, after in (("", f"{folder}"), ("/my modules", f"{folder}:/my modules")):
            self.assert_lines(run("sh", "-c", script, DUCTILE, variables={"PYTHONPATH": before}), [after])

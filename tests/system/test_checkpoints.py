"""Saves whole jobs, kills them, damages their checkpoints, and restarts them."""

import array
import itertools
import json
import os
import pwd
import random
import re
import shutil
import signal
import subprocess
import time

from support import BUILD, DUCTILE, MPIEXEC, TIME_LIMIT, CommandTest, mpiexec, run, state_of

PROGRAM = BUILD / "tests/system/checkpointed"
SETS = BUILD / "tests/system/process_sets"
STOPPED = 75
SERIALS = itertools.count()


class CheckpointTest(CommandTest):
    program = PROGRAM

    def setUp(self):
        super().setUp()
        self.name = f"saved-{os.getpid()}-{next(SERIALS)}"
        self.directory = self.folder / f"{self.name}.checkpoint"

    def line(self, scenario, *flags, ranks=2):
        return ["-n", ranks, "--job", self.name, *flags, self.program, scenario]

    def launch(self, scenario, *flags, ranks=2):
        job = self.start(*self.line(scenario, *flags, ranks=ranks), cwd=self.folder)
        self.eventually(lambda: self.status() or job.poll() is not None)
        return job

    def restart(self, *flags):
        job = self.start("restart", self.directory, *flags, command=DUCTILE)
        self.eventually(lambda: self.status() or job.poll() is not None)
        return job

    def status(self):
        return json.loads(run(DUCTILE, "status", self.name, "--json").stdout or "null")

    def save(self, *flags):
        result = run(DUCTILE, "checkpoint", self.name, *flags)
        self.assertEqual(result.returncode, 0, result.stderr)

    def stop(self, job):
        self.save("--stop")
        self.assertEqual(job.wait(TIME_LIMIT), STOPPED)

    def stopped_after(self, checkpoints):
        job = self.launch("idle")
        for _ in range(checkpoints - 1):
            self.save()
        self.stop(job)
        (self.folder / "finish").touch()

    def finish(self, job):
        """Returns what the job has printed, as lines, and its errors."""
        (self.folder / "finish").touch()
        output, errors = job.communicate(timeout=TIME_LIMIT)
        self.assertEqual(job.returncode, 0, errors)
        return output.splitlines(), errors

    def inspect(self):
        return json.loads(run(DUCTILE, "inspect", self.directory, "--json").stdout)["checkpoints"]

    def steps(self):
        log = self.folder / "log"
        return log.read_text().split() if log.exists() else []

    def await_progress(self):
        before = len(self.steps())
        self.eventually(lambda: len(self.steps()) > before + 1)

    def finish_traffic(self, job, ranks=2):
        output, errors = self.finish(job)
        self.assertEqual(output, ["done"] * ranks)
        self.assertEqual(self.steps(), [str(step) for step in range(len(self.steps()))])
        return errors

    def events(self, kind):
        lines = (self.folder / "events").read_text().split("\n")[:-1]
        return [event for event in map(json.loads, lines) if event["event"] == kind]

    def kill(self, job):
        """Kills the launcher, and waits until its ranks write no more."""
        pids = [rank["pid"] for rank in self.status()["ranks"]]
        job.kill()
        job.wait()
        self.eventually(lambda: not any(map(state_of, pids)))


class RestartTest(CheckpointTest):
    def test_a_job_restarts_and_is_saved_again_where_membarrier_is_refused(self):
        job = self.launch("traffic")
        self.await_progress()
        self.stop(job)
        wrapper = BUILD / "tests/system/without_system_call"
        job = self.start("membarrier", DUCTILE, "restart", self.directory, command=wrapper)
        self.await_progress()
        self.save()
        self.await_progress()
        self.finish_traffic(job)

    def test_a_file_system_without_locks_is_no_obstacle_and_keeps_a_second_job_out(self):
        job = self.launch("traffic")
        self.await_progress()
        self.stop(job)
        line = (BUILD / "tests/system/without_system_call", "locks", DUCTILE, "restart", self.directory)
        for is_last in (False, True):
            job = self.start(*line[1:], command=line[0])
            self.await_progress()
            self.save()
            self.assert_fails(run(*line, "--job", f"other-{os.getpid()}"), 1, "in use")
            self.await_progress()
            self.finish_traffic(job) if is_last else self.kill(job)

    def test_traffic_goes_on_through_checkpoints_and_restarts(self):
        job = self.launch("traffic", ranks=3)
        for _ in range(4):
            self.await_progress()
            self.save()
            self.await_progress()
            self.stop(job)
            job = self.restart()
        self.await_progress()
        self.finish_traffic(job, ranks=3)
        self.assertEqual(
            [(found["number"], found["whole"]) for found in self.inspect()], [(7, True), (8, True)]
        )
        self.assertEqual([path for path in self.directory.rglob("*") if path.stat().st_mode & 0o077], [])

    def test_a_thread_in_the_middle_of_a_send_loses_nothing(self):
        job = self.launch("mid_send")
        self.assertEqual(job.stdout.readline(), "held\n")
        saver = self.start("checkpoint", self.name, "--stop", command=DUCTILE)
        self.eventually(lambda: self.status()["checkpoint_phase"] == "draining")
        (self.folder / "go").touch()
        self.assertEqual((saver.wait(TIME_LIMIT), job.wait(TIME_LIMIT)), (0, STOPPED))
        self.assertEqual(self.finish(self.restart())[0], ["received once"])

    def test_a_slow_checkpoint_shows_its_phase_on_a_terminal_and_in_a_log(self):
        job = self.launch("mid_send", "--checkpoint-patience", TIME_LIMIT)
        self.assertEqual(job.stdout.readline(), "held\n")
        screen = self.start_on_terminal("checkpoint", self.name, command=DUCTILE)
        self.eventually(lambda: screen().count(f"saving {self.name}: draining, ") > 1)
        self.assertNotIn("\n", screen())
        saver = self.start("checkpoint", self.name, command=DUCTILE)
        self.assertRegex(saver.stderr.readline(), rf"^saving {self.name}: draining, \d+ s\n$")
        (self.folder / "go").touch()
        self.eventually(lambda: "\r\x1b[Kcheckpoint 1 is in" in screen())

    def test_a_restart_from_elsewhere_writes_to_the_same_output_files(self):
        self.stop(self.launch("idle", "--output", "tag,dir=logs:nojobid"))
        self.finish(self.restart())
        self.assertIn("done", (self.folder / "logs/rank.0/stdout").read_text())

    def test_the_report_tells_of_every_launcher(self):
        self.stop(self.launch("idle", "--events", "events"))
        job = self.restart()
        self.eventually(lambda: self.events("restored"))
        self.finish(job)
        page = run(DUCTILE, "report", self.folder / "events").stdout
        self.assertEqual(re.findall(r"class='band (\w+)'", page), ["checkpoint", "stop", "restart"])
        self.assertNotIn("not finished", page)

    def test_a_restart_keeps_name_and_flags_unless_given_again_and_binds_anew(self):
        self.stop(self.launch("idle", "-l", "--bind-to", "hwthread", "--events", "events"))
        self.name += "-renamed"
        job = self.restart("--job", self.name, "--bind-to", "none")
        status = self.eventually(lambda: self.events("restart") and self.status())
        self.assertEqual(status["last_checkpoint"]["number"], 1)
        self.assertEqual(os.sched_getaffinity(status["ranks"][0]["pid"]), os.sched_getaffinity(0))
        self.assertLessEqual({"[0] done", "[1] done"}, set(self.finish(job)[0]))
        self.assertEqual([event["number"] for event in self.events("checkpoint")], [1])
        self.assert_fails(run(DUCTILE, "restart", self.directory, "-n", "3"), 2, "-n")

    def test_one_line_serves_a_job_that_is_warned_and_requeued(self):
        flags = ("--resume", "--checkpoint-on", "USR1")
        for _ in range(2):
            job = self.launch("traffic", *flags)
            self.await_progress()
            job.send_signal(signal.SIGUSR1)
            self.assertEqual(job.wait(TIME_LIMIT), STOPPED)
        steps = len(self.steps())
        self.assert_fails(mpiexec(*self.line("traffic", *flags, ranks=3), cwd=self.folder), 1, "2 ranks")
        (self.folder / "finish").touch()
        self.finish_traffic(self.launch("traffic", *flags))
        self.assertGreaterEqual(len(self.steps()), steps)

    def test_a_failure_returns_the_job_to_its_start_or_its_newest_checkpoint(self):
        job = self.launch("traffic", "--on-failure", "restart", "--events", "events")
        for failures in range(1, 4):
            self.await_progress()
            os.kill(self.status()["ranks"][failures % 2]["pid"], signal.SIGKILL)
            self.eventually(lambda: len(self.events("restart")) == failures)
            self.save()
        self.assertEqual([event.get("number") for event in self.events("restart")], [None, 1, 2])
        self.assertEqual([event["failed"] for event in self.events("restart")], ["1", "0", "1"])
        self.assertIn("rank 1", self.finish_traffic(job))

    def test_windows_store_dictionaries_spawned_processes_and_sessions_come_back(self):
        for scenario, stops, processes in (("extensions", 2, 3), ("session", 1, 2)):
            result = mpiexec(*self.line(scenario), cwd=self.folder)
            for _ in range(stops):
                self.assert_fails(result, 10)
                result = run(DUCTILE, "restart", self.directory)
            self.assert_lines(result, ["done"] * processes)

    def test_tools_hear_of_checkpoints_and_restarts(self):
        self.assert_fails(mpiexec(*self.line("with_tool"), cwd=self.folder), 10)
        self.assert_lines(run(DUCTILE, "restart", self.directory), ["done", "done"])

    def test_a_job_recovers_and_is_resized_before_and_after_a_restart(self):
        job = self.launch("resilient")
        self.assertEqual(job.stdout.readline(), "epoch 0, size 2\n")
        for epoch, size in ((1, 2), (3, 3)):
            os.kill(self.status()["ranks"][1]["pid"], signal.SIGKILL)
            self.assertEqual(job.stdout.readline(), f"epoch {epoch}, size {size}\n")
            self.assertEqual(run(DUCTILE, "resize", self.name, size + 1, "--force").returncode, 0)
            self.assertEqual(job.stdout.readline(), f"epoch {epoch + 1}, size {size + 1}\n")
            self.stop(job)
            job = self.restart()
            self.save()
        self.finish(job)

    def test_a_program_that_was_started_without_mpiexec_can_save_itself(self):
        self.assert_fails(run(PROGRAM, "session", cwd=self.folder), 10)
        (directory,) = self.folder.glob("*.checkpoint")
        self.eventually(
            lambda: not any(
                job["name"] == directory.stem for job in json.loads(run(DUCTILE, "jobs", "--json").stdout)
            )
        )
        self.assert_lines(run(DUCTILE, "restart", directory), ["done"])

    def test_failures_are_limited(self):
        result = mpiexec(
            "--on-failure",
            "restart",
            "--max-recoveries",
            2,
            "sh",
            "-c",
            "echo try; kill -9 $$",
            cwd=self.folder,
        )
        self.assert_fails(result, 137, "--max-recoveries")
        self.assertEqual(result.stdout, "try\n" * 3)

    def test_a_chain_of_restarts_needs_no_privilege_and_outlives_its_libraries(self):
        nobody = pwd.getpwnam("nobody")
        user = (
            {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []} if os.geteuid() == 0 else {}
        )
        self.folder.chmod(0o777)
        for part in ("bin", "lib"):
            shutil.copytree(BUILD / part, self.folder / part, symlinks=True)
        program = shutil.copy(PROGRAM, self.folder)
        ductile = self.folder / "bin/ductile"
        self.assert_fails(
            run(ductile, "run", "-n", 2, "--job", self.name, program, "chain", cwd=self.folder, **user), 10
        )
        for file in [program, *self.folder.glob("lib/libmpi*")]:
            os.remove(file)
        for restarts in range(1, 100):
            self.assert_fails(run(ductile, "restart", self.directory, cwd="/", **user), 10 + restarts)
        (self.folder / "finish").touch()
        self.assert_lines(run(ductile, "restart", self.directory, cwd="/", **user), [])


class ObjectTest(CheckpointTest):
    """At each stage the job is saved, goes on to the next one, is killed there, and does it again."""

    program = BUILD / "tests/system/saved_objects"

    def reach(self, job, stage):
        lines = [job.stdout.readline() for _ in range(4)]
        self.assertEqual(lines, [f"{stage}\n"] * 4, "" if all(lines) else job.stderr.read())

    def begin(self, scenario, stage):
        job = self.launch(scenario, ranks=4)
        self.reach(job, stage)
        return job

    def go_on(self, job, stage, following):
        (self.folder / stage).touch()
        self.reach(job, following)

    def go_on_and_return(self, job, stage, following):
        self.save()
        self.go_on(job, stage, following)
        self.kill(job)
        (self.folder / stage).unlink()
        return self.restart()

    def cross(self, job, stage, following):
        job = self.go_on_and_return(job, stage, following)
        self.go_on(job, stage, following)
        return job

    def end(self, job):
        (self.folder / "end").touch()
        self.finish(job)

    def calls(self):
        return [(rank["waiting"] or {}).get("call") for rank in self.status()["ranks"]]

    def numbers(self, name):
        return array.array("i", (self.folder / name).read_bytes())

    def test_open_epochs_and_a_lock_with_a_waiter_in_every_flavor_of_window(self):
        job = self.begin("windows", "fence")
        for stage, following in itertools.pairwise(("fence", "post", "lock", "queue")):
            job = self.cross(job, stage, following)
        self.eventually(lambda: self.calls()[1:] == ["MPI_Win_lock"] * 3)
        self.end(self.cross(job, "queue", "end"))

    def test_open_files_keep_their_views_and_pointers_and_lose_what_was_appended(self):
        job = self.go_on_and_return(self.begin("files", "files"), "files", "end")
        self.assertEqual(list(self.numbers("journal")), [0, 1, 2, 3])
        self.assertLessEqual(len(self.numbers("table")), 800_000)
        self.go_on(job, "files", "end")
        self.end(job)
        journal = list(self.numbers("journal"))
        self.assertEqual((journal[:4], sorted(journal[4:])), ([0, 1, 2, 3], [0, 1, 2, 3]))
        self.assertTrue(self.numbers("table") == array.array("i", range(1_200_000)))

    def test_an_active_partitioned_request(self):
        self.end(self.cross(self.begin("partitions", "partitions"), "partitions", "end"))


class ResizeTest(CheckpointTest):
    program = SETS

    def size(self):
        return self.status()["size"]

    def finish(self, job):
        (self.folder / "stop").touch()
        return super().finish(job)

    def launch_busy(self, ranks):
        (self.folder / "busy").touch()
        job = self.launch("follow", "--events", "events", ranks=ranks)
        self.eventually((self.folder / "is busy").exists)
        return job

    def test_a_change_that_the_program_has_yet_to_take_is_taken_after_the_restart(self):
        job = self.launch_busy(2)
        for changes, size in ((1, 4), (2, 1)):
            resizer = self.start("resize", self.name, size, command=DUCTILE)
            self.eventually(lambda: len(self.events("resize")) == changes)
            self.stop(job)
            self.assertEqual(resizer.wait(TIME_LIMIT), 1)
            job = self.restart()
            (self.folder / "busy").unlink()
            # It returns when the program has taken the size that the job is to have already.
            self.assert_lines(run(DUCTILE, "resize", self.name, size), [])
            self.assertEqual(self.size(), size)
            (self.folder / "is busy").unlink()
            (self.folder / "busy").touch()
            self.eventually((self.folder / "is busy").exists)
        self.finish(job)

    def test_checkpoints_fall_anywhere_in_a_stream_of_changes(self):
        job = self.launch_busy(2)
        (self.folder / "busy").unlink()
        for size in (4, 1, 3, 2):
            resizer = self.start("resize", self.name, size, command=DUCTILE)
            self.save()
            self.assertEqual(resizer.wait(TIME_LIMIT), 0)
            self.kill(job)
            job = self.restart()
            self.assert_lines(run(DUCTILE, "resize", self.name, size), [])
            self.assertEqual(self.size(), size)
        self.finish(job)

    def test_after_an_upgrade_newcomers_get_the_jobs_own_library(self):
        self.stop(self.launch_busy(2))
        (self.folder / "busy").unlink()
        for part in ("bin", "lib"):
            shutil.copytree(BUILD / part, self.folder / part, symlinks=True)
        library = self.folder / "lib/libmpi_abi.so.1"
        library.write_bytes(re.sub(rb"ductile-build-b\w{7}", b"ductile-build-c0000000", library.read_bytes()))
        job = self.start("restart", self.directory, command=self.folder / "bin/ductile")
        self.eventually(self.status)
        self.assert_lines(run(DUCTILE, "resize", self.name, 3), [])
        self.assertEqual(self.size(), 3)
        self.stop(job)
        job = self.start("restart", self.directory, command=self.folder / "bin/ductile")
        self.eventually(self.status)
        self.assert_lines(run(DUCTILE, "resize", self.name, 4), [])
        self.assertEqual(self.size(), 4)
        self.finish(job)


class NothingIsLostTest(CheckpointTest):
    def test_the_launcher_may_be_killed_at_any_point(self):
        chance = random.Random(1)
        job = self.launch("traffic", "--checkpoint-every", "0.02s")
        self.eventually(lambda: self.status()["last_checkpoint"])
        for _ in range(8):
            time.sleep(chance.uniform(0, 0.1))
            self.kill(job)
            self.assertEqual({found["whole"] for found in self.inspect()}, {True})
            job = self.restart()
        self.finish_traffic(job)

    def test_a_rank_may_be_killed_at_any_point(self):
        chance = random.Random(2)
        job = self.launch(
            "traffic", "--checkpoint-every", "0.02s", "--on-failure", "restart", "--events", "events"
        )
        for failures in range(1, 9):
            time.sleep(chance.uniform(0, 0.1))
            pid = self.eventually(lambda: chance.choice(self.status()["ranks"])["pid"])
            os.kill(pid, signal.SIGKILL)
            self.eventually(lambda: len(self.events("restart")) == failures)
        self.await_progress()
        self.finish_traffic(job)

    def test_a_damaged_checkpoint_is_skipped_and_then_replaced(self):
        self.stopped_after(2)
        image = self.directory / "checkpoint-000002/rank-1.image"
        with image.open("r+b") as file:
            file.seek(image.stat().st_size // 2)
            file.write(b"a bad sector")
        self.assertEqual([found["whole"] for found in self.inspect()], [True, False])
        (self.folder / "finish").unlink()
        job = self.restart()
        self.save()
        self.assertRegex(self.finish(job)[1], "skipping checkpoint 2: .*rank-1.image.*checksum")
        self.assertEqual(
            [(found["number"], found["whole"]) for found in self.inspect()], [(1, True), (3, True)]
        )

    def test_a_damaged_checkpoint_that_the_user_removes_does_not_taint_the_next(self):
        self.stopped_after(2)
        (self.directory / "checkpoint-000002/manifest").unlink()
        (self.folder / "finish").unlink()
        job = self.restart()
        shutil.rmtree(self.directory / "checkpoint-000002")
        self.stop(job)
        self.assertEqual(
            [(found["number"], found["whole"]) for found in self.inspect()], [(1, True), (3, True)]
        )

    def test_with_none_whole_nothing_runs(self):
        self.stopped_after(2)
        os.truncate(self.directory / "checkpoint-000001/rank-0.image", 10000)
        (self.directory / "checkpoint-000002/manifest").unlink()
        for result in (
            run(DUCTILE, "restart", self.directory),
            mpiexec(*self.line("idle", "--resume"), cwd=self.folder),
        ):
            self.assert_fails(result, 1, "manifest", "rank-0.image", "no checkpoint is whole")
            self.assertEqual(result.stdout, "")
        self.assert_fails(run(DUCTILE, "inspect", self.directory), 1, "no checkpoint")
        self.assert_fails(run(DUCTILE, "restart", self.folder), 1, "no checkpoint")

    def test_a_file_that_has_lost_data_is_named(self):
        job = self.launch("traffic")
        self.await_progress()
        self.stop(job)
        os.truncate(self.folder / "log", 0)
        self.assert_fails(run(DUCTILE, "restart", self.directory), 1, "/log", "now has only 0")

    def test_two_jobs_cannot_write_one_directory(self):
        job = self.launch("idle", "--checkpoint-dir", self.directory)
        self.save()
        self.assert_fails(mpiexec("--checkpoint-dir", self.directory, "true"), 1, "in use", str(job.pid))
        self.assert_fails(run(DUCTILE, "restart", self.directory, "--job", "other"), 1, "in use")
        self.finish(job)

    def test_a_full_disk_ends_neither_the_job_nor_its_last_checkpoint(self):
        self.directory.mkdir()
        mount = [
            "unshare",
            "-Urm",
            "sh",
            "-c",
            'mount -t tmpfs -o size=256m full "$0" && exec "$@"',
            self.directory,
        ]
        if run(*mount, "true").returncode != 0:
            self.skipTest("this host lets no user mount a small file system")
        job = self.start(*mount[1:], "sh", "-c", "echo; exec sleep 600", command="unshare")
        job.stdout.readline()
        # The file system exists only in the namespaces of that process.
        inside = ["nsenter", "-t", job.pid, "-U", "-m", "--preserve-credentials", "env", "-C", self.folder]
        disk = f"/proc/{job.pid}/root{self.directory}"
        saved = self.start(*inside[1:], MPIEXEC, *self.line("traffic"), command="nsenter")
        self.await_progress()
        self.assertEqual(run(*inside, DUCTILE, "checkpoint", self.name).returncode, 0)
        with open(f"{disk}/ballast", "wb") as ballast:
            os.posix_fallocate(ballast.fileno(), 0, shutil.disk_usage(disk).free - (1 << 20))
        self.assert_fails(run(*inside, DUCTILE, "checkpoint", self.name, "--stop"), 1, "No space left")
        names = sorted(name.partition("job-")[0] or "job" for name in os.listdir(disk))
        self.assertEqual(names, ["ballast", "checkpoint-000001", "job", "lock"])
        self.await_progress()
        self.finish_traffic(saved)
        self.assert_lines(run(*inside, DUCTILE, "restart", self.directory), ["done", "done"])


class RefusalTest(CheckpointTest):
    def test_a_stalled_drain_names_the_rank_and_harms_nothing(self):
        job = self.launch("mid_send", "--checkpoint-patience", "0.5s")
        self.assertEqual(job.stdout.readline(), "held\n")
        self.assert_fails(
            run(DUCTILE, "checkpoint", self.name, "--stop"), 1, "drain has stalled", "rank 0 on"
        )
        (self.folder / "go").touch()
        self.assertEqual(self.finish(job)[0], ["received once"])

    def test_a_socket_is_named_and_the_job_goes_on(self):
        result = mpiexec(*self.line("with_socket"), cwd=self.folder)
        self.assert_lines(result, [])
        self.assertRegex(result.stderr, "rank 1 on .* cannot be saved: it has a socket open")
        self.assertTrue(self.inspect()[-1]["whole"])

    def test_descriptors_that_the_job_has_only_inherited_are_no_obstacle(self):
        holder = self.start("600", command="sleep")
        job = self.start(
            *self.line("idle"), cwd=self.folder, pass_fds=[holder.stdout.fileno()], stdin=subprocess.PIPE
        )
        self.assertEqual(job.stdout.readline(), "ready\n")
        self.stop(job)
        self.assertEqual(self.finish(self.restart())[0], ["done", "done"])

    def test_it_is_too_late_once_a_rank_has_exited(self):
        job = self.launch("one_exits")
        self.eventually(lambda: self.status()["ranks"][1]["state"] == "exited")
        self.assert_fails(run(DUCTILE, "checkpoint", self.name), 1, "begun to exit", "rank 1")
        self.finish(job)

    def test_wrong_usage(self):
        self.assert_fails(run(DUCTILE, "checkpoint", self.name), 1, "no job named")
        self.assert_fails(run(DUCTILE, "restart"), 2, "DIR")
        self.assert_fails(mpiexec("--checkpoint-on", "KILL", "true"), 2, "USR1")
        self.assert_fails(mpiexec("--checkpoint-every", "0", "true"), 2, "--checkpoint-every")
        (self.folder / "file").touch()
        self.assert_fails(mpiexec("--checkpoint-dir", self.folder / "file", "true"), 1, "cannot use")

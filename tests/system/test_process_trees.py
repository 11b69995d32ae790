"""A checkpoint saves each rank's whole process tree: scripts, pipelines, children and what connects them."""

import os
import pathlib
import shutil
import signal
import sys
import unittest

from scripted import ScriptedTest
from support import BUILD, DUCTILE, SLOWDOWN, TIME_LIMIT, run, state_of

AWAIT_GATE = "until [ -e ../gates/saved ]; do echo at saved >&2; sleep 0.02; done"


class TreeTest(ScriptedTest):
    def run_through_restarts(self, *flags, ranks=1, status=0):
        """Stops the job twice at the gate `saved`, lets it end, and returns all that it has printed."""
        self.launch(*flags, ranks=ranks)
        output = ""
        for _ in range(2):
            self.reach("saved")
            self.save()
            self.stop()
            output += self.job.stdout.read()
            self.restart()
        return output + self.finish(status)


class Scripts(TreeTest):
    def test_a_script_runs_its_remaining_commands_once(self):
        self.write_script('print("one", flush=True); gate("saved"); print("two")')
        for shell in ("sh", "bash"):
            with self.subTest(shell):
                script = 'echo head >>log-$0; x=kept; "$@"; echo "tail $? $x" >>log-$0; exit 3'
                self.assertEqual(
                    self.run_through_restarts(shell, "-c", script, shell, status=3), "one\ntwo\n"
                )
                self.assertEqual(self.read(f"log-{shell}"), "head\ntail 0 kept\n")
                self.close("saved")

    def test_a_script_in_a_file_goes_on_reading_it(self):
        self.write_script('gate("saved")')
        self.write("run.sh", '"$@"\n' + "# padding\n" * 5000 + "echo $PMI_RANK >>ended\n")
        self.run_through_restarts("bash", "run.sh", ranks=2)
        self.assertEqual(sorted(self.read("ended").split()), ["0", "1"])

    def test_a_script_that_is_edited_meanwhile_goes_on_as_it_was(self):
        self.write_script('gate("saved")')
        for shell in ("sh", "bash"):
            with self.subTest(shell):
                text = '"$@" | cat\n' + "# padding\n" * 5000 + "echo tail\n"
                self.write("run.sh", text)
                self.launch(shell, "run.sh")
                self.reach("saved")
                self.stop()
                self.write("run.sh", "echo head\n" + text.replace("tail", "new"))
                self.restart()
                self.reach("saved")
                self.stop()
                self.restart()
                self.assertEqual(self.finish(), "tail\n")
                self.close("saved")

    def test_a_pipeline_loses_and_repeats_no_line(self):
        self.write_script('print("one", flush=True); gate("saved"); print("two")')
        output = self.run_through_restarts("bash", "-c", '"$@" | tee log | tr a-z A-Z', "bash")
        self.assertEqual((output, self.read("log")), ("ONE\nTWO\n", "one\ntwo\n"))

    def test_what_the_script_did_after_the_checkpoint_is_taken_back(self):
        self.write_script('print("one", flush=True); gate("saved"); print("two", flush=True); gate("end")')
        self.save_and_go_on("sh", "-c", '"$@" | tee -a log; echo tail >>log', "sh")
        self.restart()
        self.finish()
        self.assertEqual(self.read("log"), "one\ntwo\ntail\n")

    def test_a_script_signals_and_waits_for_the_pid_that_it_kept(self):
        self.write_script('gate("saved")')
        script = 'sleep 600 & helper=$!; "$@"; kill $helper; wait $helper; echo $?'
        self.assertEqual(self.run_through_restarts("sh", "-c", script, "sh"), "143\n")

    def test_ps_and_pkill_find_the_pids_that_a_script_kept(self):
        self.write_script('gate("saved")')
        script = """
            sleep 600 & helper=$!
            "$@"
            [ "$(ps -o pid= -o ppid= -p $helper | xargs)" = "$helper $$" ] && echo listed
            [ "$(pgrep -P $$ sleep)" = $helper ] && grep -qw $helper /proc/$$/task/$$/children && echo child
            pkill -P $$ sleep; wait $helper; echo $?
        """
        self.assertEqual(self.run_through_restarts("sh", "-c", script, "sh"), "listed\nchild\n143\n")

    def test_a_killed_program_is_a_failure_even_if_its_script_hides_that(self):
        self.write_script('gate("saved"); gate("end")')
        for script in ('"$@" | cat; echo tail', '"$@" || sleep 600; echo tail'):
            with self.subTest(script):
                self.launch("--on-failure", "restart", "sh", "-c", script + " >>log", "sh")
                self.reach("saved")
                self.save()
                self.kill_rank()
                self.eventually(lambda: "returning to checkpoint" in self.said())
                self.finish()
                self.assertEqual(self.read("log"), "tail\n")
                self.close("saved")
                (self.place / "log").unlink()

    def test_a_program_that_exits_by_itself_within_a_script_is_no_failure(self):
        self.write_script("sys.exit(3)")
        self.launch("--on-failure", "restart", "sh", "-c", '"$@" | cat', "sh")
        self.finish(1)
        self.assertIn("without finalizing", self.said())

    def test_a_rank_within_a_script_returns_after_a_crash(self):
        self.write_script('gate("saved"); gate("end")')
        self.launch("--on-failure", "restart", "sh", "-c", '"$@" && echo tail', "sh", ranks=2)
        self.reach("saved")
        self.save()
        self.kill_rank()
        self.eventually(lambda: "returning to checkpoint 1" in self.said())
        self.assertEqual(self.finish(), "tail\n" * 2)


class Children(TreeTest):
    def test_a_system_call_in_progress_gives_its_status(self):
        self.write_script(f'print(os.system("{AWAIT_GATE}; echo child; exit 4") >> 8)')
        self.assertEqual(self.run_through_restarts(), "child\n4\n")

    def test_a_pipe_keeps_what_a_child_that_has_ended_wrote(self):
        self.write_script(
            """
            child = subprocess.Popen(["sh", "-c", "echo early; exit 5"], stdout=subprocess.PIPE)
            os.waitid(os.P_PID, child.pid, os.WEXITED | os.WNOWAIT)
            gate("saved")
            print(child.stdout.read(), child.wait())
            """
        )
        self.assertEqual(self.run_through_restarts(), "b'early\\n' 5\n")

    def test_a_pool_of_workers_finishes_its_tasks(self):
        self.write_script(
            """
            import multiprocessing
            def square(number):
                while number > 3 and not os.path.exists("../gates/saved"):
                    time.sleep(0.01)
                return number * number, os.getppid()
            with multiprocessing.get_context("fork").Pool(3) as pool:
                results = pool.map_async(square, range(20), 1)
                gate("saved")
                squares, parents = zip(*results.get())
            print(sum(squares), set(parents) == {os.getpid()})
            """
        )
        self.assertEqual(self.run_through_restarts(), "2470 True\n")

    def test_local_sockets_and_shared_memory_stay_connected(self):
        self.write_script(
            """
            import socket
            memory = mmap.mmap(-1, 4096)
            listener = socket.create_server("server", family=socket.AF_UNIX)
            near, far = socket.socketpair()
            if (child := os.fork()) == 0:
                memory[:9] = far.recv(5) + far.recv(4)
                client = socket.socket(socket.AF_UNIX)
                client.connect("server")
                client.send(b"hello")
                os._exit(0)
            near.send(b"first")
            gate("saved")
            near.send(b"last")
            print(listener.accept()[0].recv(5), os.waitpid(child, 0) == (child, 0), memory[:9])
            """
        )
        self.assertEqual(self.run_through_restarts(), "b'hello' True b'firstlast'\n")

    def test_offsets_are_shared_only_where_they_were_also_if_kcmp_is_forbidden(self):
        self.write("data", "abcd")
        self.write_script(
            """
            shared = os.open("data", os.O_RDONLY)
            child = os.fork()
            own = os.open("data", os.O_RDONLY)
            if child == 0:
                while not os.path.exists("../gates/saved"):
                    os.write(2, b"at later\\n")
                    time.sleep(0.01)
                os.write(1, os.read(shared, 2) + os.read(own, 2))
                os._exit(0)
            gate("saved")
            os.waitpid(child, 0)
            os.write(1, os.read(shared, 2) + os.read(own, 2))
            """
        )
        for prefix in ([], [BUILD / "tests/system/without_system_call", "kcmp"]):
            with self.subTest(prefix):
                first, *words = [*prefix, BUILD / "bin/mpiexec", *self.line()]
                self.begin(words, first)
                self.reach("later")
                self.stop()
                self.restart()
                self.assertEqual(self.finish(), "ababcdab")
                self.close("saved")

    def test_a_process_in_the_background_goes_on(self):
        self.write_script(
            f"""
            os.system("({AWAIT_GATE}; echo done >>log) &")
            while not os.path.exists("log") or not os.path.getsize("log"):
                time.sleep(0.01)
            """
        )
        self.run_through_restarts()
        self.assertEqual(self.read("log"), "done\n")

    def test_an_epoll_instance_and_a_timer_stay_shared(self):
        self.write_script(
            """
            import select, struct
            libc = ctypes.CDLL(None)
            poll, timer, (reader, writer) = select.epoll(), libc.timerfd_create(1, 0), os.pipe()
            poll.register(timer, select.EPOLLIN)
            is_child = os.fork() == 0
            # Both get one number. Only the parent's is watched, and only the child's is ready.
            counter = os.eventfd(is_child)
            if is_child:
                os.read(reader, 1)
                poll.register(writer, select.EPOLLOUT)
                libc.timerfd_settime(timer, 0, struct.pack("4q", 0, 0, 0, 1), None)
                os.kill(os.getpid(), 19)
            poll.register(counter, select.EPOLLIN)
            gate("saved")
            os.write(writer, b"go")
            child, _ = os.waitpid(-1, os.WUNTRACED)
            print({ready for ready, _ in poll.poll(0)} == {timer, writer})
            os.kill(child, 9)
            """
        )
        self.assertEqual(self.run_through_restarts(), "True\n")

    def test_a_signal_names_its_sender_by_the_known_pid(self):
        self.write_script(
            """
            import signal, struct
            libc, senders = ctypes.CDLL(None), []
            handler = ctypes.CFUNCTYPE(None, ctypes.c_int, ctypes.POINTER(ctypes.c_int), ctypes.c_void_p)(
                lambda number, information, frame: senders.append(information[4]))
            address, with_information = ctypes.cast(handler, ctypes.c_void_p).value, 4
            action = struct.pack("Q128xi12x", address, with_information)
            libc.sigaction(signal.SIGUSR1, action, None)
            signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGCHLD])
            child = subprocess.Popen(["sleep", "600"])
            gate("saved")
            libc.sigaction(signal.SIGUSR2, action, None)
            present = ctypes.create_string_buffer(len(action))
            libc.sigaction(signal.SIGUSR1, None, present)
            libc["raise"](signal.SIGUSR1)
            libc["raise"](signal.SIGUSR2)
            child.kill()
            print(senders == [os.getpid()] * 2, present[:8] == action[:8],
                  signal.sigwaitinfo([signal.SIGCHLD]).si_pid == child.pid)
            """
        )
        self.assertEqual(self.run_through_restarts(), "True True True\n")

    def test_a_parked_child_does_not_outlive_its_launcher(self):
        self.write_script(
            """
            import signal
            child = subprocess.Popen(["sleep", "600"], start_new_session=True)
            put("child", str(child.pid))
            # The checkpoint waits for this one, while the other is parked.
            subprocess.Popen(["sleep", "5"], preexec_fn=lambda: signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGURG]))
            gate("end")
            """
        )
        self.launch()
        self.reach("end")
        child = int(self.read("child"))
        children = pathlib.Path(f"/proc/{self.job.pid}/task/{self.job.pid}/children").read_text().split()
        [keeper] = [pid for pid in children if "keeper" in pathlib.Path(f"/proc/{pid}/comm").read_text()]
        self.start("checkpoint", self.name, command=DUCTILE)
        self.eventually(lambda: "ductile-checkpoint" in pathlib.Path(f"/proc/{child}/maps").read_text())
        os.kill(int(keeper), signal.SIGKILL)
        self.kill_launcher()
        self.eventually(lambda: state_of(child) is None)

    def test_a_child_that_cannot_be_saved_is_named_and_harms_nothing(self):
        self.write_script(
            """
            child = subprocess.Popen(["sleep", "600"])
            os.kill(child.pid, 19)
            gate("end")
            child.kill()
            """
        )
        self.launch("--checkpoint-patience", f"{0.2 * SLOWDOWN}s")
        self.reach("end")
        self.assert_fails(
            run(DUCTILE, "checkpoint", self.name), 1, "a child process, 'sleep'", "it is stopped"
        )
        self.finish()


class Symbols(ScriptedTest):
    def setUp(self):
        super().setUp()
        self.write_script('gate("end")')
        self.launch()
        self.reach("end")
        self.stop()
        self.restart()
        self.reach("end")
        self.pid = self.status()["ranks"][0]["pid"]

    def test_the_program_and_its_libraries_are_files_again(self):
        self.assertEqual(os.readlink(f"/proc/{self.pid}/exe"), os.path.realpath(sys.executable))
        with open(f"/proc/{self.pid}/maps") as maps:
            code = {line.split(maxsplit=5)[-1].strip() for line in maps if " r-xp " in line and "/" in line}
        self.assertGreater(len(code), 3)
        self.assertEqual([path for path in code if not os.path.isfile(path)], [])
        self.finish()

    @unittest.skipUnless(shutil.which("gdb"), "it takes gdb")
    def test_a_debugger_sees_the_stack(self):
        result = run("gdb", "-nx", "-batch", "-ex", "backtrace", "-p", self.pid)
        self.assertIn("Py_BytesMain", result.stdout)
        self.open("end")
        self.assertEqual(self.job.wait(TIME_LIMIT), 0)

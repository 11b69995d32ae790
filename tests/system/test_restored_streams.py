"""Standard input and output across checkpoints."""

import os

from scripted import ON_LOOPBACK, ScriptedTest
from support import DUCTILE, MPIEXEC, SLOWDOWN, TIME_LIMIT, run

SUMMER = """
read = lambda count: sum(int(sys.stdin.readline()) for _ in range(count if rank == 0 else 0))
total = read(3)
gate("saved")
total += read(3)
gate("end")
if rank == 0:
    print(total + sum(map(int, sys.stdin)))
"""


def total(count):
    return f"{count * (count + 1) // 2}\n"


class Input(ScriptedTest):
    def setUp(self):
        super().setUp()
        self.write_script(SUMMER)

    def numbers(self, *bounds):
        return self.start(*bounds, command="seq").stdout

    def open_pipe(self, text):
        """Returns the reading end of a pipe that holds the text and stays open, and its writing end."""
        reading, writing = os.pipe()
        ends = self.enterContext(open(reading)), self.enterContext(open(writing, "w", buffering=1))
        ends[1].write(text)
        return ends

    def stop_with(self, stdin, *flags, **options):
        self.launch(*flags, stdin=stdin, **options)
        self.reach("saved")
        self.stop()

    def test_checkpoints_cut_no_unbuffered_write_short(self):
        self.write_script('for _ in range(60): os.write(1, b"x" * 999_999 + b"\\n"); time.sleep(0.01)')
        self.launch("--checkpoint-every", f"{0.02 * SLOWDOWN}s")
        self.assertEqual(len(self.finish()), 60_000_000)

    def test_returns_to_the_start_and_to_a_checkpoint_lose_and_repeat_nothing(self):
        for hosts in ([], [*ON_LOOPBACK, "-H", "far"]):
            self.launch("--on-failure", "restart", *hosts, stdin=self.numbers(300_000))
            for returns in (1, 2):
                self.reach("saved")
                if returns == 2:
                    self.save()
                self.open("saved")
                self.reach("end")
                self.close("saved")
                self.kill_rank()
                self.eventually(lambda: self.said().count("was killed") == returns)
            self.assertEqual(self.finish(), total(300_000))
            self.close("saved", "end")

    def test_input_that_has_ended_is_in_the_checkpoint(self):
        for count in (10, 300_000):
            self.stop_with(self.numbers(count))
            self.restart()
            self.assertEqual(self.finish(), total(count))
            self.close("saved", "end")

    def test_a_long_here_document_follows_its_reader_to_another_host(self):
        with open(self.folder / "gone", "w+") as document:
            document.write("".join(f"{number}\n" for number in range(1, 50_001)))
            document.seek(0)
            os.remove(document.name)
            self.stop_with(document, *ON_LOOPBACK, "-H", "far")
        self.restart()
        self.assertEqual(self.finish(), total(50_000))

    def test_an_evacuation_loses_nothing(self):
        self.launch(*ON_LOOPBACK, "-H", "far-a,far-b", stdin=self.numbers(300_000))
        self.reach("saved")
        self.assert_lines(run(DUCTILE, "evacuate", self.name, "far-a"), [])
        self.assertEqual(self.finish(), total(300_000))

    def test_input_that_begins_after_the_reader_has_left_the_first_host_is_not_lost(self):
        self.write_script('gate("saved")\nfirst = input()\ngate("end")\nprint(first, input())')
        reading, writing = self.open_pipe("")
        self.launch(*ON_LOOPBACK, "-H", "localhost,far", stdin=reading)
        self.reach("saved")
        self.assert_lines(run(DUCTILE, "evacuate", self.name, "localhost"), [])
        writing.write("one\n")
        self.open("saved")
        self.reach("end")
        self.save()
        writing.write("two\n")
        self.assertEqual(self.finish(), "one two\n")

    def test_resume_skips_what_the_job_has_had_and_refuses_other_input(self):
        self.stop_with(self.open_pipe("1\n2\n3\n4\n")[0], "--resume")
        self.launch("--resume", stdin=self.numbers(2, 9))
        self.assertEqual(self.job.wait(TIME_LIMIT), 1)
        self.assertIn("standard input is not that of the saved job", self.said())
        self.launch("--resume", stdin=self.numbers(9))
        self.assertEqual(self.finish(), total(9))

    def test_a_restart_reads_on_from_the_same_pipe_or_from_a_continuation(self):
        reading, writing = self.open_pipe("1\n2\n3\n4\n")
        self.stop_with(reading)
        self.restart(stdin=self.numbers(5, 9))
        self.assertEqual(self.finish(), total(9))
        self.assertIn("taken for its continuation", self.said())
        self.close("saved", "end")
        reading, writing = self.open_pipe("1\n2\n3\n4\n")
        self.stop_with(reading)
        writing.write("5\n6\n7\n")
        writing.close()
        self.restart(stdin=reading)
        self.assertEqual(self.finish(), total(7))

    def test_input_that_is_not_given_again_never_seems_to_end(self):
        self.stop_with(self.open_pipe("1\n2\n3\n4\n5\n6\n")[0])
        self.restart()
        self.assertEqual(self.finish(1), "")
        self.assertIn("waits for more standard input", self.said())

    def test_a_stream_that_was_still_flowing_must_be_given_again(self):
        self.stop_with(self.start("1", command="yes").stdout)
        self.assert_refused("its standard input had not ended")

    def test_an_idle_pipe_or_a_terminal_is_no_obstacle(self):
        self.write_script('gate("saved"); print("done")')
        screen, terminal = os.openpty()
        self.addCleanup(os.close, screen)
        self.addCleanup(os.close, terminal)
        for idle in (self.open_pipe("")[0], terminal):
            self.stop_with(idle)
            self.restart()
            self.assertEqual((self.finish(), self.said()), ("done\n", ""))
            self.close("saved")

    def test_a_job_leaves_what_it_has_not_read_to_the_next_command(self):
        script = 'seq 3 | { "$0" true; "$0" sh -c "read line; echo rank \\$line"; cat; }'
        self.assertEqual(run("sh", "-c", script, MPIEXEC).stdout, "rank 1\n2\n3\n")


class Output(ScriptedTest):
    def test_a_stop_splits_no_line(self):
        self.write_script(
            'os.write(1, b"rank %d begins" % rank); gate("saved"); os.write(1, b" and ends\\n")'
        )
        for hosts in ([], [*ON_LOOPBACK, "-H", "far-a,far-b"]):
            output = self.folder / f"output-{len(hosts)}"
            with output.open("a") as file:
                self.launch(*hosts, ranks=2, stdout=file)
                self.eventually(lambda: output.read_text())
                self.reach("saved")
                self.stop()
                self.restart(*hosts, stdout=file)
                self.finish()
            self.assertEqual(
                sorted(output.read_text().splitlines()), [f"rank {rank} begins and ends" for rank in (0, 1)]
            )
            self.close("saved")

    def test_the_files_that_mpiexec_writes_go_back_with_the_job(self):
        self.write_script(
            """
            os.write(1, b"first\\nbegins")
            gate("saved")
            os.write(1, b" and ends\\n")
            gate("end")
            print("last")
            """
        )
        flags = ["-outfile-pattern", "out.%r", "--on-failure", "restart"]
        self.launch(*flags, ranks=2)
        self.reach("saved")
        self.kill_rank()
        self.eventually(lambda: "starting the job again" in self.said())
        self.reach("saved")
        self.eventually(lambda: self.read("out.0").endswith("begins"))
        self.save()
        self.open("saved")
        self.reach("end")
        self.kill_rank()
        self.eventually(lambda: "returning to checkpoint 1" in self.said())
        self.reach("end")
        self.kill_launcher()
        self.restart()
        self.finish()
        self.assertEqual(
            [self.read(f"out.{rank}") for rank in (0, 1)], ["first\nbegins and ends\nlast\n"] * 2
        )

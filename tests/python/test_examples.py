"""The Python examples, run as their comments say."""

import math
import pathlib
import re

import numpy
from support import BUILD, DUCTILE, MPIEXEC, TIME_LIMIT, run

from tests.python.jobs import CHECKOUT, PYTHON, PythonTest

EXAMPLES = CHECKOUT / "examples"
# With the brake on, so many steps take half a minute.
STEPS = 600


def serial_answer():
    plate = numpy.zeros((258, 256))
    plate[0] = 100
    for _ in range(STEPS):
        plate[1:-1, 1:-1] = (plate[:-2, 1:-1] + plate[2:, 1:-1] + plate[1:-1, :-2] + plate[1:-1, 2:]) / 4
    return f"total heat after {STEPS} steps: {math.fsum(map(math.fsum, plate[1:-1]))}\n"


class Examples(PythonTest):
    def launch(self, program, argument, size, *flags):
        self.brake = self.folder / "brake"
        self.brake.touch()
        self.start_job(size, *flags, PYTHON, EXAMPLES / program, argument, self.brake)
        self.eventually(self.sizes)
        mappings = pathlib.Path(f"/proc/{self.ranks()[0]['pid']}/maps").read_text()
        self.assertIn(f"{BUILD}/lib/libmpi", mappings)

    def sizes(self):
        return [int(size) for size in re.findall(r"(\d+) ranks s", self.log.read_text())]

    def kill(self, rank):
        before = len(self.sizes())
        self.kill_rank(rank)
        self.eventually(lambda: len(self.sizes()) > before)

    def resize(self, size, *flags):
        self.assert_lines(run(DUCTILE, "resize", self.name, size, *flags), [])
        self.eventually(lambda: self.sizes()[-1] == size)

    def finish(self, answer):
        self.brake.unlink()
        output, _ = self.job.communicate(timeout=TIME_LIMIT)
        self.assertEqual((self.job.returncode, output), (0, answer), self.log.read_text())

    def test_heat_survives_kills_and_forced_resizes(self):
        self.launch("heat.py", STEPS, 3)
        self.kill(0)
        self.resize(4, "--force")
        self.kill(3)
        self.resize(2, "--force")
        self.finish(serial_answer())
        self.assertEqual(self.sizes(), [3, 3, 4, 4, 2])

    def test_heat_is_stopped_from_outside_and_restarted(self):
        self.launch("heat.py", STEPS, 3, "--checkpoint-dir", "saved", "--on-failure", "shrink")
        self.kill(1)
        self.assertEqual(run(DUCTILE, "checkpoint", self.name, "--stop").returncode, 0)
        self.assertEqual(self.job.wait(TIME_LIMIT), 75)
        self.brake.unlink()
        self.assert_lines(self.run_in_environment(DUCTILE, "restart", "saved"), serial_answer().splitlines())
        self.assertEqual(self.sizes(), [3, 2])

    def test_the_elastic_solver_grows_and_shrinks_and_repeats_no_step(self):
        self.launch("elastic.py", STEPS, 2)
        for size in (4, 1, 3):
            self.resize(size)
        self.finish(serial_answer())
        steps = [int(step) for step in re.findall(r"from step (\d+)", self.log.read_text())]
        self.assertEqual(self.sizes(), [2, 4, 1, 3])
        self.assertEqual(steps, sorted(steps))
        self.assertGreater(steps[-1], 0)

    def test_the_primes_are_counted_without_the_dead(self):
        self.launch("primes.py", 100_000, 3, "--on-failure", "continue")
        self.kill_rank(0)
        self.finish("9592 primes below 100000\n")
        self.assertEqual(self.sizes(), [3, 2])

    def test_the_halo_exchange_gives_the_answer_of_the_c_example(self):
        result = self.run_in_environment(MPIEXEC, "-n", 2, PYTHON, EXAMPLES / "halo_endpoints.py", 3)
        self.assert_lines(result, ["checksum 16443081815076 on 6 ranks"])

import tempfile
import unittest
from pathlib import Path

from bench import report
from bench.cases import BASIC_CASES
from bench.comparison import Verdict
from bench.run import Run, load
from bench.samples import Absence, Series
from bench.sweeps import MAIN_SWEEPS, SWEEPS
from tests.bench.test_comparison import FAR_FROM, series
from tools.outside.commands import Failure

LIBRARIES = ["ductile", "mpich", "intel"]


def a_run(sweeps=SWEEPS[:1]):
    """Ductile takes half of the best peer's time."""
    results = {
        case.name: {"ductile": series(1, 2), "mpich": series(9, 9), "intel": series(2, 4)}
        for case in [*BASIC_CASES, *(case for sweep in sweeps for case in sweep.cases)]
    }
    return Run("a machine", BASIC_CASES, sweeps, LIBRARIES, results, 3, FAR_FROM)


class RunTest(unittest.TestCase):
    def test_the_mean_is_geometric_and_apart_for_near_and_far(self):
        run = a_run()
        run.results["barrier"]["ductile"] = series(near=1, far=2 * 2 ** len(BASIC_CASES))
        near, far = run.means()
        self.assertAlmostEqual(near.ratio.value, 0.5)
        self.assertAlmostEqual(far.ratio.value, 1)
        self.assertEqual((near.verdict, far.verdict), (Verdict.MET, Verdict.MISSED))

    def test_a_mean_that_lacks_a_case_decides_nothing(self):
        run = a_run()
        run.results["barrier"]["intel"] = series(near=2)
        self.assertEqual([mean.verdict for mean in run.means()], [Verdict.MET, Verdict.UNDECIDED])

    def test_the_summary_names_a_size_at_which_a_peer_is_ahead(self):
        run = a_run()
        run.results["sweep-ping-pong:4096"]["intel"] = series(near=0.8, far=1.9)
        near, far = (line for line in report.summary(run).splitlines() if line.startswith("| ping-pong"))
        self.assertRegex(near, r"\| 4 KiB \(1\.25\) +\|.* MISSED")
        self.assertRegex(far, r" met ")

    def test_only_untouched_ping_pong_of_middle_sizes_has_to_lead(self):
        limits = {case.name: case.target.factor for sweep in SWEEPS for case in sweep.cases}
        leading = [f"sweep-ping-pong:{size}" for size in SWEEPS[0].sizes if 2**16 <= size <= 2**22]
        self.assertEqual(
            {name: limit for name, limit in limits.items() if limit != 1.1}, dict.fromkeys(leading, 0.7)
        )

    def test_the_main_sweeps_have_a_mean_of_their_own(self):
        run = a_run(SWEEPS)
        for sweep in SWEEPS:
            for case in sweep.cases:
                run.results[case.name]["ductile"] = series(1.5, 3.6) if sweep in MAIN_SWEEPS else series(9, 9)
        near, far = (line for line in report.summary(run).splitlines() if "mean of the main sweeps" in line)
        self.assertRegex(near, r"372 of 372 points +\| near .* 0\.750 .* met ")
        self.assertRegex(far, r"372 of 372 points +\| far .* 0\.900 .* MISSED ")

    def test_a_saved_run_gives_the_same_tables(self):
        run = a_run()
        run.results["barrier"]["mpich"] = Series(absence=Absence.TIMED_OUT)
        with tempfile.TemporaryDirectory() as folder:
            run.save(Path(folder) / "results.json")
            loaded = load(Path(folder) / "results.json")
        self.assertIn("timed out", report.summary(loaded))
        self.assertEqual(report.summary(loaded), report.summary(run))
        self.assertEqual(report.every_size(loaded), report.every_size(run))

    def test_pieces_are_merged_and_the_later_case_wins(self):
        results = {"latency-8": {"ductile": series(7)}}
        piece = Run("a machine", BASIC_CASES[:1], [], LIBRARIES, results, 1, FAR_FROM)
        with tempfile.TemporaryDirectory() as folder:
            paths = [Path(folder) / name for name in ("whole", "piece")]
            a_run().save(paths[0])
            piece.save(paths[1])
            self.assertEqual(load(*paths).results, a_run().results | results)

    def test_another_file_is_refused_by_name(self):
        with self.assertRaisesRegex(Failure, "test_run.py is not a results.json"):
            load(Path(__file__))

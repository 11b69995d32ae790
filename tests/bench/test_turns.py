"""The driver, with a script in the place of a library's mpiexec."""

import contextlib
import io
import tempfile
import time
import unittest
from pathlib import Path
from unittest import mock

from bench.case import Case
from bench.libraries import Library
from bench.methods import Contender
from bench.rounds import fill_gaps, run_rounds
from bench.samples import Absence, Distance
from bench.turns import SharedJob
from tests.bench.test_comparison import FAR_FROM, series
from tools.outside.cache import Cache

# The cores are always far. A crash leaves a rank behind. All jobs note what they do in one log.
MPIEXEC = """#!/bin/sh
shift 3
prefix=${0%/bin/mpiexec}
note() { echo "${prefix##*/} $1" >> "$prefix/../log"; }
sample() { echo '{"request": "'$request'", "value": 7, "trips": [0.3, 0.3]}'; }
outcome() { echo '{"request": "'$request'", "outcome": "'$1'"}'; }
if [ $1 != --turns ]; then request=$1; sample; outcome done; exit; fi

exec < "$2/0" > "$2/results"
note start
echo A library may print too.
outcome ready
while read request; do
  last=$request
  case $request in
    crash*) sleep 50 & echo $! > "$0.orphan"; exit 1;;
    hang) exec sleep 50;;
    unsupported) outcome unsupported; continue;;
    once*) note $request; sample; outcome done; continue;;
  esac
  while outcome paused; read order; [ $order = sample ]; do note $request; sample; done
  [ $request != wrong-data ] || exit 1
  outcome done
done
[ $last != last-words ]
"""


class TurnTest(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.enterContext(contextlib.redirect_stderr(io.StringIO()))
        self.enterContext(mock.patch("bench.turns.MOST_TURNS", 3))
        self.ours, self.peer = self.contender("ductile"), self.contender("mpich")

    def contender(self, name):
        prefix = self.folder / name
        (prefix / "bin").mkdir(parents=True)
        (prefix / "bin/mpiexec").write_text(MPIEXEC)
        (prefix / "bin/mpiexec").chmod(0o755)
        return Contender(Library(name, prefix, prefix, "libmpi.so.12"), prefix, Cache(prefix))

    def log(self):
        return (self.folder / "log").read_text().splitlines()

    def taken(self, *requests):
        return SharedJob(ranks=2).sample_in_turns(dict.fromkeys(requests, [self.peer]))["mpich"]

    def absences(self, *requests):
        return [series.absence for series in self.taken(*requests).values()]

    def test_live_jobs_alternate_within_a_request_in_rotating_order(self):
        SharedJob(ranks=2).sample_in_turns(dict.fromkeys("ab", [self.ours, self.peer]))
        order = ["ductile", "mpich", "mpich", "ductile", "ductile", "mpich"]
        turns = [f"{name} {request}" for request in "ab" for name in order]
        self.assertEqual(self.log(), ["ductile start", "mpich start", *turns])

    def test_samples_of_one_turn_and_no_others_are_pairs(self):
        *_, results = run_rounds([Case("a", "a", "a")], [self.ours, self.peer], rounds=2)
        ours, theirs = ([sample.turn for sample in one.samples] for one in results["a"].values())
        self.assertEqual(ours, theirs)
        self.assertEqual(len(set(ours)), 6)

    def test_each_replay_is_a_fresh_job_that_goes_through_all_requests(self):
        cases = [Case(name, name, name, method=SharedJob(2, replays=2)) for name in ("once:8", "once:16")]
        next(run_rounds(cases, [self.peer], rounds=1))
        self.assertEqual(self.log(), ["mpich start", "mpich once:8", "mpich once:16"] * 2)

    def test_a_crash_costs_only_its_own_request_and_leaves_no_rank(self):
        self.assertEqual(self.absences("before", "crash", "after"), [None, Absence.FAILED, None])
        orphan = int((self.folder / "mpich/bin/mpiexec.orphan").read_text())
        deadline = time.monotonic() + 20
        with contextlib.suppress(ProcessLookupError, FileNotFoundError):
            while ") Z " not in Path(f"/proc/{orphan}/stat").read_text():
                self.assertLess(time.monotonic(), deadline)
                time.sleep(0.01)

    def test_a_hang_costs_only_its_own_request(self):
        with mock.patch("bench.turns.patience", side_effect=[0.2, 50]):
            self.assertEqual(self.absences("hang", "after"), [Absence.TIMED_OUT, None])

    def test_an_unsupported_request_gets_no_turns(self):
        self.assertEqual(self.absences("unsupported", "after"), [Absence.UNSUPPORTED, None])
        self.assertEqual(self.log(), ["mpich start", *["mpich after"] * 3])

    def test_samples_whose_data_was_wrong_do_not_count(self):
        taken = self.taken("wrong-data")["wrong-data"]
        self.assertEqual((taken.samples, taken.absence), ([], Absence.FAILED))

    def test_a_crash_on_the_way_out_keeps_the_samples(self):
        taken = self.taken("last-words")["last-words"]
        self.assertEqual((taken.median(Distance.FAR, FAR_FROM), taken.absence), (7, Absence.FAILED))

    def test_a_measurement_is_given_up_after_two_failures(self):
        found = self.absences("crash:1", "crash:2", "crash:4", "after")
        self.assertEqual(found, [Absence.FAILED, Absence.FAILED, Absence.GIVEN_UP, None])

    def test_all_libraries_sample_again_what_one_lacks_at_the_present_distance(self):
        results = {
            "gap": {"ductile": series(near=1, far=7), "mpich": series(near=1)},
            "whole": {"ductile": series(near=1, far=2), "mpich": series(near=1, far=2)},
        }
        fill_gaps([Case(name, name, name) for name in results], [self.ours, self.peer], results, FAR_FROM, 50)
        self.assertEqual(set(self.log()), {"ductile start", "mpich start", "ductile gap", "mpich gap"})
        self.assertEqual([case["mpich"].median(Distance.FAR, FAR_FROM) for case in results.values()], [7, 2])

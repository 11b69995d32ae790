import unittest

from bench.case import Case
from bench.comparison import Verdict, compare
from bench.samples import Absence, Distance, Sample, Series
from bench.targets import AtMost, RatioAtMost, TimesHardware, TimesOwn, TimesPeer

FAR_FROM = 0.15
NEAR = (0.06, 0.07)
FAR = (0.25, 0.27)


def samples(values, trips, batch=0):
    return [Sample(value, trips, (batch, place)) for place, value in enumerate(values)]


def series(near=None, far=None):
    return Series(samples([near] * 3 if near else [], NEAR) + samples([far] * 3 if far else [], FAR, batch=1))


def near_verdict(target, **values):
    return verdicts(target, {name: Series(samples(one, NEAR)) for name, one in values.items()})[Distance.NEAR]


def verdicts(target, by_library):
    comparisons = compare(Case("case", "A case", "request", target), by_library, FAR_FROM)
    return {comparison.distance: comparison.verdict for comparison in comparisons}


class ComparisonTest(unittest.TestCase):
    def test_near_samples_are_never_compared_with_far_ones(self):
        found = verdicts(TimesPeer(1), {"ductile": series(near=1, far=5), "intel": series(near=2, far=4)})
        self.assertEqual(found, {Distance.NEAR: Verdict.MET, Distance.FAR: Verdict.MISSED})

    def test_samples_that_straddle_a_change_or_were_disturbed_do_not_count(self):
        for trips in [(0.06, 0.25), (0.25, 0.06), (0.25, 40)]:
            self.assertEqual(Sample(1, trips).distance(FAR_FROM), Distance.UNSTEADY)

    def test_the_worse_abi_is_judged_against_the_best_peer(self):
        measured = {
            "ductile": series(1),
            "ductile-mpich": series(2.1),
            "mpich": series(9),
            "intel": series(2),
        }
        self.assertEqual(verdicts(TimesPeer(1), measured), {Distance.NEAR: Verdict.MISSED})
        self.assertEqual(verdicts(TimesPeer(1.1), measured), {Distance.NEAR: Verdict.MET})

    def test_a_peer_without_samples_leaves_the_verdict_open(self):
        measured = {"ductile": series(1), "mpich": series(9), "intel": series(far=1)}
        self.assertEqual(verdicts(TimesPeer(1), measured)[Distance.NEAR], Verdict.UNDECIDED)

    def test_a_peer_that_cannot_do_a_case_is_no_rival(self):
        for absence in (Absence.UNSUPPORTED, Absence.FAILED, Absence.TIMED_OUT):
            measured = {"ductile": series(1), "mpich": series(9), "intel": Series(absence=absence)}
            self.assertEqual(verdicts(TimesPeer(1), measured), {Distance.NEAR: Verdict.MET})

    def test_what_a_peer_has_shown_before_its_failure_counts(self):
        intel = Series(series(0.5).samples, Absence.FAILED)
        measured = {"ductile": series(1), "mpich": series(9), "intel": intel}
        self.assertEqual(verdicts(TimesPeer(1), measured), {Distance.NEAR: Verdict.MISSED})

    def test_the_hardware_is_compared_at_the_same_distance(self):
        measured = {"ductile": series(near=2, far=5), "hardware": series(near=1, far=4)}
        found = verdicts(TimesHardware(1.7), measured)
        self.assertEqual(found, {Distance.NEAR: Verdict.MISSED, Distance.FAR: Verdict.MET})

    def test_pairs_show_a_small_loss_under_a_large_drift(self):
        drift = [1, 1.5, 0.8, 1.3, 0.7, 1.2]
        ours = [time * ratio for time, ratio in zip(drift, [1.12, 1.13, 1.14] * 2)]
        self.assertEqual(near_verdict(TimesPeer(1.1), ductile=ours, intel=drift), Verdict.MISSED)
        self.assertEqual(near_verdict(TimesPeer(1.16), ductile=ours, intel=drift), Verdict.MET)

    def test_an_interval_that_straddles_the_target_decides_nothing(self):
        for ours in ([0.8, 0.95, 1.1], [0.9, 1.05, 1.2]):
            self.assertEqual(near_verdict(TimesPeer(1), ductile=ours, intel=[1, 1, 1]), Verdict.UNDECIDED)

    def test_one_peer_that_is_surely_ahead_decides(self):
        found = near_verdict(TimesPeer(1), ductile=[2, 2, 2], intel=[1, 1, 1], mpich=[0.2, 1, 5])
        self.assertEqual(found, Verdict.MISSED)

    def test_samples_of_different_turns_are_no_pairs(self):
        measured = {"ductile": series(1), "intel": Series(samples([2, 2, 2], NEAR, batch=5))}
        self.assertEqual(verdicts(TimesPeer(1), measured), {Distance.NEAR: Verdict.UNDECIDED})

    def test_one_pair_decides_only_a_case_that_is_sampled_once(self):
        measured = {"ductile": Series([Sample(1)]), "intel": Series([Sample(2)])}
        for every_round, expected in ((True, Verdict.UNDECIDED), (False, Verdict.MET)):
            (found,) = compare(Case("", "", "", TimesPeer(1), every_round=every_round), measured, FAR_FROM)
            self.assertEqual((found.ratio.value, found.verdict), (0.5, expected))

    def test_a_figure_that_is_a_ratio_is_judged_by_its_interval(self):
        self.assertEqual(near_verdict(RatioAtMost(6), ductile=[3.9, 4, 4.1]), Verdict.MET)
        self.assertEqual(near_verdict(RatioAtMost(6), ductile=[3, 5, 8]), Verdict.UNDECIDED)
        self.assertEqual(near_verdict(RatioAtMost(6), ductile=[15, 16, 17]), Verdict.MISSED)

    def test_each_abi_is_compared_with_itself_in_another_case(self):
        other = {"ductile": series(1), "ductile-mpich": series(3)}
        measured = {"ductile": series(2), "ductile-mpich": series(2)}
        (found,) = compare(Case("", "", "", TimesOwn(1, "other")), measured, FAR_FROM, {"other": other}.get)
        self.assertEqual(found.verdict, Verdict.MISSED)

    def test_a_failure_in_any_round_misses_the_target(self):
        failed = Series([Sample(1)], Absence.FAILED)
        self.assertEqual(verdicts(AtMost(4), {"ductile": failed}), {Distance.NOT_MEASURED: Verdict.MISSED})

import math
import random
import unittest

from bench.intervals import Estimate, estimate, geometric_mean, largest, quotient, t_quantile


def around(value, factor):
    return Estimate(value, value / factor, value * factor)


def coverage(batches, turns, noise_of_batch, noise_of_turn):
    """The share of simulated runs whose interval holds the true ratio, which is 1."""
    gauss = random.Random(1).gauss
    runs = 1000
    hits = 0
    for _ in range(runs):
        lucks = [gauss(0, noise_of_batch) for _ in range(batches)]
        found = estimate([[math.exp(gauss(luck, noise_of_turn)) for _ in range(turns)] for luck in lucks])
        hits += found.low <= 1 <= found.high
    return hits / runs


class EstimateTest(unittest.TestCase):
    def test_quantiles_are_those_of_the_tables(self):
        for degrees, expected in {1: 12.706, 2: 4.303, 5: 2.571, 30: 2.042}.items():
            self.assertAlmostEqual(t_quantile(degrees), expected, places=3)

    def test_three_samples_give_students_interval_of_their_logarithms(self):
        found = estimate([[1, 2, 4]])
        self.assertAlmostEqual(found.value, 2)
        for margin in found.margins:
            self.assertAlmostEqual(margin, 4.303 * math.log(2) / math.sqrt(3), places=3)

    def test_two_samples_give_no_bounds(self):
        self.assertEqual(estimate([[1], [4]]), Estimate(2, 0, math.inf))

    def test_one_interrupted_sample_hardly_counts(self):
        found = estimate([[0.99, 1, 1.01], [1.01, 50, 0.99], [1, 1.01, 0.99]])
        self.assertTrue(0.98 < found.low < 1 < found.high < 1.02, found)

    def test_the_interval_holds_the_truth_as_often_as_it_claims(self):
        for batches, turns in [(1, 3), (1, 12), (9, 1), (3, 4)]:
            with self.subTest(batches=batches, turns=turns):
                self.assertTrue(0.93 <= coverage(batches, turns, 0, 0.1) <= 0.99)

    def test_it_does_so_too_when_each_job_has_its_own_luck(self):
        self.assertGreater(coverage(3, 4, 0.1, 0.02), 0.92)


class CombinationTest(unittest.TestCase):
    def test_independent_errors_of_a_quotient_add_as_squares(self):
        found = quotient(around(6, math.exp(0.3)), around(2, math.exp(0.4)))
        self.assertAlmostEqual(found.value, 3)
        self.assertAlmostEqual(found.high, 3 * math.exp(0.5))

    def test_a_denominator_that_may_be_smaller_raises_the_upper_bound(self):
        found = quotient(Estimate.exactly(1), Estimate(1, 0.5, 1))
        self.assertEqual((found.low, found.high), (1, 2))

    def test_the_largest_may_be_one_whose_value_is_not(self):
        self.assertEqual(largest([Estimate(1, 0.9, 1.1), Estimate(0.8, 0.4, 1.6)]), Estimate(1, 0.9, 1.6))

    def test_the_largest_is_unknown_if_one_is(self):
        self.assertIsNone(largest([Estimate.exactly(1), None]))
        self.assertIsNone(largest([]))

    def test_only_errors_of_different_groups_cancel_in_a_mean(self):
        points = [around(value, math.exp(0.2)) for value in (1, 2, 8, 16)]
        together, apart = geometric_mean([points]), geometric_mean([[point] for point in points])
        self.assertAlmostEqual(together.value, 4)
        self.assertAlmostEqual(together.margins[1], 0.2)
        self.assertAlmostEqual(apart.margins[1], 0.1)

    def test_a_mean_has_no_bounds_if_a_point_has_none(self):
        self.assertFalse(geometric_mean([[around(1, 1.1), Estimate(1)]]).is_bounded)

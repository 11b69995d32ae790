import unittest

from bench.sweeps import SIZES, cliffs, size_in_words


def curve(extra=lambda size: 0):
    """A fixed cost and a bandwidth."""
    return {size: 0.2 + size / 10_000 + extra(size) for size in SIZES}


class CliffTest(unittest.TestCase):
    def test_a_fixed_cost_and_a_bandwidth_make_no_cliff(self):
        self.assertEqual(cliffs(curve()), [])

    def test_a_dearer_protocol_is_a_cliff_at_its_switch_alone(self):
        self.assertEqual(cliffs(curve(lambda size: 0.4 * (size > 2048))), [(2048, 2056)])

    def test_a_step_between_powers_of_two_is_a_cliff_where_the_curve_is_flat(self):
        self.assertEqual(cliffs(curve(lambda size: 0.15 * (size > 256))), [(256, 512)])

    def test_a_switch_that_comes_too_late_is_a_cliff(self):
        self.assertEqual(cliffs(curve(lambda size: size / 10_000 * (size <= 65536))), [(65536, 65544)])

    def test_a_curve_may_lack_sizes(self):
        self.assertEqual(cliffs({}), [])
        self.assertEqual(cliffs({8: 0.2, 1 << 20: 100, 1 << 21: 200}), [])
        self.assertEqual(cliffs({8: 0.2, 16: 0.2, 1 << 26: 9000}), [])

    def test_sizes_read_as_words(self):
        words = [size_in_words(size) for size in (1, 2048, 2056, 1 << 26)]
        self.assertEqual(words, ["1 B", "2 KiB", "2 KiB + 8", "64 MiB"])

"""What a thread has set in its processor comes back with it."""

import ctypes
import platform
import unittest

from scripted import COUNTER, ScriptedTest
from support import BUILD, DUCTILE

SET_SVE_LENGTH, GET_SVE_LENGTH, SET_ENABLED_KEYS, GET_ENABLED_KEYS = 50, 51, 60, 61
FIRST_DATA_KEY = 4


def is_on_arm_with(request):
    return platform.machine() == "aarch64" and ctypes.CDLL(None).prctl(request, 0, 0, 0, 0) > 0


class ThreadModes(ScriptedTest):
    def assert_kept(self, setting, request):
        self.write_script(
            f"""
            import concurrent.futures
            prctl = ctypes.CDLL(None).prctl
            worker = concurrent.futures.ThreadPoolExecutor(1)
            assert worker.submit(prctl, *{setting}, 0, 0).result() >= 0
            modes = lambda: (prctl({request}, 0, 0, 0, 0), worker.submit(prctl, {request}, 0, 0, 0, 0).result())
            before = modes()
            gate("saved")
            print(modes() == before)
            """
        )
        self.launch()
        self.reach("saved")
        self.stop()
        self.restart()
        self.assertEqual(self.finish(), "True\n")

    @unittest.skipUnless(is_on_arm_with(GET_SVE_LENGTH), "it needs SVE")
    def test_the_length_of_its_vectors(self):
        self.assert_kept((SET_SVE_LENGTH, 16, 0), GET_SVE_LENGTH)

    @unittest.skipUnless(is_on_arm_with(GET_ENABLED_KEYS), "it needs pointer authentication")
    def test_the_keys_that_it_has_turned_off(self):
        self.assert_kept((SET_ENABLED_KEYS, FIRST_DATA_KEY, 0), GET_ENABLED_KEYS)

    @unittest.skipUnless(is_on_arm_with(GET_ENABLED_KEYS), "it needs pointer authentication")
    def test_a_restart_that_could_not_set_the_keys_changes_no_file(self):
        self.write_script(COUNTER)
        self.open("later")
        self.save_and_go_on()
        without = BUILD / "tests/system/without_system_call"
        self.begin(["ptrace", DUCTILE, "restart", self.directory], without)
        self.finish(1)
        self.assertIn("it needs the right to ptrace", self.said())
        self.assertEqual(self.read("count"), "2")

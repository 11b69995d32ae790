"""A restart takes back changes by system calls that do not go through the C library."""

import shutil

from scripted import ScriptedTest
from support import BUILD

PROGRAMS = BUILD / "tests/system"


class InlineCalls(ScriptedTest):
    def assert_taken_back(self, before_checkpoint, after_checkpoint):
        for name in ("overwritten", "removed", "renamed", "replaced"):
            self.write(name, f"old {name}")
        shutil.copy(PROGRAMS / "libinline_calls.so", self.folder / "calls.so")
        self.write_script(f'{before_checkpoint}\ngate("saved")\n{after_checkpoint}\ngate("end")')
        before = self.tree()
        self.save_and_go_on()
        after = {"overwritten": b"new overwritten", "created": b"result", "replaced": b"old renamed"}
        self.assertEqual(self.tree(), after)
        for _ in range(2):
            self.restart()
            self.reach("saved")
            self.assertEqual(self.tree(), before)
            self.open("saved")
            self.reach("end")
            self.assertEqual(self.tree(), after)
            self.kill_launcher()
            self.close("saved")

    def test_in_a_library_that_was_loaded_before_the_checkpoint(self):
        self.assert_taken_back('calls = ctypes.CDLL("../calls.so")', "assert calls.change_files()")

    def test_in_a_library_that_is_loaded_after_the_checkpoint(self):
        self.assert_taken_back("", 'assert ctypes.CDLL("../calls.so").change_files()')

    def test_in_a_library_whose_file_is_gone(self):
        load = 'calls = ctypes.CDLL("../calls.so"); os.remove("../calls.so")'
        self.assert_taken_back(load, "assert calls.change_files()")

    def test_in_a_library_above_a_large_array(self):
        load = 'calls = ctypes.CDLL("../calls.so"); array = mmap.mmap(-1, 5 << 30, mmap.MAP_PRIVATE, 0)'
        self.assert_taken_back(load, "assert calls.change_files()")

    def test_in_a_child_program(self):
        self.assert_taken_back("", f'subprocess.run(["{PROGRAMS}/inline_calls"], check=True)')

    def test_in_a_child_program_at_a_fixed_address(self):
        self.assert_taken_back("", f'subprocess.run(["{PROGRAMS}/inline_calls_fixed"], check=True)')

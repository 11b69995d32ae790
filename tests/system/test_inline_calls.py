"""A restart takes back changes by system calls that do not go through the C library."""

import re
import shutil
import sys

from scripted import ScriptedTest
from support import BUILD, run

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


class OtherWays(ScriptedTest):
    def assert_count_goes_back(self, before_checkpoint, after_checkpoint):
        self.write("count", "0")
        self.write_script(f'{before_checkpoint}\ngate("saved")\n{after_checkpoint}\ngate("end")')
        self.save_and_go_on()
        self.assertEqual((self.read("count"), self.said()), ("", ""))
        self.restart()
        self.reach("saved")
        self.assertEqual(self.read("count"), "0")
        self.finish()

    def test_a_second_c_library_is_followed_whenever_it_was_loaded(self):
        load = (
            "libc = ctypes.CDLL(None); libc.dlmopen.restype = ctypes.c_void_p\n"
            'second = ctypes.CDLL("second", handle=libc.dlmopen(ctypes.c_long(-1), b"libc.so.6", os.RTLD_NOW))\n'
        )
        change = 'assert second.truncate(b"count", ctypes.c_long(0)) == 0'
        self.assert_count_goes_back(load, change)
        self.close("saved", "end")
        self.assert_count_goes_back("", load + change)

    def test_a_program_that_the_loader_runs_is_followed(self):
        loader = re.search(r"/\S*/ld-linux\S*", run("ldd", "/bin/sh").stdout)[0]
        self.assert_count_goes_back(
            "", f'subprocess.run(["{loader}", "/bin/sh", "-c", ": >count"], check=True)'
        )

    def test_a_path_within_another_root_is_followed(self):
        call = "ctypes.CDLL(None).syscall(437, -100, b'/{}', (ctypes.c_uint64 * 3)({}, 0, 0x10), ctypes.c_size_t(24))"
        if run(sys.executable, "-c", f"import ctypes; exit({call.format('.', 0)} < 0)").returncode != 0:
            self.skipTest("openat2 is not to be had")
        self.assert_count_goes_back("", f"assert {call.format('count', 'os.O_WRONLY | os.O_TRUNC')} >= 0")

    def test_a_return_past_a_call_that_cannot_be_followed_is_refused(self):
        source = r"""void put(void) {
        #ifdef __x86_64__
          asm volatile("mov $77, %%eax; syscall" :: "D"(-1) : "rax", "rcx", "r11");
        #else
          asm volatile("mov x0, -1; mov x8, 46; svc 0" ::: "x0", "x8");
        #endif
        }"""
        without_tables = ["-fno-asynchronous-unwind-tables", "-fno-unwind-tables"]
        library = self.folder / "bare.so"
        built = run("cc", "-shared", "-fPIC", *without_tables, "-xc", "-", "-o", library, input=source)
        self.assertEqual(built.returncode, 0, built.stderr)
        self.write_script(f'ctypes.CDLL("{library}")\ngate("saved")\ngate("end")')
        self.save_and_go_on()
        self.assertIn("'bare.so', whose changes to files cannot be followed", self.said())
        self.assert_refused("'bare.so'", "--accept-file-changes")

"""A restart takes back changes by system calls that do not go through the C library."""

import platform
import re
import shutil
import sys
import unittest

from scripted import ScriptedTest
from support import BUILD, run

PROGRAMS = BUILD / "tests/system"
IS_X86 = platform.machine() == "x86_64"
LOADER = re.search(r"/\S*/ld-linux\S*", run("ldd", "/bin/sh").stdout)[0]
# Functions that return a number, and that call `truncate` with their arguments.
HARMLESS_CODE = bytes.fromhex("b84c000000 c3" if IS_X86 else "a0058052 c0035fd6")
TRUNCATING_CODE = bytes.fromhex("b84c000000 0f05 c3" if IS_X86 else "a8058052 010000d4 c0035fd6")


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

    def test_in_a_library_that_was_linked_for_an_address(self):
        self.assert_taken_back(
            "", f'assert ctypes.CDLL("{PROGRAMS}/libinline_calls_placed.so").change_files()'
        )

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
        self.assert_count_goes_back(
            "", f'subprocess.run(["{LOADER}", "/bin/sh", "-c", ": >count"], check=True)'
        )

    def test_a_path_within_another_root_is_followed(self):
        call = "ctypes.CDLL(None).syscall(437, -100, b'/{}', (ctypes.c_uint64 * 3)({}, 0, 0x10), ctypes.c_size_t(24))"
        if run(sys.executable, "-c", f"import ctypes; exit({call.format('.', 0)} < 0)").returncode != 0:
            self.skipTest("openat2 is not to be had")
        self.assert_count_goes_back("", f"assert {call.format('count', 'os.O_WRONLY | os.O_TRUNC')} >= 0")

    def test_ldd_is_no_obstacle(self):
        listing = (
            f'subprocess.run(["ldd", "{PROGRAMS}/libinline_calls.so"], check=True, stdout=subprocess.PIPE)'
        )
        self.assert_count_goes_back("", f'{listing}; put("count", "")')

    def test_constants_that_look_like_a_call_are_no_obstacle(self):
        source = f"const char table[] = {{{', '.join(map(str, TRUNCATING_CODE))}}};"
        flags = ("-shared", "-Wl,-z,noseparate-code", "-xc", "-", "-o", self.folder / "table.so")
        self.assertEqual(run("cc", *flags, input=source).returncode, 0)
        self.assert_count_goes_back('ctypes.CDLL("../table.so")', 'put("count", "")')

    def test_generated_code_with_no_system_call_is_no_obstacle(self):
        generate = f"code = mmap.mmap(-1, 4096, mmap.MAP_PRIVATE, 7); code.write({HARMLESS_CODE})"
        self.assert_count_goes_back(generate, 'put("count", "")')

    def test_threads_that_wait_at_a_call_go_on_through_its_detour(self):
        self.assert_count_goes_back(
            f'calls = ctypes.CDLL("{PROGRAMS}/libinline_calls.so"); calls.start_waiting()',
            'assert calls.wake_and_truncate(b"count")',
        )


class CodeThatCannotBeFollowed(ScriptedTest):
    def build_file(self, name, language, source, *flags):
        built = run("cc", "-w", *flags, "-x", language, "-", "-o", self.folder / name, input=source)
        self.assertEqual(built.returncode, 0, built.stderr)
        return self.folder / name

    def assert_no_return(self, culprit, before_checkpoint, after_checkpoint):
        self.write_script(f'{before_checkpoint}\ngate("saved")\n{after_checkpoint}\ngate("end")')
        self.launch()
        self.reach("saved")
        self.save()
        self.open("saved")
        self.reach("end")
        self.eventually(
            lambda: re.search(f"{culprit}', whose changes to files cannot be followed", self.said())
        )
        self.kill_launcher()
        self.assert_refused("--accept-file-changes")
        self.close("saved")
        shutil.rmtree(self.directory)

    def test_assembly_without_unwinding_tables(self):
        load, jump, call = ("mov $77, %eax", "jmp", "syscall") if IS_X86 else ("mov x8, 46", "b", "svc 0")
        writable = f'.pushsection .changing, \\"awx\\"; {load}; {call}; .popsection'
        for code in (f"{load}; {call}", f"{load}; {jump} 1f; 1: {call}", writable):
            source = f'int first(void) {{ return 1; }} asm("{code}"); int last(void) {{ return 2; }}'
            library = self.build_file("bare.so", "c", source, "-shared", "-fPIC")
            self.assert_no_return("'bare.so", f'ctypes.CDLL("{library}")', "")

    @unittest.skipUnless(IS_X86, "other processors have one instruction for system calls")
    def test_a_call_in_the_way_of_32_bit_programs(self):
        source = 'void put(void) { asm volatile("int $0x80" :: "a"(10)); }'
        library = self.build_file("old.so", "c", source, "-shared", "-fPIC")
        self.assert_no_return("'old.so", f'ctypes.CDLL("{library}")', "")

    def test_generated_code_in_a_program_with_an_executable_stack(self):
        source = f"""
            #include <sys/mman.h>
            int main() {{
              char code[] = {{{", ".join(map(str, TRUNCATING_CODE))}}};
              memcpy(mmap(0, 4096, 7, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), code, sizeof code);
              pause();
            }}"""
        program = self.build_file("generator", "c", source, "-Wl,-z,execstack")
        self.assert_no_return("/generator", "", f'subprocess.Popen(["{program}"])')

    def test_generated_code(self):
        def generate(flags, rights):
            return f"code = mmap.mmap(-1, 4096, mmap.{flags}, {rights}); code.write({TRUNCATING_CODE})"

        address = "ctypes.byref(ctypes.c_char.from_buffer(code))"
        sealed = f"{generate('MAP_PRIVATE', 3)}; assert ctypes.CDLL(None).mprotect({address}, 4096, 5) == 0"
        for making in (sealed, generate("MAP_PRIVATE", 7), generate("MAP_SHARED", 7)):
            self.assert_no_return(r"python[\d.]*", making, "")
            self.assert_no_return(r"python[\d.]*", "", making)

    def test_code_from_a_file_that_the_program_maps_itself(self):
        (self.folder / "code").write_bytes(TRUNCATING_CODE)
        for rights in (5, 7):
            mapping = f'code = mmap.mmap(os.open("../code", os.O_RDONLY), 0, mmap.MAP_PRIVATE, {rights})'
            self.assert_no_return(r"python[\d.]*", "", mapping)

    def test_a_static_program_behind_the_loader_or_a_script(self):
        program = self.build_file("static", "c", "int main() { return 0; }", "-static")
        script = self.folder / "script"
        script.write_text("#! ../static -x\n")
        script.chmod(0o755)
        through_loader = [LOADER, "--library-path", "/nowhere", str(program)]
        self.assert_no_return("/static", "", f"subprocess.run({through_loader})")
        self.assert_no_return("/script", "", f'subprocess.run(["{script}"], check=True)')
        by_descriptor = (
            f'os.fork() or os.execve(os.open("{program}", os.O_RDONLY), ["static"], {{}}); os.wait()'
        )
        self.assert_no_return("/static", "", by_descriptor)

    def test_a_program_with_a_loader_of_another_kind(self):
        loader = self.build_file("ld-other.so", "c", "int main() { return 0; }", "-static-pie")
        program = self.build_file("other", "c", "int main() { return 0; }", f"-Wl,--dynamic-linker={loader}")
        self.assert_no_return("/other", "", f'subprocess.run(["{program}"])')

"""Programs that were built with another MPI run on Ductile, or are refused."""

import shutil
import unittest

from support import BUILD, PROGRAMS, SANITIZE, CommandTest, mpiexec, run

ON_DUCTILE = ["size 2", "size 2"]


class Steering(CommandTest):
    def compile(self, name, *arguments):
        result = run("cc", "-o", self.folder / name, *arguments)
        self.assertEqual(result.returncode, 0, result.stderr)
        return self.folder / name

    def decoy(self, soname):
        return self.compile(soname, "-shared", "-fPIC", PROGRAMS / "decoy.c", f"-Wl,-soname,{soname}")

    def prebuilt(self, soname):
        rpath = ["-Wl,--disable-new-dtags", f"-Wl,-rpath,{self.folder}"]
        return self.compile("prebuilt", *SANITIZE, PROGRAMS / "prebuilt.c", self.decoy(soname), *rpath)

    def load_late(self, name):
        program = self.compile("late", *SANITIZE, "-DLATE", PROGRAMS / "prebuilt.c")
        return mpiexec("-n", 2, "-genv", "LD_LIBRARY_PATH", self.folder, program, name)

    def test_an_rpath_loses(self):
        for soname in ("libmpi.so.12", "libmpich.so.12"):
            program = self.prebuilt(soname)
            self.assert_lines(run(program), ["size -1"])
            self.assert_lines(mpiexec("-n", 2, program), ON_DUCTILE)

    def test_a_late_load_by_any_name(self):
        library = self.decoy("libmpi.so.12")
        shutil.copy(library, self.folder / "libmpi.so")
        for name in ("libmpi.so.12", library, "libmpi.so", self.folder / "libmpi.so"):
            self.assert_lines(self.load_late(name), ON_DUCTILE)

    def test_another_abi_is_refused_by_name(self):
        results = [mpiexec("-n", 2, self.prebuilt("libmpi.so.20"))]
        (self.folder / "libmpi.so").symlink_to("libmpi.so.20")
        for result in [*results, self.load_late("libmpi.so")]:
            self.assert_fails(result, 1, "libmpi.so.20", "ABI")
            self.assertEqual(result.stdout, "")

    def test_a_statically_linked_mpi_is_refused(self):
        sources = [PROGRAMS / "prebuilt.c", PROGRAMS / "decoy.c"]
        program = self.compile("static", *sources, "-Wl,--defsym,ompi_mpi_init=MPI_Init")
        self.assert_fails(mpiexec("-n", 2, program), 1, "Open MPI", "statically")

    def test_a_linked_mpi_that_a_script_hides_gets_settings_with_which_it_cannot_start(self):
        usable = ["-genv", "PMI_FD", 1, "-genv", "OMPI_MCA_bml", "r2"]
        for flags in ([], ["-genvnone"], usable):
            result = mpiexec(*flags, "/bin/sh", "-c", "echo $PMI_FD $OMPI_MCA_bml")
            self.assert_lines(result, ["2147483647 link_this_program_again_with_the_mpicc_of_Ductile"])

    def test_libraries_with_static_thread_local_data_load(self):
        (self.folder / "main.c").write_text(
            "int first(void); int main(int count) { return first() + count - 2; }"
        )
        for size in (5000, 900_000):
            (self.folder / "data.c").write_text(
                f"__thread char data[{size}]; int first(void) {{ return data[0]; }}"
            )
            library = self.compile(
                "data.so", "-shared", "-fPIC", "-ftls-model=initial-exec", self.folder / "data.c"
            )
            program = self.compile("main", self.folder / "main.c", library)
            self.assert_lines(mpiexec(program, "one argument"), [])
            self.assert_lines(mpiexec("sh", "-c", '"$0" argument', program), [])

    def test_an_allocator_may_have_dynamic_thread_local_data(self):
        (self.folder / "allocator.c").write_text(
            """__thread long calls[1000];
            void* __libc_malloc(unsigned long);
            void* malloc(unsigned long size) { ++calls[0]; return __libc_malloc(size); }"""
        )
        self.compile("allocator.so", "-shared", "-fPIC", self.folder / "allocator.c")
        result = mpiexec("env", "LD_PRELOAD=./allocator.so", "sh", "-c", "echo $(echo ran)", cwd=self.folder)
        self.assertEqual((result.stdout, result.stderr), ("ran\n", ""))

    @unittest.skipIf(SANITIZE, "the build has another sanitizer")
    def test_a_program_under_the_leak_sanitizer_runs_and_has_no_leak(self):
        run(BUILD / "bin/mpicc", "-fsanitize=leak", PROGRAMS / "scenarios.c", "-o", self.folder / "checked")
        self.assert_lines(mpiexec("-n", 2, self.folder / "checked"), ["0 of 2", "1 of 2"])

    def test_the_users_audit_modules_stay(self):
        (self.folder / "own.c").write_text("unsigned la_version(unsigned version) { return version; }")
        own = self.compile("own.so", "-shared", "-fPIC", self.folder / "own.c")
        result = mpiexec("-genv", "LD_AUDIT", own, "printenv", "LD_AUDIT")
        self.assert_lines(result, [f"{BUILD}/lib/libductile_audit.so:{own}"])

    @unittest.skipIf(SANITIZE or not shutil.which("valgrind"), "needs Valgrind and a build that it can run")
    def test_valgrind_finds_no_fault_in_the_steering(self):
        self.assert_lines(mpiexec("valgrind", "-q", "--error-exitcode=9", "echo", "clean"), ["clean"])

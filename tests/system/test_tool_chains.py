"""QMPI: several tools see each call, in the order of their list."""

import os
import pathlib

from support import BUILD, DUCTILE, TIME_LIMIT, CommandTest, mpiexec, run

PROGRAM = BUILD / "tests/system/diagnosed"
SOURCES = pathlib.Path(__file__).parent / "programs"
TOOLS = ":".join(str(BUILD / f"tests/system/libchained_tool_{name}.so") for name in "ab")


def with_tools(names, libraries=TOOLS, variable="QMPI_TOOL_LIST"):
    return ["-x", f"LD_PRELOAD={libraries}", "-x", f"{variable}={names}"]


def said_by(rank, output):
    return [line.partition(": ")[2] for line in output.splitlines() if line.startswith(f"{rank}: ")]


class ToolChains(CommandTest):
    def test_tools_run_in_the_order_of_the_list_and_each_entry_has_its_own_storage(self):
        result = mpiexec(*with_tools("b:a:b", variable="MPIR_CVAR_QMPI_TOOL_LIST"), PROGRAM, "barrier")
        barriers = [f"{tool} barrier 1 from diagnosed" for tool in ("b1", "a2", "b3")]
        self.assertEqual(said_by(0, result.stdout), ["b3 init", "a2 init", "b1 init", *barriers])

    def test_a_tool_that_is_not_listed_stays_idle(self):
        self.assert_lines(mpiexec(*with_tools(""), PROGRAM, "barrier"), [])
        self.assertEqual(said_by(0, mpiexec(*with_tools(":b:"), PROGRAM, "barrier").stdout)[0], "b1 init")

    def test_a_listed_tool_that_is_missing_is_named(self):
        self.assert_fails(mpiexec(*with_tools("a:c"), PROGRAM, "barrier"), 1, "the QMPI tool 'c' is listed")

    def test_a_tool_that_was_compiled_for_another_library_is_refused(self):
        (self.folder / "tool.c").write_text(
            """
            int QMPI_Register_tool_name(const char *, void (*)(int));
            static void initialize(int id) {}
            __attribute__((constructor)) static void offer(void) { QMPI_Register_tool_name("a", initialize); }
            """
        )
        self.assert_lines(run("cc", "-shared", "-fPIC", "tool.c", "-o", "tool.so", cwd=self.folder), [])
        result = mpiexec(*with_tools("a", "./tool.so"), PROGRAM, "barrier", cwd=self.folder)
        self.assert_fails(result, 1, "the QMPI tool 'a' was compiled with another mpi.h")

    def test_the_other_abis_chain_too_and_so_does_a_program_that_binds_at_once(self):
        (self.folder / "main.c").write_text(
            "#include <mpi.h>\nint main(void) { MPI_Init(0, 0); PMPI_Barrier(MPI_COMM_WORLD); return MPI_Finalize(); }"
        )
        for abi in ("mpich", "openmpi"):
            with self.subTest(abi):
                tool = ["-shared", "-fPIC", '-DNAME="a"', SOURCES / "chained_tool.c", "-o", "tool.so"]
                for words in (tool, ["-fno-plt", "main.c", "-o", "main"]):
                    self.assert_lines(run(BUILD / "bin/mpicc", f"--abi={abi}", *words, cwd=self.folder), [])
                result = mpiexec(*with_tools("a", "./tool.so"), "--profile", "./main", cwd=self.folder)
                self.assert_lines(result, ["0: a1 init", "0: a1 barrier 1 from main"])
                self.assertIn("MPI_Barrier", result.stderr)

    def test_the_chain_outlasts_a_recovery_and_a_restart(self):
        name = f"chained-{os.getpid()}"
        job = self.start("-n", 2, "--job", name, *with_tools("a:b"), PROGRAM, "recover", cwd=self.folder)
        output = ""
        while output.count("recovered") < 2 and (line := job.stdout.readline()):
            output += line
        self.assertEqual(run(DUCTILE, "checkpoint", name, "--stop").returncode, 0)
        self.assertEqual(job.wait(TIME_LIMIT), 75)
        self.assertEqual(said_by(0, output)[4:], ["a1 before", "b2 before", "b2 after", "a1 after"])
        self.assertEqual(said_by(1, output), ["b2 init", "a1 init"] * 2)
        (self.folder / "go").touch()
        barriers = [
            f"{rank}: {tool} barrier {2 - rank} from diagnosed" for rank in (0, 1) for tool in ("a1", "b2")
        ]
        self.assert_lines(run(DUCTILE, "restart", self.folder / f"{name}.checkpoint"), barriers)

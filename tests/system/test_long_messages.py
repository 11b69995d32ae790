"""Long messages between the ranks of a host, by each way of copying, and with real kills and checkpoints."""

import os
import tempfile

from support import BUILD, DUCTILE, TIME_LIMIT, CommandTest, mpiexec, run

PROGRAM = BUILD / "tests/system/long_messages"
WITHOUT = BUILD / "tests/system/without_system_call"
MEMORIES = ({}, {"ALLOC_MEM": "1"})


class LongMessageTest(CommandTest):
    def check(self, scenario, ranks, *flags, wrapper=(), variables=None, survivors=None):
        folder = tempfile.mkdtemp(dir=self.folder)
        result = mpiexec("-n", ranks, *flags, *wrapper, PROGRAM, scenario, variables=variables, cwd=folder)
        self.assert_lines(result, [f"{rank} came through" for rank in survivors or range(ranks)])
        return result

    def test_a_receive_completes_while_its_sender_computes(self):
        for variables in (*MEMORIES, {"DUCTILE_NO_DIRECT_COPY": "1"}):
            self.check("sender-computes", 2, variables=variables)

    def test_a_send_with_credit_completes_while_its_receiver_computes(self):
        self.check("receiver-computes", 2)

    def test_refused_system_calls_change_nothing(self):
        for call in ("process_vm_readv", "process_vm_writev"):
            self.assertEqual(self.check("sender-computes", 2, wrapper=(WITHOUT, call)).stderr, "")
            self.check("revoke", 3, "--on-failure", "continue", wrapper=(WITHOUT, call), survivors=(0, 2))

    def test_no_byte_lands_after_a_rollback_has_ended_the_call(self):
        for variables in MEMORIES:
            self.check("roll-back", 3, variables=variables)

    def test_no_byte_lands_after_a_revocation_or_a_death_has_ended_the_call(self):
        for variables in MEMORIES:
            self.check("revoke", 3, "--on-failure", "continue", variables=variables, survivors=(0, 2))

    def test_a_crowded_host_passes_every_size_through_small_rings(self):
        self.check("all-to-all", 60)

    def test_collectives_are_right_before_and_after_the_hardware_survey(self):
        for ranks in (6, 21):
            self.check("collectives", ranks)


class SavedLongMessageTest(CommandTest):
    def test_messages_stay_whole_across_checkpoints_and_restarts(self):
        for number, variables in enumerate(MEMORIES):
            name = f"long-{os.getpid()}-{number}"
            folder = self.folder / name
            folder.mkdir()
            options = {"cwd": folder, "env": {**os.environ, **variables}}
            job = self.start("-n", 2, "--job", name, PROGRAM, "until-told", **options)
            self.eventually((folder / "playing").exists)
            for _ in range(3):
                for flags in ((), (), ("--stop",)):
                    self.eventually(lambda: run(DUCTILE, "checkpoint", name, *flags).returncode == 0)
                self.assertEqual(job.wait(TIME_LIMIT), 75)
                job = self.start("restart", f"{name}.checkpoint", command=DUCTILE, **options)
            self.eventually(lambda: run(DUCTILE, "checkpoint", name).returncode == 0)
            (folder / "finish").touch()
            output, errors = job.communicate(timeout=TIME_LIMIT)
            self.assertEqual(sorted(output.splitlines()), ["0 came through", "1 came through"], errors)

"""A checkpoint never makes Linux kill a job that is close to its control group's limit."""

import contextlib
import os
import pathlib
import tempfile

from scripted import ScriptedTest
from support import DUCTILE, run

MIB = 1 << 20

# At each gate, all of the ranks' memory is new.
REFILLER = """
import hashlib
cells = bytearray(48 << 20)
for name in "saved", "later", "end":
    with open("/dev/urandom", "rb", buffering=0) as source:
        source.readinto(cells)
    digest = hashlib.sha1(cells).digest()
    gate(name)
    assert hashlib.sha1(cells).digest() == digest
print("whole")
"""


class MemoryGroup:
    """A control group of either version, below the test's own."""

    def __init__(self, name):
        lines = [line.split(":", 2) for line in pathlib.Path("/proc/self/cgroup").read_text().splitlines()]
        paths = {controllers: path for _, controllers, path in lines}
        self.is_unified = "memory" not in paths
        parent = paths.get("", "") if self.is_unified else f"/memory{paths['memory']}"
        self.folder = pathlib.Path(f"/sys/fs/cgroup{parent}") / name
        self.limit = self.folder / ("memory.max" if self.is_unified else "memory.limit_in_bytes")

    def enter(self):
        (self.folder / "cgroup.procs").write_text("0")

    def leave_spare(self, mebibytes):
        """Sets the limit so far above what Linux cannot take back."""
        counts = dict(line.split() for line in (self.folder / "memory.stat").read_text().splitlines())
        usage = self.folder / ("memory.current" if self.is_unified else "memory.usage_in_bytes")
        cache = int(counts["active_file"]) + int(counts["inactive_file"])
        self.limit.write_text(str(int(usage.read_text()) - cache + mebibytes * MIB))

    def try_to_remove(self):
        with contextlib.suppress(OSError):
            self.folder.rmdir()
        return not self.folder.exists()


class TightMemory(ScriptedTest):
    def setUp(self):
        super().setUp()
        self.group = MemoryGroup(self.name)
        with contextlib.suppress(OSError):
            self.group.folder.mkdir()
        self.addCleanup(self.eventually, self.group.try_to_remove)
        if not os.access(self.group.limit, os.W_OK):
            self.skipTest("this user cannot make a control group with a limit on memory")
        self.write_script(REFILLER)

    def launch_in_group(self, *flags):
        self.launch(*flags, ranks=2, preexec_fn=self.group.enter)
        self.reach("saved")

    def test_at_any_limit_the_job_is_saved_or_told_why_not(self):
        if run("stat", "--file-system", "--format=%T", self.folder).stdout == "tmpfs\n":
            self.skipTest("TMPDIR is in memory, where a checkpoint would count towards the limit")
        self.launch_in_group()
        for spare, gate in (3, None), (13, "saved"), (16, "later"), (40, None):
            self.group.leave_spare(spare)
            result = run(DUCTILE, "checkpoint", self.name)
            if spare < 6:
                self.assertRegex(result.stderr, "it needs .* of memory, and the job has only .* to spare")
            else:
                self.assertEqual(result.returncode, 0, result.stderr + self.said())
            if gate:
                self.open(gate)
                self.reach("later" if gate == "saved" else "end")
        self.kill_launcher()
        self.restart()
        self.assertEqual(self.finish(), "whole\n" * 2)

    def test_a_checkpoint_directory_in_memory_does_not_crowd_the_job_out(self):
        folder = tempfile.TemporaryDirectory(dir="/dev/shm")
        self.addCleanup(folder.cleanup)
        self.launch_in_group("--checkpoint-dir", folder.name)
        self.group.leave_spare(60)
        self.assertIn("is on a file system in memory", run(DUCTILE, "checkpoint", self.name).stderr)
        self.group.leave_spare(170)
        self.save()
        self.assertEqual(self.finish(), "whole\n" * 2)

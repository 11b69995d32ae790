"""Checkpoints share what has not changed, and are stored while the job goes on."""

import json
import os
import shutil

from scripted import ScriptedTest
from support import DUCTILE, TIME_LIMIT, run

MIB = 1 << 20

# The ranks change their memory all the time, and it always has the same sum.
MOVER = """
import random
cells = memoryview(bytearray(os.urandom(32 << 20))).cast("Q")
total = sum(cells)
def move():
    first, second = random.randrange(len(cells)), random.randrange(len(cells))
    cells[first], cells[second] = cells[second], cells[first]
while not os.path.exists("../gates/end"):
    move()
    os.write(2, b"at saved\\n")
    time.sleep(0.02)
print(sum(cells) == total)
"""


def disk_use(folder):
    """An outdated checkpoint may vanish meanwhile, which du gets over."""
    return int(run("du", "-sb", folder).stdout.split()[0])


class Increments(ScriptedTest):
    def setUp(self):
        super().setUp()
        self.write_script(MOVER)

    def save_often(self, count, *flags, **options):
        self.launch("--events", self.folder / "events", *flags, ranks=2, **options)
        self.reach("saved")
        for _ in range(count):
            self.save()

    def checkpoint_events(self):
        events = map(json.loads, (self.folder / "events").read_text().splitlines())
        return [event for event in events if event["event"] == "checkpoint"]

    def folder_of(self, number):
        return self.directory / f"checkpoint-{number:06}"

    def test_later_checkpoints_write_little_and_so_do_those_after_a_restart(self):
        self.save_often(2)
        self.stop()
        self.restart("--events", self.folder / "events")
        self.reach("saved")
        self.save()
        self.assertEqual(self.finish(), "True\n" * 2)
        events = self.checkpoint_events()
        self.assertEqual(events[-1]["number"], 4)
        for event in events:
            self.assertGreater(event["bytes"], 64 * MIB)
            self.assertTrue(event["number"] == 1 or event["written_bytes"] < event["bytes"] / 10, event)

    def test_a_library_is_stored_once_for_all_ranks_checkpoints_and_jobs(self):
        for _ in range(2):
            self.save_often(1)
            self.stop()
        files = list(self.directory.glob("checkpoint-*/file-*"))
        self.assertEqual(len(files), 4 * len({file.name for file in files}))
        self.assertEqual(len({file.stat().st_ino for file in files}), len({file.name for file in files}))

    def test_any_checkpoints_may_be_removed_and_a_copy_of_one_restarts(self):
        self.save_often(4, "--checkpoint-keep", 9)
        self.stop()
        for number in (1, 5, 2, 4):
            shutil.rmtree(self.folder_of(number))
        shutil.copytree(self.folder_of(3), self.folder / "copy")
        shutil.rmtree(self.folder_of(3))
        (self.folder / "copy").rename(self.folder_of(3))
        self.restart()
        self.assertEqual(self.finish(), "True\n" * 2)

    def test_the_directory_stays_bounded(self):
        count = int(os.environ.get("CHECKPOINT_ROUNDS", 120))
        self.save_often(1)
        first = disk_use(self.directory)
        for _ in range(count):
            self.save()
            self.assertLess(disk_use(self.directory), 3.5 * first)
        self.assertLess(len(run("find", self.directory).stdout.splitlines()), 400)
        self.stop()
        self.restart()
        self.assertEqual(self.finish(), "True\n" * 2)

    def test_damage_to_shared_pages_is_reported_for_each_checkpoint_and_not_inherited(self):
        self.save_often(2, "--checkpoint-keep", 9)
        pack = max(self.folder_of(1).glob("pages-*"), key=lambda path: path.stat().st_size)
        with pack.open("r+b") as file:
            for offset in range(0, pack.stat().st_size, MIB):
                file.seek(offset)
                file.write(b"damage")
        self.stop()
        self.assertEqual([found["whole"] for found in self.inspect()], [False, False, True])
        self.assertEqual(run(DUCTILE, "inspect", self.directory).stdout.count(pack.name), 2)
        self.restart()
        self.assertEqual(self.finish(), "True\n" * 2)

    def test_with_no_memory_to_spare_it_writes_directly(self):
        self.save_often(2, env={**os.environ, "DUCTILE_CHECKPOINT_MEMORY": "0"})
        self.kill_launcher()
        self.restart()
        self.assertEqual(self.finish(), "True\n" * 2)

    def test_a_kill_while_a_checkpoint_is_stored_leaves_a_good_one(self):
        self.save_often(1, "--checkpoint-every", "0.01s")
        for _ in range(6):
            self.eventually(lambda: any(self.directory.glob("temporary-*/pages-*")))
            self.kill_launcher()
            self.assertTrue(all(found["whole"] for found in self.inspect()))
            self.restart()
            self.reach("saved")
        self.open("end")
        self.assertEqual(self.job.wait(TIME_LIMIT), 0, self.said())
        self.assertEqual(self.job.stdout.read(), "True\n" * 2)
